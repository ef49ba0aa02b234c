package choice

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// linuxPod is a pod that goes to Linux.
type linuxPod struct {
	*subject
	// mayPin is the policy's pinLinux. mustPin is set where a pod with no Linux selector is denied.
	mayPin, mustPin bool
	// statesNoOS is set if the pod itself does not rule Windows out.
	statesNoOS  bool
	tolerations []corev1.Toleration
}

func newLinuxPod(in *Input, s *subject) linuxPod {
	l := linuxPod{subject: s, mayPin: in.Settings.PinLinux, mustPin: in.HyperVRequired, statesNoOS: in.Intent.Required.OS == ""}
	if l.mayPin {
		l.tolerations = in.Whitelist.Filter(s.fleet.LinuxTolerations())
	}
	return l
}

func (l linuxPod) runsOn(arch platform.Arch) bool { return l.images.AllRun(platform.Linux, arch, nil) }

// fits gives a node that does not say its OS the benefit of the doubt.
func (l linuxPod) fits(g fleet.Group) bool {
	if g.OS == "" {
		return true
	}
	return isLinux(g) && l.runsOn(g.Arch)
}

// usable returns the candidates that fit, and have no lasting taint against the pod.
func (l linuxPod) usable() []fleet.Group {
	return where(l.candidates, func(g fleet.Group) bool { return l.fits(g) && g.UntoleratedTaint(l.pod, l.tolerations...) == nil })
}

func (l linuxPod) need() fleet.Need {
	return fleet.Need{Images: l.atFault(l.images), OS: platform.Linux, Selects: podspec.SelectedPlatforms(l.pod)}
}

func (l linuxPod) place() Choice {
	if !slices.ContainsFunc(l.candidates, l.fits) {
		if l.isTied {
			return l.unfitOnTiedNode(v1alpha1.IsolationProcess)
		}
		if _, impossible := l.fleet.WantedHost(l.need()); impossible != nil && len(l.images) > 0 {
			return conflict(platform.Linux, impossible)
		}
	}
	chosen := Choice{Outcome: v1alpha1.Linux, OS: platform.Linux, Placement: &injection.Placement{}}
	if unchanged, warning := l.doubtOfOS(); warning != nil {
		chosen.Reason = reason.OnLinux{Unchanged: unchanged}
		chosen.Warnings = []reason.Reason{warning}
		return chosen
	}
	usable := l.preferEquipped(l.usable())
	if len(usable) == 0 && l.tiedTo == "" {
		chosen.Obstacle = l.whyNoNode()
	}
	switch {
	case !l.mayPin:
		chosen.Reason = reason.OnLinux{Unchanged: reason.PinLinuxOff}
	case l.isTiedDaemonPod() && !l.mustPin:
		// Karpenter sizes new nodes, Windows ones too, by a DaemonSet's newest pod.
		chosen.Reason = reason.OnLinux{Unchanged: reason.DaemonSetPod}
	default:
		chosen.Reason = reason.OnLinux{Avoided: l.pin(chosen.Placement, usable)}
	}
	return chosen
}

func (l linuxPod) isTiedDaemonPod() bool { return l.tiedTo != "" && workload.IsDaemonPod(l.pod) }

// doubtOfOS returns a warning if the pod is on Linux only by default, and a Linux selector could strand it.
func (l linuxPod) doubtOfOS() (reason.WhyUnchanged, reason.Reason) {
	isByDefault := l.statesNoOS && l.images.AllHold(platform.Windows)
	switch {
	case !isByDefault, l.mustPin:
		return 0, nil
	case l.selectsNoLinux():
		return reason.OSInDoubt, reason.AsksForOS{}
	case podspec.FollowsAnotherPod(l.pod) && !workload.IsDaemonPod(l.pod):
		return reason.FollowsPod, reason.FollowsUnknownOS{}
	default:
		return 0, nil
	}
}

// pin fills in the placement, and returns the architectures that it rules out.
func (l linuxPod) pin(p *injection.Placement, usable []fleet.Group) (avoided []platform.Arch) {
	if !l.isTied {
		avoided = l.unfitArchs(usable)
	}
	usable = where(usable, func(g fleet.Group) bool { return !slices.Contains(avoided, g.Arch) })
	p.Tolerations = l.tolerations
	selector := map[string]string{corev1.LabelOSStable: string(platform.Linux)}
	if l.mustPin || !l.shutsOut(selector, usable) {
		p.NodeSelector = selector
	} else if slices.ContainsFunc(l.candidates, isWindows) {
		avoidOS(p, platform.Windows)
	}
	l.avoidArchs(p, avoided)
	if l.lostAffinity {
		l.hold(p, usable)
	}
	return avoided
}

// unfitArchs includes those that no node has yet, since an autoscaler would start the cheapest.
func (l linuxPod) unfitArchs(usable []fleet.Group) (unfit []platform.Arch) {
	// Not every arm64 node runs 32-bit arm, so winfit counts on that only if it must.
	hasNativeNode := slices.ContainsFunc(usable, func(g fleet.Group) bool { return g.Arch != platform.ARM64 })
	isSecondBest := map[platform.Arch]bool{platform.ARM64: hasNativeNode && l.images.NeedARM()}
	selects := podspec.SelectedPlatforms(l.pod)
	for _, arch := range l.fleet.PossibleArchs(nil, platform.Linux) {
		if !selects(platform.Platform{OS: platform.Linux, Arch: arch}) {
			continue
		}
		if isSecondBest[arch] || !l.runsOn(arch) {
			unfit = append(unfit, arch)
		}
	}
	slices.Sort(unfit)
	return unfit
}

// whyNoNode is for a pod that is admitted all the same, since an autoscaler may yet help it.
func (l linuxPod) whyNoNode() reason.Reason {
	if fitting := where(l.candidates, l.fits); len(fitting) > 0 {
		return reason.KeptOff{Obstacle: reason.Tainted{Taint: *fitting[0].UntoleratedTaint(l.pod, l.tolerations...)}}
	}
	if unmet := fleet.ClosestUnmet(l.pod, where(l.fleet.Groups(l.pod), l.fits)); unmet != nil {
		return reason.KeptOff{Obstacle: reason.NotSelected{Constraint: *unmet}}
	}
	return l.fleet.WhyNoNodeRuns(l.need())
}
