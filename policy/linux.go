package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// linuxPod is a case that goes to Linux, with the images that are known.
type linuxPod struct {
	*Case
	images      containers
	tolerations []corev1.Toleration
}

func newLinuxPod(c *Case, images containers) linuxPod {
	l := linuxPod{Case: c, images: images}
	if c.settings.PinLinux {
		l.tolerations = c.whitelist.Filter(c.cluster.linuxTolerations)
	}
	return l
}

func (l linuxPod) runsOn(arch platform.Arch) bool { return l.images.allRun(platform.Linux, arch, nil) }

// fits gives a node that does not say its OS the benefit of the doubt.
func (l linuxPod) fits(g Group) bool { return g.OS == "" || isLinux(g) && l.runsOn(g.Arch) }

// usable returns the candidates that fit, and have no lasting taint against the pod.
func (l linuxPod) usable() []Group {
	return slices.DeleteFunc(slices.Clone(l.candidates), func(g Group) bool { return !l.fits(g) || g.repelsWith(l.pod, l.tolerations) != nil })
}

// hosts returns the Linux hosts that could run the images, whether or not the cluster has one.
func (l linuxPod) hosts() (hosts []platform.Platform) {
	for _, arch := range append(l.images.archsToTry(platform.Linux, l.candidates), platform.ARM64) {
		if l.runsOn(arch) {
			hosts = append(hosts, platform.Platform{OS: platform.Linux, Arch: arch})
		}
	}
	return hosts
}

func (l linuxPod) place() choice {
	chosen := choice{outcome: v1alpha1.Linux, os: platform.Linux, placement: &placement{}}
	usable := preferEquipped(l.usable(), l.pod)
	if !slices.ContainsFunc(l.candidates, l.fits) {
		if l.isTied() {
			return conflict(platform.Linux, unfitOnTiedNode(l.Case, l.images))
		}
		if hosts := l.hosts(); len(l.images) > 0 && !slices.ContainsFunc(hosts, podspec.SelectedPlatforms(l.pod)) {
			return conflict(platform.Linux, noConceivableHost(l.Case, l.images, hosts))
		}
	}
	if l.couldBeMeantForWindows() && !l.hyperVRequired {
		chosen.reason = reason.OnLinux{Unchanged: reason.OSInDoubt}
		chosen.warnings = []Reason{reason.AsksForOS{}}
		return chosen
	}
	if l.mayFollowAWindowsPod() && !l.hyperVRequired {
		chosen.reason = reason.OnLinux{Unchanged: reason.FollowsPod}
		chosen.warnings = []Reason{reason.FollowsUnknownOS{}}
		return chosen
	}
	if len(usable) == 0 && l.intent.tiedTo == "" {
		chosen.obstacle = l.whyNoNode()
	}
	switch {
	case !l.settings.PinLinux:
		chosen.reason = reason.OnLinux{Unchanged: reason.PinLinuxOff}
	case l.isTiedDaemonPod() && !l.hyperVRequired:
		// Karpenter sizes new nodes, Windows ones too, by a DaemonSet's newest pod.
		chosen.reason = reason.OnLinux{Unchanged: reason.DaemonSetPod}
	default:
		chosen.reason = reason.OnLinux{Avoided: l.pin(chosen.placement, usable)}
	}
	return chosen
}

func (l linuxPod) isTiedDaemonPod() bool {
	return l.intent.tiedTo != "" && podspec.OwnedByDaemonSet(l.pod)
}

// isLinuxByDefault reports whether neither the pod nor its images rule Windows out.
func (l linuxPod) isLinuxByDefault() bool {
	return l.intent.required.OS == "" && len(l.images.lacking(platform.Windows)) == 0
}

func (l linuxPod) couldBeMeantForWindows() bool {
	return l.isLinuxByDefault() && selectsNoLinux(l.Case)
}

func (l linuxPod) mayFollowAWindowsPod() bool {
	return podspec.FollowsAnotherPod(l.pod) && l.isLinuxByDefault() && !podspec.OwnedByDaemonSet(l.pod)
}

// pin fills in the placement, and returns the architectures that it rules out.
func (l linuxPod) pin(p *placement, usable []Group) []platform.Arch {
	var avoided []platform.Arch
	if !l.isTied() {
		avoided = l.unfitArchs(usable)
	}
	usable = slices.DeleteFunc(slices.Clone(usable), func(g Group) bool { return slices.Contains(avoided, g.Arch) })
	p.tolerations = l.tolerations
	selector := map[string]string{corev1.LabelOSStable: string(platform.Linux)}
	switch {
	case l.hyperVRequired || !shutsOut(selector, usable):
		p.nodeSelector = selector
	case slices.ContainsFunc(l.candidates, func(g Group) bool { return g.OS == platform.Windows }):
		p.affinity = append(p.affinity, notOn(platform.Windows)...)
	}
	p.avoidArchs(avoided, l.candidates)
	if l.lostAffinity {
		l.hold(p, usable, avoided)
	}
	return avoided
}

func notOn(os platform.OS) (requirements []corev1.NodeSelectorRequirement) {
	for _, key := range []string{corev1.LabelOSStable, podspec.LabelOSBeta} {
		requirements = append(requirements, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: []string{string(os)}})
	}
	return requirements
}

// unfitArchs includes those that no node has yet, since an autoscaler would start the cheapest.
func (l linuxPod) unfitArchs(usable []Group) (unfit []platform.Arch) {
	archs := []platform.Arch{platform.AMD64, platform.ARM64}
	for _, host := range l.cluster.inventory.Of(platform.Linux) {
		archs = append(archs, host.Arch)
	}
	slices.Sort(archs)
	hasNativeNode := slices.ContainsFunc(usable, func(g Group) bool { return g.Arch != platform.ARM64 })
	selects := podspec.SelectedPlatforms(l.pod)
	for _, arch := range slices.Compact(archs) {
		secondBest := arch == platform.ARM64 && hasNativeNode && l.images.needARM()
		if (secondBest || !l.runsOn(arch)) && selects(platform.Platform{OS: platform.Linux, Arch: arch}) {
			unfit = append(unfit, arch)
		}
	}
	return unfit
}

// whyNoNode is for a pod that is admitted all the same, since an autoscaler may yet help it.
func (l linuxPod) whyNoNode() Reason {
	if i := slices.IndexFunc(l.candidates, l.fits); i >= 0 {
		return reason.KeptOff{Obstacle: reason.Tainted{Taint: *l.candidates[i].repelsWith(l.pod, l.tolerations)}}
	}
	if unmet := closestUnmet(l.pod, slices.DeleteFunc(l.cluster.Groups(l.pod), func(g Group) bool { return !l.fits(g) })); unmet != nil {
		return reason.KeptOff{Obstacle: reason.NotSelected{Constraint: *unmet}}
	}
	hosts := l.hosts()
	wanted := hosts[max(0, slices.IndexFunc(hosts, podspec.SelectedPlatforms(l.pod)))]
	return reason.NewNoNodeRuns(l.blame(l.images), wanted, l.cluster.inventory, nil)
}
