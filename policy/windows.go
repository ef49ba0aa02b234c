package policy

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// fit is a candidate that runs all of a pod's images.
type fit struct {
	*Group
	open bool
	// class is nil under process isolation.
	class *offer
}

func (c *Case) placeWindows(read []Container, answers Answers) verdict {
	fits := c.bestFits(read)
	if len(fits) == 0 {
		return c.unplaced(read)
	}
	v := verdict{outcome: v1alpha1.Placed, os: platform.Windows}
	if class := fits[0].class; class != nil {
		v.placement, v.warnings = c.hyperVPlacement(class, fits[0].Arch, answers)
	} else {
		v.placement = c.processPlacement(read, fits)
	}
	c.setOS(v.placement)
	v.message = placed(fits, v.placement)
	v.warnings = append(v.warnings, c.buildlessWarnings(read)...)
	return v
}

func (c *Case) setOS(p *placement) {
	p.setOS = c.settings.SetPodOS && !c.template && c.pod.Spec.OS == nil && !forbidsWindowsOS(c.pod)
}

// bestFits returns the fits of the first isolation that has an open one, else
// of the first that has any. So old images stay on old nodes while there are
// some, and move to Hyper-V as the last is drained. The best fit comes first.
func (c *Case) bestFits(read []Container) []fit {
	isolation := c.isolation()
	var fallback []fit
	if isolation != v1alpha1.IsolationHyperV {
		if fallback = c.processFits(read); len(fallback) > 0 && fallback[0].open {
			return fallback
		}
	}
	if isolation == v1alpha1.IsolationProcess || c.sharesHost() {
		return fallback
	}
	for _, asGuest := range []bool{false, true} {
		fits := c.hyperVFits(read, asGuest)
		if len(fits) > 0 && fits[0].open {
			return fits
		}
		if len(fallback) == 0 {
			fallback = fits
		}
	}
	return fallback
}

func (c *Case) processFits(read []Container) []fit {
	fits := make([]fit, 0, len(c.candidates))
	for i := range c.candidates {
		if g := &c.candidates[i]; g.OS == platform.Windows && c.runsInProcess(read, g.Arch, g.Build) {
			fits = append(fits, fit{Group: g, open: g.OpenTo(c.cluster.generic.tolerations, c.pod.Spec.Tolerations)})
		}
	}
	slices.SortStableFunc(fits, compareFits)
	return fits
}

func (c *Case) runsInProcess(read []Container, arch platform.Arch, host platform.Build) bool {
	return allRun(read, platform.Windows, arch, c.cluster.config.compatibility.Runs(host))
}

// compareFits orders open nodes first, then the newest host and the newest VM.
func compareFits(a, b fit) int {
	switch {
	case a.open != b.open && a.open:
		return -1
	case a.open != b.open:
		return 1
	case a.Build != b.Build || a.class == nil:
		return cmp.Or(cmp.Compare(b.Build, a.Build), cmp.Compare(a.Arch, b.Arch))
	default:
		return cmp.Or(cmp.Compare(b.class.ImageBuilds[0], a.class.ImageBuilds[0]), cmp.Compare(a.Arch, b.Arch))
	}
}

func (c *Case) processPlacement(read []Container, fits []fit) *placement {
	best := fits[0]
	oneHost := !slices.ContainsFunc(fits, func(f fit) bool { return f.Platform != best.Platform || f.Declared })
	needsBuild := !c.runsInProcess(read, best.Arch, 0)
	// A class of one build would shut out the build that replaces it, so it is
	// used only while that build can take the pod.
	if needsBuild && !c.template && (c.isTied() || oneHost && best.open) {
		if own := &c.cluster.offers[best.Host][0]; own.object != nil {
			return placementOf(own)
		}
	}
	return c.genericPlacement(read, c.fittingArchs(read, fits))
}

// fittingArchs returns the architectures of the fits. One affinity term cannot
// pair builds with architectures, so if that would let in a candidate that does
// not fit, only the best fit's is kept.
func (c *Case) fittingArchs(read []Container, fits []fit) []platform.Arch {
	var archs []platform.Arch
	for _, f := range fits {
		if !slices.Contains(archs, f.Arch) {
			archs = append(archs, f.Arch)
		}
	}
	if len(archs) > 1 && slices.ContainsFunc(c.candidates, func(g Group) bool {
		return g.OS == platform.Windows && slices.Contains(archs, g.Arch) &&
			c.runsOnAny(read, archs, g.Build) && !c.runsInProcess(read, g.Arch, g.Build)
	}) {
		return archs[:1]
	}
	return archs
}

