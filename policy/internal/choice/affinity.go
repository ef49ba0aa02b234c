package choice

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// genericPlacement admits every Windows node but those known not to fit.
// usable are the groups that fit, and have no lasting taint against the pod.
func (w windowsPod) genericPlacement(archs []platform.Arch, usable []fleet.Group) *injection.Placement {
	p := placementOf(w.generic)
	p.Preferred = w.preference(archs)
	if w.forManifest {
		p.Class = ""
	}
	if w.shutsOut(p.NodeSelector, usable) {
		p.Class = ""
		p.NodeSelector = nil
		avoidOS(p, platform.Linux)
	}
	if w.isTied {
		return p
	}
	w.avoidArchs(p, w.unfitArchs(archs))
	if needsSomeBuild := !w.runsOnAny(archs, 0); needsSomeBuild {
		w.requireBuilds(p, archs)
		w.avoidUnfitPools(p)
	}
	if w.lostAffinity {
		w.hold(p, archs, usable)
	}
	return p
}

// unfitArchs returns those of the candidates that lack some build on which the fitting architectures run the images.
func (w windowsPod) unfitArchs(fitting []platform.Arch) (unfit []platform.Arch) {
	for _, g := range where(w.candidates, isWindows) {
		if slices.Contains(fitting, g.Arch) {
			continue
		}
		lacks := func(build platform.Build) bool { return w.runsOnAny(fitting, build) && !w.runsInProcess(g.Arch, build) }
		if lacks(0) || slices.ContainsFunc(w.fleet.Builds(), lacks) {
			unfit = append(unfit, g.Arch)
		}
	}
	slices.Sort(unfit)
	return slices.Compact(unfit)
}

// requireBuilds lists the builds that do not fit, since an autoscaler's template for an empty
// pool may have no build label. Only a list of those that do keeps a pod off an unlabelled node.
func (w windowsPod) requireBuilds(p *injection.Placement, archs []platform.Arch) {
	_, unfit := w.splitBuilds(w.fleet.Builds(), archs)
	if !w.couldUseUnlabelledNode(p) {
		if w.selectsAny(unfit, archs) {
			p.Require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpNotIn, versionsOf(unfit)...)
		}
		return
	}
	all := sets.New(slices.Concat(w.fleet.Builds(), w.images.Builds(), w.builds.Allow)...)
	fitting, _ := w.splitBuilds(sets.List(all), archs)
	if len(fitting) > 0 || len(w.builds.Allow) == 0 {
		p.Require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpIn, versionsOf(fitting)...)
		return
	}
	// No allowed build fits, and a list may not be empty. Together these match no node.
	p.Require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpIn, unfit[0].Version())
	p.Require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpNotIn, versionsOf(unfit)...)
}

func (w windowsPod) splitBuilds(builds []platform.Build, archs []platform.Arch) (fitting, unfit []platform.Build) {
	for _, build := range builds {
		if w.runsOnAny(archs, build) {
			fitting = append(fitting, build)
		} else {
			unfit = append(unfit, build)
		}
	}
	return fitting, unfit
}

func (w windowsPod) couldUseUnlabelledNode(p *injection.Placement) bool {
	return slices.ContainsFunc(w.candidates, func(g fleet.Group) bool {
		isUnlabelled := isWindows(g) && g.Build == 0
		return isUnlabelled && g.UntoleratedTaint(w.pod, p.Tolerations...) == nil
	})
}

// selectsAny reports whether the pod's own selector and affinity would let it onto one of some builds.
func (w windowsPod) selectsAny(builds []platform.Build, archs []platform.Arch) bool {
	selects := podspec.SelectedPlatforms(w.pod)
	for _, build := range builds {
		for _, arch := range archs {
			if selects(windowsHost(arch, build)) {
				return true
			}
		}
	}
	return false
}

func versionsOf(builds []platform.Build) []string {
	versions := make([]string, len(builds))
	for i, build := range builds {
		versions[i] = build.Version()
	}
	return versions
}

// avoidUnfitPools rules out each declared pool that the pod selects and that cannot run it.
func (w windowsPod) avoidUnfitPools(p *injection.Placement) {
	fits := func(host platform.Platform) bool { return w.runsInProcess(host.Arch, host.Build) }
	avoided := map[string][]string{}
	for _, g := range w.candidates {
		// Only Windows pools can be declared.
		if !g.Declared || fits(g.Platform) {
			continue
		}
		for pool := range g.Nodes() {
			if key, ok := w.fleet.LabelThatSetsApart(pool, w.pod, fits); ok {
				avoided[key] = append(avoided[key], pool.Labels[key])
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(avoided)) {
		p.Require(key, corev1.NodeSelectorOpNotIn, sets.List(sets.New(avoided[key]...))...)
	}
}
