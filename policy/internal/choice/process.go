package choice

import (
	"slices"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (w windowsPod) processFits(groups []fleet.Group) []fit {
	fits := make([]fit, 0, len(groups))
	for i := range groups {
		if g := &groups[i]; isWindows(*g) && w.runsInProcess(g.Arch, g.Build) {
			fits = append(fits, w.fitOf(g, nil))
		}
	}
	slices.SortStableFunc(fits, compareFits)
	return fits
}

// runsInProcess takes zero for a host of any build. A build that is not allowed counts as one that does not fit.
func (w windowsPod) runsInProcess(arch platform.Arch, build platform.Build) bool {
	host := compiled.Host{Platform: windowsHost(arch, build)}
	return w.builds.Allows(build) && w.fleet.Config().Runs(host, v1alpha1.IsolationProcess, w.images)
}

func (w windowsPod) runsOnAny(archs []platform.Arch, build platform.Build) bool {
	return slices.ContainsFunc(archs, func(arch platform.Arch) bool { return w.runsInProcess(arch, build) })
}

func windowsHost(arch platform.Arch, build platform.Build) platform.Platform {
	return platform.Platform{OS: platform.Windows, Arch: arch, Build: build}
}

func (w windowsPod) processPlacement(fits []fit) *injection.Placement {
	untainted := slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return !f.isUsable() })
	usable := w.preferEquipped(groupsOf(untainted))
	archs := w.fittingArchs(fits)
	var p *injection.Placement
	if class := w.classOfOneBuild(fits); class != nil && !w.shutsOut(class.NodeSelector, usable) {
		p = placementOf(class)
		p.Preferred = w.preference(archs)
	} else {
		p = w.genericPlacement(archs, usable)
	}
	// With no class a node uses its default handler, which is for process isolation.
	if slices.ContainsFunc(fits, func(f fit) bool { return nodespec.LacksHandler(f.Sample, w.generic.Handler) }) {
		p.Class = ""
	}
	return p
}

// preference returns the build that the pod goes to first under process isolation, or zero.
func (w windowsPod) preference(archs []platform.Arch) platform.Build {
	preferred := w.preferredBuild()
	if preferred == 0 {
		return 0
	}
	if len(w.buildless()) > 0 || !w.runsOnAny(archs, preferred) {
		return 0
	}
	return preferred
}

// classOfOneBuild returns nil if the generic class is the better choice. A class
// of one build shuts out every other, so an autoscaler could neither overflow to
// a newer pool nor replace the nodes. It is used only where no other build would do.
func (w windowsPod) classOfOneBuild(fits []fit) *fleet.Class {
	best := fits[0]
	if w.forManifest || w.runsInProcess(best.Arch, 0) {
		return nil
	}
	if !w.isTied && !isOneOpenKind(fits) {
		return nil
	}
	selects := podspec.SelectedPlatforms(w.pod)
	for _, build := range w.fleet.Builds() {
		if build == best.Build {
			continue
		}
		if w.runsInProcess(best.Arch, build) && selects(windowsHost(best.Arch, build)) {
			return nil
		}
	}
	if class := w.allowed(&w.fleet.ClassesOf(best.Host)[0]); class.Object != nil {
		return class
	}
	return nil
}

// isOneOpenKind reports whether all fits are nodes of one platform, of which some are open.
func isOneOpenKind(fits []fit) bool {
	isOther := func(f fit) bool { return f.Platform != fits[0].Platform || f.Declared }
	return hasOpen(fits) && !slices.ContainsFunc(fits, isOther)
}

// fittingArchs returns the architectures of the fits. One affinity term cannot
// pair builds with architectures, so if that would let in a candidate that does
// not fit, only the best fit's is kept.
func (w windowsPod) fittingArchs(fits []fit) (archs []platform.Arch) {
	for _, f := range fits {
		if !slices.Contains(archs, f.Arch) {
			archs = append(archs, f.Arch)
		}
	}
	if len(archs) == 1 {
		return archs
	}
	for _, g := range where(w.candidates, isWindows) {
		passesAffinity := slices.Contains(archs, g.Arch) && w.runsOnAny(archs, g.Build)
		if passesAffinity && !w.runsInProcess(g.Arch, g.Build) {
			return archs[:1]
		}
	}
	return archs
}