func (c *Case) runsOnAny(read []Container, archs []platform.Arch, host platform.Build) bool {
	return slices.ContainsFunc(archs, func(arch platform.Arch) bool { return c.runsInProcess(read, arch, host) })
}

// genericPlacement admits every Windows node but those known not to fit. It
// never lists the builds that do fit: an autoscaler's template for an empty
// group has no build label, and would match no such list.
func (c *Case) genericPlacement(read []Container, archs []platform.Arch) *placement {
	p := placementOf(&c.cluster.generic)
	if c.template {
		p.class = ""
	}
	// Another architecture is welcome if it runs the images wherever these do.
	welcome := slices.DeleteFunc(archsOf(read, platform.Windows, c.candidates), func(arch platform.Arch) bool {
		lacks := func(build platform.Build) bool {
			return c.runsOnAny(read, archs, build) && !c.runsInProcess(read, arch, build)
		}
		return !slices.Contains(archs, arch) && (lacks(0) || slices.ContainsFunc(c.cluster.builds, lacks))
	})
	if slices.ContainsFunc(c.candidates, func(g Group) bool { return g.OS == platform.Windows && !slices.Contains(welcome, g.Arch) }) {
		p.requireArch(welcome)
	}
	if c.runsOnAny(read, archs, 0) {
		return p
	}
	var unfit []string
	for _, build := range c.cluster.builds {
		if !c.runsOnAny(read, archs, build) {
			unfit = append(unfit, build.Version())
		}
	}
	p.require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpNotIn, unfit)
	p.avoidUnlabelled(c.cluster.unlabelled)
	return p
}

// unplaced judges a Windows pod that no candidate fits.
func (c *Case) unplaced(read []Container) verdict {
	mustHyperV := c.needsHyperV(platform.Windows)
	if mustHyperV {
		if reason := c.hyperVImpossible(); reason != "" {
			return conflict(platform.Windows, reason)
		}
	}
	if c.isTied() {
		return conflict(platform.Windows, c.unfitOnTiedNode(read))
	}
	hosts := c.conceivableHosts(read)
	constraints := platformConstraints(c.pod)
	wanted := slices.IndexFunc(hosts, func(p platform.Platform) bool { return admits(constraints, p) })
	if wanted < 0 {
		return conflict(platform.Windows, c.impossible(read, len(hosts) > 0))
	}
	v := verdict{outcome: v1alpha1.Waiting, os: platform.Windows, warnings: c.buildlessWarnings(read)}
	if mustHyperV {
		v.message = c.waitingForHyperV(read, hosts[wanted])
		return v
	}
	v.message = c.waiting(read, hosts[wanted])
	v.placement = c.genericPlacement(read, []platform.Arch{hosts[wanted].Arch})
	c.setOS(v.placement)
	return v
}

// conceivableHosts returns the Windows hosts that could run the images, whether
// or not the cluster has one. Those of the images' own builds come first, newest first.
func (c *Case) conceivableHosts(read []Container) []platform.Platform {
	var builds []platform.Build
	for _, container := range read {
		builds = append(builds, container.Image.Builds()...)
	}
	slices.Sort(builds)
	builds = slices.Concat(c.cluster.builds, slices.Compact(builds))
	slices.Reverse(builds)

	var hosts []platform.Platform
	for _, arch := range archsOf(read, platform.Windows, c.candidates) {
		for _, build := range builds {
			if c.couldRunOn(read, arch, build) {
				hosts = append(hosts, platform.Platform{OS: platform.Windows, Arch: arch, Build: build})
			}
		}
	}
	return hosts
}

func (c *Case) couldRunOn(read []Container, arch platform.Arch, host platform.Build) bool {
	runsInVM := func(vm platform.Build) bool { return allRun(read, platform.Windows, arch, []platform.Build{vm}) }
	isolation := c.isolation()
	return isolation != v1alpha1.IsolationHyperV && c.runsInProcess(read, arch, host) ||
		isolation == v1alpha1.IsolationHyperV && runsInVM(host) ||
		isolation != v1alpha1.IsolationProcess && slices.ContainsFunc(c.cluster.config.guests, func(g guest) bool {
			return g.build < host && runsInVM(g.build)
		})
}
