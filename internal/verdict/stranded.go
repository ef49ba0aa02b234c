package verdict

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// MayBeStranded needs no facts. It rules out pods that wait for the scheduler with no placement of winfit's.
func MayBeStranded(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" || policy.WasPlaced(pod) }

// Stranded returns why a stored pod will never start where it is, or nil. Such a
// pod is on a node that cannot start it, or has a placement that a new pod would better.
func (e Evaluator) Stranded(pod *corev1.Pod) reason.Reason {
	if !MayBeStranded(pod) {
		return nil
	}
	if pod.Spec.NodeName == "" {
		return e.heldByPlacement(pod)
	}
	stored := e.EvaluateStored(pod)
	if failing := stored.Where(Group.Fails); len(failing) == 0 || hasStartedAnyway(pod, failing[0].Fault) {
		return nil
	}
	return stored.Reasons[0]
}

// heldByPlacement is for an unscheduled pod that is kept off open nodes which a new pod could use.
func (e Evaluator) heldByPlacement(pod *corev1.Pod) reason.Reason {
	hasOpenNode := slices.ContainsFunc(e.Cluster.Reach(pod), func(g policy.Group) bool { return !isClosedTo(pod, &g) })
	if hasOpenNode && (len(pod.Spec.SchedulingGates) > 0 || policy.IsHeld(pod) || e.wouldGetSamePlacement(pod)) {
		return nil
	}
	next := e.evaluateNext(pod)
	if !next.WouldBePlaced() {
		return nil
	}
	if !hasOpenNode {
		return reason.KeptOff{Obstacle: reason.RuledOut{Stored: true}, Nodes: NodeNames(next.Where(Group.Fits))}
	}
	stored := e.Cluster.WithClassScheduling(pod)
	gained := next.Where(func(g Group) bool { return g.Fits() && !g.Closed && len(podspec.Unmet(stored, g.Sample)) > 0 })
	if len(gained) == 0 {
		return nil
	}
	return reason.Narrowed{Nodes: NodeNames(gained)}
}

// wouldGetSamePlacement spares nearly every pod that waits for capacity the cost of a verdict.
func (e Evaluator) wouldGetSamePlacement(pod *corev1.Pod) bool {
	fresh := e.Cluster.Foresee(pod, e.Namespace).Decide(e.Answers).Pod.Spec
	return maps.Equal(fresh.NodeSelector, pod.Spec.NodeSelector) && reflect.DeepEqual(fresh.Affinity, pod.Spec.Affinity)
}

// hasStartedAnyway trusts kubelet over the registry: the node may hold an older image of the tag.
func hasStartedAnyway(pod *corev1.Pod, fault reason.Reason) bool {
	mismatch, isMismatch := fault.(reason.Mismatch)
	if !isMismatch {
		return !podspec.IsIdle(pod)
	}
	return !slices.ContainsFunc(mismatch.Images.Containers, func(c reason.Container) bool { return !podspec.HasStarted(podspec.StateOf(pod, c.Name)) })
}

// WouldBePlaced reports whether winfit places the pod, and it then starts for certain.
func (r *Result) WouldBePlaced() bool {
	return r.Verdict == Starts && r.Decision.Outcome.IsPlaced()
}

// evaluateNext judges a pod as if it were created again.
func (e Evaluator) evaluateNext(stored *corev1.Pod) Result {
	return e.Evaluate(workload.Workload{Kind: workload.Pod, Pod: policy.Unscheduled(stored)})
}

// fixForBound returns what to do about a pod that is on a node that cannot start it.
func (e Evaluator) fixForBound(pod *corev1.Pod) reason.Fix {
	if podspec.OwnedByDaemonSet(pod) {
		return reason.Fix{Action: reason.PinTemplate}
	}
	e.AssumeEnforce = true
	next := e.evaluateNext(pod)
	skipped, _ := next.Decision.Reason.(reason.Skipped)
	switch {
	case skipped.Cause == reason.ModeDisabled:
		return reason.Fix{Action: reason.EnforceAndReplacePod}
	case next.Verdict.IsBad():
		return reason.Fix{Action: reason.FixNewPod, Because: next.Reasons}
	case next.Decision.Settings.Mode == v1alpha1.ModeAudit:
		return reason.Fix{Action: reason.EnforceAndReplacePod}
	default:
		return reason.Fix{Action: reason.ReplacePod}
	}
}
