package policy

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Reason is why a pod has its outcome. Its Code is a word such as ImageMismatch.
type Reason = reason.Reason

// Decision is what winfit does with a pod.
type Decision struct {
	Outcome v1alpha1.Outcome
	Reason  Reason
	// Message is one sentence on one line: the reason, and what the mode made of it.
	Message  string
	Warnings []string
	// Obstacle is why a Linux or Placed pod has no node, if it has none. It is among the warnings.
	Obstacle Reason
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
	Settings  Settings
	// Pod is the pod as winfit leaves it.
	Pod *corev1.Pod
}

// choice is a decision before the mode and the policy's actions are applied.
type choice struct {
	outcome  v1alpha1.Outcome
	reason   Reason
	obstacle Reason
	warnings []Reason
	// notes follow the reason in the message.
	notes []Reason
	os    platform.OS
	// placement is nil if nothing about the pod is certain.
	placement *placement
}

func conflict(os platform.OS, why Reason) choice {
	return choice{outcome: v1alpha1.Conflict, reason: why, os: os}
}

// Decide finishes the decision, given answers for the Wanted images.
func (c *Case) Decide(answers Answers) Decision {
	if freed, chosen := c.takeOver(answers); freed != nil {
		return freed.conclude(chosen)
	}
	if c.skipped != nil {
		return Decision{Outcome: v1alpha1.Skipped, Reason: c.skipped, Message: message.Of(c.skipped), Settings: c.settings, Pod: skippedPod(c)}
	}
	return c.conclude(c.choose(answers))
}

func (c *Case) conclude(chosen choice) Decision {
	d := Decision{
		Outcome: chosen.outcome, Reason: chosen.reason, Obstacle: chosen.obstacle, OS: chosen.os,
		NeedsVM: c.needsHyperV(chosen.os), Declared: c.intent.declared, TakenOver: c.takenOver, Settings: c.settings,
	}
	if chosen.placement != nil {
		d.Isolation = chosen.placement.isolation
		d.Preferred = chosen.placement.preferred
	}
	if chosen.obstacle != nil {
		chosen.warnings = append(chosen.warnings, chosen.obstacle)
	}
	chosen.warnings = append(chosen.warnings, isolationWarnings(c, d.Isolation)...)

	told := chosen.reason
	if len(chosen.notes) > 0 {
		told = reason.Noted{Reason: told, Notes: chosen.notes}
	}
	d.Refused = c.denies(chosen.outcome)
	if d.Isolation != v1alpha1.IsolationHyperV && d.NeedsVM && !c.isLinuxDaemonPod(chosen.reason) {
		told = reason.LacksHyperV{Reason: told}
		d.Refused = true
	}
	if c.auditing() {
		told = reason.AuditOnly{Reason: told}
		d.Refused = false
	}
	if chosen.outcome.NeedsAttention() && !d.Refused {
		chosen.warnings = append([]Reason{told}, chosen.warnings...)
	}
	d.Message = message.Of(told)
	d.Warnings = message.Each(chosen.warnings)
	d.Pod = admittedPod(c, chosen.placement, &d)
	makeRoom(c, &d)
	return d
}

func (c *Case) denies(outcome v1alpha1.Outcome) bool {
	switch {
	case !outcome.NeedsAttention():
		return false
	case podspec.OwnedByDaemonSet(c.pod):
		// A DaemonSet would retry a denied pod for ever, and hold up its other nodes.
		return false
	case outcome == v1alpha1.Unresolved:
		return c.settings.OnUnresolved == v1alpha1.ActionDeny
	default:
		return c.settings.OnNoFit == v1alpha1.ActionDeny
	}
}

// needsHyperV reports whether the pod must never fall back to process isolation.
func (c *Case) needsHyperV(os platform.OS) bool {
	if c.intent.isolation == v1alpha1.IsolationHyperV {
		return true
	}
	return os == platform.Windows && c.isolation() == v1alpha1.IsolationHyperV
}

