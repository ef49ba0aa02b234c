package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *Case) placeLinux(read []Container) verdict {
	archs := slices.DeleteFunc(archsOf(read, platform.Linux, c.candidates), func(arch platform.Arch) bool {
		return !allRun(read, platform.Linux, arch, nil)
	})
	runs := func(g Group) bool { return g.OS == platform.Linux && slices.Contains(archs, g.Arch) }
	if !slices.ContainsFunc(c.candidates, runs) {
		if c.isTied() {
			return conflict(platform.Linux, c.unfitOnTiedNode(read))
		}
		constraints := platformConstraints(c.pod)
		if len(read) > 0 && !slices.ContainsFunc(archs, func(arch platform.Arch) bool {
			return admits(constraints, platform.Platform{OS: platform.Linux, Arch: arch})
		}) {
			return conflict(platform.Linux, c.impossible(read, len(archs) > 0))
		}
	}

	v := verdict{outcome: v1alpha1.Linux, os: platform.Linux, placement: &placement{}}
	if !c.settings.PinLinux {
		v.message = "a Linux pod, left as it is because pinLinux is off"
		return v
	}
	v.message = "a Linux pod, kept off Windows nodes"
	v.placement.nodeSelector = map[string]string{corev1.LabelOSStable: string(platform.Linux)}
	v.placement.tolerations = c.cluster.linuxTolerations
	if slices.ContainsFunc(c.candidates, func(g Group) bool { return g.OS == platform.Linux && !runs(g) }) {
		v.placement.requireArch(archs)
		v.message += " and on " + listed(archs)
	}
	return v
}
