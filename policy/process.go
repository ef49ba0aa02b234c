package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
)

func (w windowsPod) processFits(groups []Group) []fit {
	fits := make([]fit, 0, len(groups))
	for i := range groups {
		if g := &groups[i]; g.OS == platform.Windows && w.runsInProcess(g.Arch, g.Build) {
			fits = append(fits, fit{Group: g, open: g.OpenTo(w.cluster.generic.tolerations, w.pod.Spec.Tolerations)})
		}
	}
	slices.SortStableFunc(fits, compareFits)
	return fits
}

// runsInProcess takes zero for a host of any build.
func (w windowsPod) runsInProcess(arch platform.Arch, host platform.Build) bool {
	return w.images.allRun(platform.Windows, arch, w.cluster.config.compatibility.Runs(host))
}

func (w windowsPod) runsOnAny(archs []platform.Arch, host platform.Build) bool {
	return slices.ContainsFunc(archs, func(arch platform.Arch) bool { return w.runsInProcess(arch, host) })
}

func (w windowsPod) processPlacement(fits []fit) *placement {
	if own := w.classOfOneBuild(fits); own != nil {
		return placementOf(own)
	}
	return w.genericPlacement(w.fittingArchs(fits))
}

// classOfOneBuild returns nil if the generic class is the better choice. A class
// of one build would shut out the build that replaces it, so it is used only
// while that build can take the pod.
func (w windowsPod) classOfOneBuild(fits []fit) *classCandidate {
	best := fits[0]
	if w.template || w.runsInProcess(best.Arch, 0) {
		return nil
	}
	severalHosts := slices.ContainsFunc(fits, func(f fit) bool { return f.Platform != best.Platform || f.Declared })
	if !w.isTied() && (severalHosts || !best.open) {
		return nil
	}
	if own := &w.cluster.classCandidates[best.Host][0]; own.object != nil {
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

// genericPlacement admits every Windows node but those known not to fit. It
// never lists the builds that do fit: an autoscaler's template for an empty
// group has no build label, and would match no such list.
func (w windowsPod) genericPlacement(archs []platform.Arch) *placement {
	p := placementOf(&w.cluster.generic)
	if w.template {
		p.class = ""
	}
	welcome := w.welcomeArchs(archs)
	if slices.ContainsFunc(w.candidates, func(g Group) bool { return g.OS == platform.Windows && !slices.Contains(welcome, g.Arch) }) {
		p.requireArch(welcome)
	}
	if w.runsOnAny(archs, 0) {
		return p
	}
	var unfit []string
	for _, build := range w.cluster.builds {
		if !w.runsOnAny(archs, build) {
			unfit = append(unfit, build.Version())
		}
	}
	p.require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpNotIn, unfit)
	p.avoidUnlabelled(w.cluster.unlabelled)
	return p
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