// isLinuxDaemonPod is for a DaemonSet's pod on a Windows node, whose images lack Windows. It will never
// start, so it needs no VM, and a denial would hold up the DaemonSet's other nodes.
func (c *Case) isLinuxDaemonPod(why Reason) bool {
	wrong, isWrongOS := why.(reason.WrongOS)
	if !isWrongOS || c.hyperVRequired {
		return false
	}
	return wrong.Required.OS == platform.Windows && podspec.OwnedByDaemonSet(c.pod)
}

func (c *Case) choose(answers Answers) choice {
	if c.intent.conflict != nil {
		return conflict(c.intent.required.OS, c.intent.conflict)
	}
	resolved, unresolved := c.images(answers)
	chosen := c.chooseFor(resolved, len(unresolved) == 0, answers)
	chosen.warnings = append(chosen.warnings, indexWarnings(c, resolved, &chosen)...)
	if len(unresolved) == 0 || chosen.outcome == v1alpha1.Conflict {
		return chosen
	}
	why := reason.Unresolved{Unreadable: reason.Unreadable{Containers: unresolved.forReason()}, OS: chosen.os, Cluster: c.cluster.inventory}
	why.KeepsEarlier = chosen.placement == nil && WasPlaced(c.sent)
	if chosen.outcome == v1alpha1.Waiting {
		why.Waiting = chosen.reason
	}
	chosen.outcome = v1alpha1.Unresolved
	chosen.reason = why
	return chosen
}

func (c *Case) chooseFor(images containers, allResolved bool, answers Answers) choice {
	found := chooseOS(c, images, allResolved)
	chosen := c.placeOn(found, images, allResolved, answers)
	// A pod that is left as it is may yet go to either system.
	if onLinux, _ := chosen.reason.(reason.OnLinux); found.chosen != nil && onLinux.Unchanged == 0 {
		chosen.notes = append(chosen.notes, *found.chosen)
	}
	if found.ignored != nil {
		chosen.warnings = append(chosen.warnings, *found.ignored)
	}
	if chosen.placement != nil && chosen.placement.held != nil {
		chosen.notes = append(chosen.notes, reason.Held{NodeSelector: chosen.placement.held})
	}
	return chosen
}

func (c *Case) placeOn(found osChoice, images containers, allResolved bool, answers Answers) choice {
	switch {
	case found.clash != nil:
		return conflict(found.os, found.clash)
	case c.isTied() && len(c.candidates) == 0:
		return conflict(found.os, reason.TiedNodeNotSelected{Node: c.intent.tiedTo})
	case found.os == platform.Linux:
		return newLinuxPod(c, images).place()
	case found.os == platform.Windows:
		w := newWindowsPod(c, images)
		w.someUnread = !allResolved
		return w.place(answers)
	default:
		return choice{outcome: v1alpha1.Waiting, reason: reason.TiedNodeMissing{Node: c.intent.tiedTo}}
	}
}

func (c *Case) images(answers Answers) (resolved, unresolved containers) {
	if c.intent.declared.Build != 0 {
		return c.declaredImages(), nil
	}
	return containers(c.cluster.config.Containers(c.pod, answers)).partition(c.intent.hostProcess)
}

// declaredImages returns the containers of a pod that declares its build, as if each image were of that build.
func (c *Case) declaredImages() containers {
	image := platform.Image{Entries: []platform.Entry{{Platform: platform.Platform{OS: platform.Windows, Build: c.intent.declared.Build}}}}
	var all containers
	for container := range podspec.Containers(c.pod) {
		all = append(all, Container{Name: container.Name, ImageName: container.Image, Answer: Answer{Image: image}, whole: image})
	}
	resolved, _ := all.partition(c.intent.hostProcess)
	return resolved
}

// blame returns containers as a reason holds them.
func (c *Case) blame(atFault containers) reason.Images {
	return reason.Images{Containers: atFault.forReason(), Declared: c.intent.declared}
}
