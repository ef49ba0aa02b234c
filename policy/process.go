package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

func (w windowsPod) processFits(groups []Group) []fit {
	fits := make([]fit, 0, len(groups))
	for i := range groups {
		if g := &groups[i]; g.OS == platform.Windows && w.runsInProcess(g.Arch, g.Build) {
			fits = append(fits, w.fitOf(g, nil))
		}
	}
	slices.SortStableFunc(fits, compareFits)
	return fits
}

// runsInProcess takes zero for a host of any build. A build that is not allowed counts as one that does not fit.
func (w windowsPod) runsInProcess(arch platform.Arch, host platform.Build) bool {
	return w.builds.allows(host) && w.images.allRun(platform.Windows, arch, w.cluster.config.compatibility.Runs(host))
}

func (w windowsPod) runsOnAny(archs []platform.Arch, host platform.Build) bool {
	return slices.ContainsFunc(archs, func(arch platform.Arch) bool { return w.runsInProcess(arch, host) })
}

func (w windowsPod) processPlacement(fits []fit) *placement {
	usable := groupsOf(slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return f.taint != nil }))
	usable = preferEquipped(usable, w.pod)
	var p *placement
	class := w.classOfOneBuild(fits)
	archs := w.fittingArchs(fits)
	if class != nil && !shutsOut(class.NodeSelector, usable) {
		p = placementOf(class)
	} else {
		class = w.generic
		p = w.genericPlacement(archs, usable)
	}
	p.preferred = w.preference(archs)
	if w.lostAffinity {
		w.hold(p, archs, usable)
	}
	// With no class a node uses its default handler, which is for process isolation.
	if slices.ContainsFunc(fits, func(f fit) bool { return LacksHandler(f.Sample, class.Handler) }) {
		p.class = ""
	}
	return p
}

// classOfOneBuild returns nil if the generic class is the better choice. A class
// of one build shuts out every other, so an autoscaler could neither overflow to
// a newer pool nor replace the nodes. It is used only where no other build would do.
func (w windowsPod) classOfOneBuild(fits []fit) *classCandidate {
	best := fits[0]
	if w.template || w.runsInProcess(best.Arch, 0) {
		return nil
	}
	severalHosts := slices.ContainsFunc(fits, func(f fit) bool { return f.Platform != best.Platform || f.Declared })
	if !w.isTied() && (severalHosts || !best.open) {
		return nil
	}
	selects := podspec.SelectedPlatforms(w.pod)
	wouldAlsoDo := func(build platform.Build) bool {
		other := platform.Platform{OS: platform.Windows, Arch: best.Arch, Build: build}
		return build != best.Build && w.runsInProcess(other.Arch, build) && selects(other)
	}
	if slices.ContainsFunc(w.cluster.builds, wouldAlsoDo) {
		return nil
	}
	if own := w.allowed(&w.cluster.classCandidates[best.Host][0]); own.object != nil {
		return own
	}
	return nil
}

// fittingArchs returns the architectures of the fits. One affinity term cannot
// pair builds with architectures, so if that would let in a candidate that does
// not fit, only the best fit's is kept.
func (w windowsPod) fittingArchs(fits []fit) []platform.Arch {
	var archs []platform.Arch
	for _, f := range fits {
		if !slices.Contains(archs, f.Arch) {
			archs = append(archs, f.Arch)
		}
	}
	wouldSlipIn := func(g Group) bool {
		passesAffinity := g.OS == platform.Windows && slices.Contains(archs, g.Arch) && w.runsOnAny(archs, g.Build)
		return passesAffinity && !w.runsInProcess(g.Arch, g.Build)
	}
	if len(archs) > 1 && slices.ContainsFunc(w.candidates, wouldSlipIn) {
		return archs[:1]
	}
	return archs
}

// genericPlacement admits every Windows node but those known not to fit.
func (w windowsPod) genericPlacement(archs []platform.Arch, usable []Group) *placement {
	p := placementOf(w.generic)
	if w.template {
		p.class = ""
	}
	if shutsOut(p.nodeSelector, usable) {
		p.class = ""
		p.nodeSelector = nil
		p.affinity = append(p.affinity, notOn(platform.Linux)...)
	}
	if w.isTied() {
		return p
	}
	welcome := w.welcomeArchs(archs)
	var unwelcome []platform.Arch
	for _, g := range w.candidates {
		if g.OS == platform.Windows && !slices.Contains(welcome, g.Arch) {
			unwelcome = append(unwelcome, g.Arch)
		}
	}
	slices.Sort(unwelcome)
	p.avoidArchs(slices.Compact(unwelcome), w.candidates)
	if !w.runsOnAny(archs, 0) {
		w.requireBuilds(p, archs)
		w.avoidUnfitPools(p)
	}
	return p
}

// requireBuilds lists the builds that do not fit, since an autoscaler's template for an empty
// pool may have no build label. Only a list of those that do keeps a pod off an unlabelled node.
func (w windowsPod) requireBuilds(p *placement, archs []platform.Arch) {
	couldUseUnlabelled := slices.ContainsFunc(w.candidates, func(g Group) bool {
		return g.OS == platform.Windows && g.Build == 0 && g.repelsWith(w.pod, p.tolerations) == nil
	})
	fits := func(build platform.Build) bool { return w.runsOnAny(archs, build) }
	if couldUseUnlabelled {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.cluster.builds, w.images.builds(), w.builds.allow))))
		fitting := versionsWhere(all, fits)
		if len(fitting) > 0 || len(w.builds.allow) == 0 {
			p.require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpIn, fitting)
			return
		}
		// No allowed build fits, and a list may not be empty. With the one below, this matches no node.
		p.require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpIn, []string{w.cluster.builds[0].Version()})
	}
	if couldUseUnlabelled || w.selectsUnfitBuild(archs) {
		p.require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpNotIn, versionsWhere(w.cluster.builds, func(build platform.Build) bool { return !fits(build) }))
	}
}

func versionsWhere(builds []platform.Build, test func(platform.Build) bool) (versions []string) {
	for _, build := range builds {
		if test(build) {
			versions = append(versions, build.Version())
		}
	}
	return versions
}

// welcomeArchs adds to some architectures each other that runs the images on all the same builds.
func (w windowsPod) welcomeArchs(archs []platform.Arch) []platform.Arch {
	return slices.DeleteFunc(w.images.archsToTry(platform.Windows, w.candidates), func(arch platform.Arch) bool {
		if slices.Contains(archs, arch) {
			return false
		}
		lacks := func(build platform.Build) bool { return w.runsOnAny(archs, build) && !w.runsInProcess(arch, build) }
		return lacks(0) || slices.ContainsFunc(w.cluster.builds, lacks)
	})
}

func (w windowsPod) selectsUnfitBuild(archs []platform.Arch) bool {
	selects := podspec.SelectedPlatforms(w.pod)
	return slices.ContainsFunc(w.cluster.builds, func(build platform.Build) bool {
		isSelected := func(arch platform.Arch) bool {
			return selects(platform.Platform{OS: platform.Windows, Arch: arch, Build: build})
		}
		return !w.runsOnAny(archs, build) && slices.ContainsFunc(archs, isSelected)
	})
}
