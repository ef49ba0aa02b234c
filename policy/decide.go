package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Decision is what winfit does with a pod.
type Decision struct {
	Outcome v1alpha1.Outcome
	// Message is one sentence on one line.
	Message  string
	Warnings []string
	// Refused is set if the pod is marked for the admission policy to deny.
	Refused bool
	// OS is empty if none could be chosen.
	OS platform.OS
	// Isolation is empty unless the pod has a Windows placement.
	Isolation v1alpha1.Isolation
	Settings  Settings
	// Pod is the pod as winfit leaves it.
	Pod *corev1.Pod
}

// verdict is a decision before the mode and the policy's actions are applied.
type verdict struct {
	outcome  v1alpha1.Outcome
	message  string
	warnings []string
	os       platform.OS
	// placement is nil if nothing about the pod is certain.
	placement *placement
}

// Decide finishes the decision, given answers for the Wanted images.
func (c *Case) Decide(answers Answers) Decision {
	if c.Skipped() {
		return Decision{Outcome: v1alpha1.Skipped, Message: oneLine(c.skipped), Settings: c.settings, Pod: c.skippedPod()}
	}
	v := c.judge(answers)
	d := Decision{Outcome: v.outcome, Message: v.message, OS: v.os, Settings: c.settings}
	if v.placement != nil {
		d.Isolation = v.placement.isolation
	}
	if lacksHyperV := c.needsHyperV(v.os) && d.Isolation != v1alpha1.IsolationHyperV; lacksHyperV {
		d.Message = "no Hyper-V class fits, and the pod must have one: " + d.Message
		d.Refused = !c.auditing()
	} else {
		d.Refused = !c.auditing() && c.denies(v.outcome)
	}
	if c.auditing() {
		d.Message = "in Audit mode, so unchanged: " + d.Message
	}
	d.Message = oneLine(d.Message)
	if v.outcome.NeedsAttention() && !d.Refused {
		d.Warnings = []string{d.Message}
	}
	if c.mistypedRequirement != "" && d.Isolation == v1alpha1.IsolationProcess {
		v.warnings = append(v.warnings, "the namespace's label "+v1alpha1.RequireIsolationLabel+" is "+quoted(c.mistypedRequirement)+
			`, which requires nothing; write "hyperv", or remove it`)
	}
	for _, warning := range v.warnings {
		d.Warnings = append(d.Warnings, oneLine(warning))
	}
	d.Pod = c.admitted(v.placement, &d)
	return d
}

func (c *Case) auditing() bool { return c.settings.Mode == v1alpha1.ModeAudit && !c.template }

func (c *Case) denies(outcome v1alpha1.Outcome) bool {
	// A DaemonSet would retry a denied pod for ever, and hold up its other nodes.
	if ownedByDaemonSet(c.pod) {
		return false
	}
	if outcome == v1alpha1.Unresolved {
		return c.settings.OnUnresolved == v1alpha1.ActionDeny
	}
	return outcome.NeedsAttention() && c.settings.OnNoFit == v1alpha1.ActionDeny
}

// needsHyperV reports whether the pod must never fall back to process isolation.
func (c *Case) needsHyperV(os platform.OS) bool {
	return c.intent.isolation == v1alpha1.IsolationHyperV || os == platform.Windows && c.isolation() == v1alpha1.IsolationHyperV
}

// isolation returns the isolation setting for the pod, should it go to Windows.
func (c *Case) isolation() v1alpha1.Isolation {
	switch {
	case c.intent.isolation != "":
		return c.intent.isolation
	case c.sharesHost():
		return v1alpha1.IsolationProcess
	default:
		return c.settings.Isolation
	}
}

func (c *Case) sharesHost() bool { return c.intent.hostProcess || c.pod.Spec.HostNetwork }

func (c *Case) judge(answers Answers) verdict {
	if c.intent.conflict != "" {
		return conflict(c.intent.os, c.intent.conflict)
	}
	var read, unread []Container
	if c.intent.build != 0 {
		read = c.statedContainers()
	} else {
		read, unread = readable(c.cluster.config.Containers(c.pod, answers), c.intent.hostProcess)
	}

	var v verdict
	switch os, clash := c.chooseOS(read, len(unread) == 0); {
	case clash != "":
		return conflict(os, clash)
	case c.isTied() && len(c.candidates) == 0:
		return conflict(os, c.tiedElsewhere())
	case os == platform.Linux:
		v = c.placeLinux(read)
	case os == platform.Windows:
		v = c.placeWindows(read, answers)
	default:
		v = verdict{outcome: v1alpha1.Waiting, message: c.nodeUnknown()}
	}
	if len(unread) > 0 && v.outcome != v1alpha1.Conflict {
		v.message = c.unresolved(unread, v)
		v.outcome = v1alpha1.Unresolved
	}
	return v
}

func conflict(os platform.OS, message string) verdict {
	return verdict{outcome: v1alpha1.Conflict, message: message, os: os}
}

// isTied reports whether the pod is tied to a node that exists.
func (c *Case) isTied() bool {
	_, exists := c.cluster.Host(c.intent.tiedTo)
	return exists
}

// statedContainers returns the containers of a pod that is taken at its word.
func (c *Case) statedContainers() []Container {
	image := platform.Image{Entries: []platform.Entry{{Platform: platform.Platform{OS: platform.Windows, Build: c.intent.build}}}}
	var all []Container
	for container := range containers(c.pod) {
		all = append(all, Container{Name: container.Name, ImageName: container.Image, Answer: Answer{Image: image}})
	}
	read, _ := readable(all, c.intent.hostProcess)
	return read
}

// chooseOS returns the pod's OS, or "" if it is not certain, and the message of
// a clash between the pod and its images.
func (c *Case) chooseOS(read []Container, complete bool) (os platform.OS, clash string) {
	notLinux, notWindows := lacking(read, platform.Linux), lacking(read, platform.Windows)
	switch {
	case c.intent.os != "":
		if wrong := lacking(read, c.intent.os); len(wrong) > 0 {
			clash = c.wrongOS(wrong)
		}
		return c.intent.os, clash
	case len(notLinux) > 0 && len(notWindows) > 0:
		return "", c.mixedOS(where(read, func(c *Container) bool {
			return !c.Image.Has(platform.Linux) || !c.Image.Has(platform.Windows)
		}))
	case len(notLinux) > 0:
		return platform.Windows, ""
	case len(notWindows) > 0:
		return platform.Linux, ""
	case !complete || c.intent.tiedTo != "":
		// A guess at the OS of a node not seen yet could strand the pod for good.
		return "", ""
	case hasWindowsIdentity(c.pod) || c.isHeadedForWindows():
		return platform.Windows, ""
	default:
		return platform.Linux, ""
	}
}

// isHeadedForWindows reports whether, without winfit, the pod would land on Windows.
func (c *Case) isHeadedForWindows() bool {
	return !slices.ContainsFunc(c.candidates, func(g Group) bool { return g.OS == platform.Linux }) &&
		slices.ContainsFunc(c.candidates, func(g Group) bool { return g.OS == platform.Windows && g.Repels(c.pod) == nil })
}
