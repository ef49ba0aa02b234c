package verdict

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// fixFor returns what would keep a new pod off the nodes where it fails.
func fixFor(a *admission) reason.Fix {
	if a.stored {
		return replacing(a.Pod, reason.ReplacePod)
	}
	if skipped, ok := a.judged.Reason.(reason.Skipped); ok {
		return fixForSkipped(skipped.Cause)
	}
	switch {
	case slices.ContainsFunc(a.Groups, missesGuestEntry):
		return reason.Fix{Action: reason.PinDigests}
	case a.judged.Isolation == v1alpha1.IsolationHyperV && slices.ContainsFunc(a.Groups, failsWith(reason.CodeHandlerMissing)):
		return reason.Fix{Action: reason.ConfigureHandler}
	case a.judged.Declared.Build != 0:
		return reason.Fix{Action: reason.CorrectDeclaredBuild, Declared: a.judged.Declared}
	case a.judged.Settings.Mode != v1alpha1.ModeEnforce:
		return reason.Fix{Action: reason.Enforce}
	default:
		return selectorIfItHelps(a.Groups)
	}
}

func fixForSkipped(cause reason.SkipCause) reason.Fix {
	switch cause {
	case reason.OwnClass:
		return reason.Fix{Action: reason.RemoveClass}
	case reason.SystemNamespace:
		return reason.Fix{Action: reason.PinTemplate}
	case reason.ModeDisabled:
		return reason.Fix{Action: reason.PinOrEnforce}
	default:
		return reason.Fix{Action: reason.AddSelector}
	}
}

// selectorIfItHelps gives no fix where a selector would cure none of the faults, whose sentences have their own.
func selectorIfItHelps(groups []Group) reason.Fix {
	if slices.ContainsFunc(groups, lacksEntry) || slices.ContainsFunc(groups, failsWith(reason.CodeDriverMissing)) {
		return reason.Fix{}
	}
	if slices.ContainsFunc(groups, Group.Fits) || slices.ContainsFunc(groups, failsWith(reason.CodeImageMismatch)) {
		return reason.Fix{Action: reason.AddSelector}
	}
	return reason.Fix{}
}

func lacksEntry(g Group) bool {
	_, lacks := g.Fault.(reason.EntryMissing)
	return lacks && g.MayUse()
}

func missesGuestEntry(g Group) bool {
	_, misses := g.Fault.(reason.GuestEntryNotPulled)
	return misses
}

func failsWith(code reason.Code) func(Group) bool {
	return func(g Group) bool { return g.Fails() && g.Fault.Code() == code }
}

// fixForBound returns what to do about a pod that is on a node that cannot start it.
func (e Evaluator) fixForBound(pod *corev1.Pod) reason.Fix {
	if workload.IsDaemonPod(pod) {
		return reason.Fix{Action: reason.PinTemplate}
	}
	e.AssumeEnforce = true
	next := e.EvaluateNext(pod)
	skipped, _ := next.Decision.Reason.(reason.Skipped)
	switch {
	case skipped.Cause == reason.ModeDisabled:
		return replacing(pod, reason.EnforceAndReplacePod)
	case next.Verdict.IsBad():
		return reason.Fix{Action: reason.FixNewPod, Because: next.Reasons}
	case next.Decision.Settings.Mode == v1alpha1.ModeAudit:
		return replacing(pod, reason.EnforceAndReplacePod)
	default:
		return replacing(pod, reason.ReplacePod)
	}
}

// replacing returns a fix that takes a new pod, which only a controller makes by itself.
func replacing(pod *corev1.Pod, action reason.Action) reason.Fix {
	controller := workload.ControllerOf(pod)
	if controller == nil {
		return reason.Fix{Action: action, IsBare: true}
	}
	return reason.Fix{Action: action, IsOfJob: workload.Kind(controller.Kind) == workload.Job}
}
