package policy

import (
	"slices"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// unplaced decides for a Windows pod that no candidate fits.
func (w windowsPod) unplaced() choice {
	needsHyperV := w.needsHyperV(platform.Windows)
	if needsHyperV {
		if why := w.hyperVImpossible(); why != nil {
			return conflict(platform.Windows, why)
		}
	}
	if w.isTied() {
		if why := w.hyperVClassAtFault(); needsHyperV && why != nil {
			return conflict(platform.Windows, why)
		}
		return conflict(platform.Windows, unfitOnTiedNode(w.Case, w.images))
	}
	// Another policy could place the pod, so builds.allow makes no Conflict.
	hosts := w.unsteered().conceivableHosts()
	selects := podspec.SelectedPlatforms(w.pod)
	selected := slices.IndexFunc(hosts, selects)
	if selected < 0 {
		return conflict(platform.Windows, noConceivableHost(w.Case, w.images, hosts))
	}
	allowed := slices.IndexFunc(hosts, func(host platform.Platform) bool { return w.builds.allows(host.Build) && selects(host) })
	wanted := hosts[max(selected, allowed)]
	chosen := choice{outcome: v1alpha1.Waiting, reason: w.whyWaiting(wanted, needsHyperV), os: platform.Windows}
	if archs := []platform.Arch{wanted.Arch}; !needsHyperV {
		chosen.placement = w.genericPlacement(archs, nil)
		chosen.placement.preferred = w.preference(archs)
		if w.lostAffinity {
			w.hold(chosen.placement, archs, nil)
		}
	}
	w.finish(&chosen)
	return chosen
}

func (w windowsPod) whyWaiting(wanted platform.Platform, needsHyperV bool) Reason {
	if why := w.allowAtFault(wanted); why != nil {
		return why
	}
	if why := w.selectorAtFault(); why != nil {
		return why
	}
	if !needsHyperV {
		return reason.NewNoNodeRuns(w.blame(w.images), wanted, w.cluster.inventory, w.cluster.config.compatibility)
	}
	if w.cluster.config.spec.HyperV == nil {
		return reason.NoHyperVSection{}
	}
	if why := w.hyperVClassAtFault(); why != nil {
		return why
	}
	why := reason.NoHyperVNode{Images: w.blame(w.images), Wanted: wanted, Cluster: w.cluster.inventory}
	for _, set := range w.cluster.nodeSets {
		if set.host.HyperV {
			why.Hosts = append(why.Hosts, set.host.Platform)
		}
	}
	return why
}

// hyperVClassAtFault says why the pod cannot have a class that would run it, if there is one.
func (w windowsPod) hyperVClassAtFault() Reason {
	for _, g := range w.candidates {
		for _, class := range w.cluster.classCandidates[g.Host] {
			switch {
			case !w.runsInVM(&class.Class, g.Arch):
			case class.object == nil:
				return reason.ClassUnusable{Name: class.Name}
			case LacksHandler(g.Sample, class.Handler):
				return reason.NoNodeHasHandler{HandlerMissing: reason.HandlerMissing{Class: class.Name, Handler: class.Handler}}
			case w.allowed(&class).object == nil:
				return reason.ClassNotAllowed{Name: class.Name}
			}
		}
	}
	return nil
}

// selectorAtFault names what keeps the pod off the nodes that would run it, if there are any.
func (w windowsPod) selectorAtFault() Reason {
	unmet := closestUnmet(w.pod, groupsOf(w.bestFits(w.cluster.Groups(w.pod))))
	if unmet == nil {
		return nil
	}
	return reason.SelectsUnfit{Images: w.blame(w.images), Constraint: *unmet}
}

// conceivableHosts returns the Windows hosts that could run the images, whether
// or not the cluster has one. Those of the images' own builds come first, newest first.
func (w windowsPod) conceivableHosts() []platform.Platform {
	builds := slices.Concat(w.cluster.builds, w.images.builds())
	slices.Reverse(builds)

	var hosts []platform.Platform
	for _, arch := range w.images.archsToTry(platform.Windows, w.candidates) {
		for _, build := range builds {
			if w.couldRunOn(arch, build) {
				hosts = append(hosts, platform.Platform{OS: platform.Windows, Arch: arch, Build: build})
			}
		}
	}
	return hosts
}

func (w windowsPod) couldRunOn(arch platform.Arch, host platform.Build) bool {
	runsInVM := func(vm platform.Build) bool { return w.images.allRun(platform.Windows, arch, []platform.Build{vm}) }
	runsInGuest := slices.ContainsFunc(w.cluster.config.guests, func(g guest) bool { return g.build < host && runsInVM(g.build) })
	switch w.isolation() {
	case v1alpha1.IsolationProcess:
		return w.runsInProcess(arch, host)
	case v1alpha1.IsolationHyperV:
		return runsInVM(host) || runsInGuest
	default:
		return w.runsInProcess(arch, host) || runsInGuest
	}
}

// noConceivableHost is for a pod that selects none of the hosts that could run it, if any could.
func noConceivableHost(c *Case, images containers, hosts []platform.Platform) Reason {
	if len(hosts) > 0 {
		return reason.HostsNotSelected{Images: c.blame(images), Cluster: c.cluster.inventory}
	}
	return reason.NoCommonHost{Images: c.blame(images), Cluster: c.cluster.inventory}
}

func unfitOnTiedNode(c *Case, images containers) Reason {
	host := c.candidates[0].Host
	why := reason.TiedNodeUnfit{Node: c.intent.tiedTo, Host: host.Platform, NeedsHyperV: c.needsHyperV(host.OS)}
	runs := c.cluster.config.compatibility.Runs(host.Build)
	if why.NeedsHyperV {
		runs = []platform.Build{host.Build}
	}
	if atFault := images.notRunning(host.Platform, runs); len(atFault) > 0 {
		images = atFault
	}
	why.Images = c.blame(images)
	return why
}
