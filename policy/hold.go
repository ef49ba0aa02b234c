package policy

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// A webhook that has replaced winfit's affinity may do so once more, after winfit's
// last call. A nodeSelector survives that, but it can name only one build or architecture.

// noBuild is a value of the build label that no node has.
const noBuild = "none"

// hasLostAffinity reports whether a pod lacks an affinity that an earlier call gave it, or was held for that reason.
func hasLostAffinity(pod *corev1.Pod, record injected) bool {
	return record.Held || len(podspec.Missing(pod, record.Affinity.MatchExpressions)) > 0
}

// IsHeld reports whether winfit has held a pod to one build or architecture, for the lack of its affinity.
func IsHeld(pod *corev1.Pod) bool { return recordOf(pod).Held }

// holdTo repeats in the nodeSelector what the affinity says of a host's labels.
func (p *placement) holdTo(host platform.Platform) {
	build := noBuild
	if host.Build != 0 {
		build = host.Build.Version()
	}
	values := map[string]string{corev1.LabelWindowsBuild: build, corev1.LabelArchStable: string(host.Arch)}
	for _, r := range p.affinity {
		if value, ok := values[r.Key]; ok {
			p.held = labels.Merge(p.held, labels.Set{r.Key: value})
		}
	}
	if p.held != nil {
		p.nodeSelector = labels.Merge(p.nodeSelector, p.held)
	}
}

// hold takes the fitting architectures, and the groups that fit and have no lasting taint against the pod.
func (w windowsPod) hold(p *placement, archs []platform.Arch, usable []Group) {
	usable = slices.DeleteFunc(slices.Clone(usable), func(g Group) bool { return !slices.Contains(archs, g.Arch) })
	if host, ok := bestHost(usable, p.preferred, p.tolerations, w.pod.Spec.Tolerations); ok {
		p.holdTo(host)
		return
	}
	selects := podspec.SelectedPlatforms(w.pod)
	builds := slices.Concat(w.cluster.builds, w.images.builds())
	slices.Sort(builds)
	// The preferred build is tried first, and then the newest.
	for _, build := range slices.Backward(append(builds, p.preferred)) {
		host := platform.Platform{OS: platform.Windows, Arch: archs[0], Build: build}
		if build != 0 && w.runsInProcess(host.Arch, build) && selects(host) {
			p.holdTo(host)
			return
		}
	}
	// builds.allow leaves the pod no build, so it waits.
	p.holdTo(platform.Platform{OS: platform.Windows, Arch: archs[0]})
}

func (l linuxPod) hold(p *placement, usable []Group, avoided []platform.Arch) {
	if host, ok := bestHost(usable, 0, p.tolerations, l.pod.Spec.Tolerations); ok {
		p.holdTo(host)
		return
	}
	for _, host := range l.hosts() {
		if !slices.Contains(avoided, host.Arch) {
			p.holdTo(host)
			return
		}
	}
}

// bestHost returns the preferred build if it is as open as any, else the one with the most open nodes, else the newest.
func bestHost(usable []Group, preferred platform.Build, tolerations ...[]corev1.Toleration) (best platform.Platform, ok bool) {
	if len(usable) == 0 {
		return platform.Platform{}, false
	}
	// A declared pool is open, and has no node.
	openNodes := map[platform.Platform]int{}
	for _, g := range usable {
		if g.OS != "" && g.OpenTo(tolerations...) {
			openNodes[g.Platform] += len(g.Names())
		}
	}
	hosts := slices.Collect(maps.Keys(openNodes))
	if len(hosts) == 0 {
		for _, g := range usable {
			hosts = append(hosts, g.Platform)
		}
	}
	others := func(host platform.Platform) bool { return host.Build != preferred }
	if ofPreferred := slices.DeleteFunc(slices.Clone(hosts), others); preferred != 0 && len(ofPreferred) > 0 {
		hosts = ofPreferred
	}
	return slices.MaxFunc(hosts, func(a, b platform.Platform) int {
		return cmp.Or(cmp.Compare(openNodes[a], openNodes[b]), cmp.Compare(a.Build, b.Build), cmp.Compare(b.Arch, a.Arch))
	}), true
}
