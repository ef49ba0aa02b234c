package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/podspec"
	"github.com/winfit/winfit/internal/reason"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func placeOnLinux(c *Case, images containers) choice {
	archs := slices.DeleteFunc(images.archsToTry(platform.Linux, c.candidates), func(arch platform.Arch) bool {
		return !images.allRun(platform.Linux, arch, nil)
	})
	fits := func(g Group) bool { return g.OS == platform.Linux && slices.Contains(archs, g.Arch) }
	if !slices.ContainsFunc(c.candidates, fits) {
		if c.isTied() {
			return conflict(platform.Linux, unfitOnTiedNode(c, images))
		}
		hosts := make([]platform.Platform, len(archs))
		for i, arch := range archs {
			hosts[i] = platform.Platform{OS: platform.Linux, Arch: arch}
		}
		if len(images) > 0 && !slices.ContainsFunc(hosts, podspec.SelectedPlatforms(c.pod)) {
			return conflict(platform.Linux, noConceivableHost(c, images, hosts))
		}
	}

	p, why := &placement{}, reason.OnLinux{Pinned: c.settings.PinLinux}
	if why.Pinned {
		p.nodeSelector = map[string]string{corev1.LabelOSStable: string(platform.Linux)}
		p.tolerations = c.cluster.linuxTolerations
		if slices.ContainsFunc(c.candidates, func(g Group) bool { return g.OS == platform.Linux && !fits(g) }) {
			p.requireArch(archs)
			why.Archs = archs
		}
	}
	return choice{outcome: v1alpha1.Linux, reason: why, os: platform.Linux, placement: p}
}
