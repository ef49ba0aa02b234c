package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/internal/choice"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Decision is what winfit does with a pod.
type Decision struct {
	Outcome v1alpha1.Outcome
	// Reason is why the pod has that outcome. Summary adds what winfit chose on the way, and what the mode made of it.
	Reason, Summary reason.Reason
	Warnings        []reason.Reason
	// Obstacle is why a Linux or Placed pod has no node, if it has none. It is among the warnings.
	Obstacle reason.Reason
	// Refused is set if the pod is marked for the admission policy to deny.
	Refused bool
	// OS is empty if none could be chosen.
	OS platform.OS
	// Isolation is empty unless the pod has a Windows placement.
	Isolation v1alpha1.Isolation
	// NeedsVM is set if the pod may have no other isolation than Hyper-V.
	NeedsVM bool
	// Declared is the build that the pod claims for its images, by which it was decided.
	Declared reason.DeclaredBuild
	// Preferred is the build that a preferred affinity draws the pod to, if one does.
	Preferred platform.Build
	// TakenOver is what its author wrote, and winfit removes.
	TakenOver reason.TakenOver
	// Migration is how the policy's migration treats a Windows pod.
	Migration reason.Migration
	// Settings are the policy's values for the pod, as the migration bends them.
	Settings compiled.Settings
	// Pod is the pod as winfit leaves it.
	Pod *corev1.Pod
}

// Message returns the summary as one sentence on one line.
func (d Decision) Message() string { return message.Of(d.Summary) }

// Decide finishes the decision, given answers for the Wanted images.
func (x *Examination) Decide(answers Answers) Decision {
	return x.underMigration(answers).freed(answers).decide(answers)
}

func (x *Examination) decide(answers Answers) Decision {
	if x.skipped != nil {
		d := Decision{Outcome: v1alpha1.Skipped, Reason: x.skipped, Summary: x.skipped, Settings: x.settings, Pod: x.skippedPod()}
		if d.Reason.Code() == reason.CodeTooComplex {
			d.Warnings = []reason.Reason{d.Reason}
		}
		return d
	}
	chosen := choice.Choose(x.input(answers))
	x.blameUnreadImages(&chosen, answers)
	return x.conclude(chosen)
}

// conclude applies the mode and the policy's actions to a choice.
func (x *Examination) conclude(chosen choice.Choice) Decision {
	d := Decision{
		Outcome: chosen.Outcome, Reason: chosen.Reason, Obstacle: chosen.Obstacle, Warnings: chosen.Warnings, OS: chosen.OS,
		NeedsVM: x.needsVM(chosen.OS), Declared: x.stated.Declared, TakenOver: x.takenOver, Settings: x.settings,
	}
	if chosen.OS == platform.Windows {
		d.Migration = x.migration
	}
	if chosen.Placement != nil {
		d.Isolation = chosen.Placement.Isolation
		d.Preferred = chosen.Placement.Preferred
	} else if unresolved, ok := d.Reason.(reason.Unresolved); ok {
		unresolved.KeepsEarlier = injection.WasPlaced(x.sent)
		d.Reason = unresolved
	}
	x.summarise(&d, chosen.Notes)
	x.warn(&d)
	d.Pod = x.admittedPod(chosen.Placement, &d)
	x.makeRoom(&d)
	return d
}

// needsVM reports whether the pod must never fall back to process isolation.
func (x *Examination) needsVM(os platform.OS) bool {
	if os != platform.Windows {
		return x.stated.Isolation == v1alpha1.IsolationHyperV
	}
	return x.stated.IsolationUnder(x.settings.Isolation) == v1alpha1.IsolationHyperV
}

// summarise sets the decision's Summary, and whether the pod is refused.
func (x *Examination) summarise(d *Decision, notes []reason.Reason) {
	if d.Migration.Moves() || d.Migration.Case == reason.StaysBehind {
		notes = append(notes, d.Migration)
	}
	isSteered := d.Outcome == v1alpha1.Placed || d.Migration.Moves()
	if isSteered && !x.takenOver.IsZero() {
		notes = append(notes, reason.TakesOver{Taken: x.takenOver})
	}
	d.Summary = d.Reason
	if len(notes) > 0 {
		d.Summary = reason.Noted{Reason: d.Reason, Notes: notes}
	}
	d.Refused = x.denies(d.Outcome)
	lacksVM := d.NeedsVM && d.Isolation != v1alpha1.IsolationHyperV
	if lacksVM && !x.isLinuxDaemonPod(d.Reason) {
		d.Summary = reason.LacksHyperV{Reason: d.Summary}
		d.Refused = true
	}
	if x.isAuditing() {
		d.Summary = reason.AuditOnly{Reason: d.Summary}
		d.Refused = false
	}
}

func (x *Examination) denies(outcome v1alpha1.Outcome) bool {
	switch {
	case !outcome.NeedsAttention():
		return false
	case workload.IsDaemonPod(x.pod):
		// A DaemonSet would retry a denied pod for ever, and hold up its other nodes.
		return false
	case outcome == v1alpha1.Unresolved:
		return x.settings.OnUnresolved == v1alpha1.ActionDeny
	default:
		return x.settings.OnNoFit == v1alpha1.ActionDeny
	}
}

// isLinuxDaemonPod is for a DaemonSet's pod on a Windows node, whose images lack Windows. It will never
// start, so it needs no VM, and a denial would hold up the DaemonSet's other nodes.
func (x *Examination) isLinuxDaemonPod(why reason.Reason) bool {
	if x.requiresHyperV() || !workload.IsDaemonPod(x.pod) {
		return false
	}
	wrong, _ := why.(reason.WrongOS)
	return wrong.Required.OS == platform.Windows
}

// warn completes the choice's warnings.
func (x *Examination) warn(d *Decision) {
	if d.Outcome.NeedsAttention() && !d.Refused {
		d.Warnings = slices.Insert(d.Warnings, 0, d.Summary)
	}
	if d.Obstacle != nil {
		d.Warnings = append(d.Warnings, d.Obstacle)
	}
	if x.markIgnored != nil {
		d.Warnings = append(d.Warnings, x.markIgnored)
	}
	// These two ways of asking for Hyper-V do nothing.
	required := x.namespace.Labels[v1alpha1.RequireIsolationLabel]
	isMistyped := required != "" && !x.requiresHyperV()
	if isMistyped && d.Isolation == v1alpha1.IsolationProcess {
		d.Warnings = append(d.Warnings, reason.MistypedRequirement{Value: required})
	}
	if intent.IsHyperV(x.pod.Annotations[podspec.OldIsolationAnnotation]) && d.Isolation != v1alpha1.IsolationHyperV {
		d.Warnings = append(d.Warnings, reason.OldIsolationAnnotation{Key: podspec.OldIsolationAnnotation})
	}
}
