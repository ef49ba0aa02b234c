package choice

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// A webhook that has replaced winfit's affinity may do so once more, after winfit's
// last call. A nodeSelector survives that, but it can name only one build or architecture.

// noBuild is a value of the build label that no node has.
const noBuild = "none"

// holdTo repeats in the nodeSelector what the affinity says of a host's labels.
func holdTo(p *injection.Placement, host platform.Platform) {
	values := map[string]string{corev1.LabelWindowsBuild: noBuild, corev1.LabelArchStable: string(host.Arch)}
	if host.Build != 0 {
		values[corev1.LabelWindowsBuild] = host.Build.Version()
	}
	for _, r := range p.Affinity {
		if value, ok := values[r.Key]; ok {
			p.Held = labels.Merge(p.Held, labels.Set{r.Key: value})
			p.NodeSelector = labels.Merge(p.NodeSelector, p.Held)
		}
	}
}

// hold takes the fitting architectures, and the groups that fit and have no lasting taint against the pod.
func (w windowsPod) hold(p *injection.Placement, archs []platform.Arch, usable []fleet.Group) {
	usable = where(usable, func(g fleet.Group) bool { return slices.Contains(archs, g.Arch) })
	if len(usable) > 0 {
		holdTo(p, w.bestHost(usable, p))
		return
	}
	selects := podspec.SelectedPlatforms(w.pod)
	builds := sets.List(sets.New(slices.Concat(w.fleet.Builds(), w.images.Builds())...))
	if p.Preferred != 0 {
		builds = append(builds, p.Preferred)
	}
	// The preferred build is tried first, and then the newest.
	for _, build := range slices.Backward(builds) {
		if host := windowsHost(archs[0], build); w.runsInProcess(host.Arch, build) && selects(host) {
			holdTo(p, host)
			return
		}
	}
	// builds.allow leaves the pod no build, so it waits.
	holdTo(p, windowsHost(archs[0], 0))
}

func (l linuxPod) hold(p *injection.Placement, usable []fleet.Group) {
	if len(usable) > 0 {
		holdTo(p, l.bestHost(usable, p))
	} else if wanted, impossible := l.fleet.WantedHost(l.need()); impossible == nil {
		holdTo(p, wanted)
	}
}

// bestHost returns the preferred build if it is as open as any, else the one with the most open nodes, else the newest.
func (s *subject) bestHost(usable []fleet.Group, p *injection.Placement) platform.Platform {
	openNodes := map[platform.Platform]int{}
	open := where(usable, func(g fleet.Group) bool { return fleet.IsOpen(g.Sample, s.pod, p.Tolerations...) })
	for _, g := range open {
		openNodes[g.Platform] += len(g.Names())
	}
	if len(open) > 0 {
		usable = open
	}
	if preferred := where(usable, func(g fleet.Group) bool { return g.Build == p.Preferred }); p.Preferred != 0 && len(preferred) > 0 {
		usable = preferred
	}
	best := slices.MaxFunc(usable, func(a, b fleet.Group) int {
		return cmp.Or(cmp.Compare(openNodes[a.Platform], openNodes[b.Platform]), cmp.Compare(a.Build, b.Build), cmp.Compare(b.Arch, a.Arch))
	})
	return best.Platform
}
