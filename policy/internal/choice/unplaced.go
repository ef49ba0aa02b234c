package choice

import (
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (w windowsPod) needsHyperV() bool { return w.isolation == v1alpha1.IsolationHyperV }

func (w windowsPod) need() fleet.Need {
	return fleet.Need{
		Images: w.atFault(w.images), OS: platform.Windows, Isolation: w.isolation,
		Selects: podspec.SelectedPlatforms(w.pod), Builds: w.builds,
	}
}

// unplaced decides for a Windows pod that no candidate fits.
func (w windowsPod) unplaced() Choice {
	if why := w.whyNeverInVM(); why != nil {
		return conflict(platform.Windows, why)
	}
	if w.isTied {
		return w.unfitOnTiedNode(w.isolation)
	}
	wanted, impossible := w.fleet.WantedHost(w.need())
	if impossible != nil {
		return conflict(platform.Windows, impossible)
	}
	chosen := Choice{Outcome: v1alpha1.Waiting, Reason: w.whyWaiting(wanted), OS: platform.Windows}
	if !w.needsHyperV() {
		chosen.Placement = w.genericPlacement([]platform.Arch{wanted.Arch}, nil)
	}
	w.finish(&chosen)
	return chosen
}

// whyNeverInVM returns nil unless the pod must have Hyper-V, and no node that joins could give it that.
func (w windowsPod) whyNeverInVM() reason.Reason {
	if !w.needsHyperV() {
		return nil
	}
	if why := w.hyperVImpossible(); why != nil || !w.isTied {
		return why
	}
	return w.hyperVClassAtFault()
}

func (w windowsPod) whyWaiting(wanted platform.Platform) reason.Reason {
	// This is what keeps the pod off the nodes that would run it, if there are any.
	unmet := fleet.ClosestUnmet(w.pod, groupsOf(w.bestFits(w.fleet.Groups(w.pod))))
	switch {
	case w.waitsForBuildsAllow(wanted):
		return reason.BuildsNotAllowed{Images: w.atFault(w.images), Allowed: w.builds.Allow, Rule: w.builds.Rule, Unmet: unmet}
	case unmet != nil:
		return reason.SelectsUnfit{Images: w.atFault(w.images), Constraint: *unmet}
	case w.needsHyperV():
		return w.whyNoVM(wanted)
	default:
		return w.fleet.WhyNoNodeRuns(w.need())
	}
}

func (w windowsPod) waitsForBuildsAllow(wanted platform.Platform) bool {
	if !w.builds.Allows(wanted.Build) {
		return true
	}
	unsteered := w
	unsteered.builds = compiled.Builds{}
	return len(unsteered.bestFits(w.candidates)) > 0
}

func (w windowsPod) whyNoVM(wanted platform.Platform) reason.Reason {
	if w.fleet.Config().Spec().HyperV == nil {
		return reason.NoHyperVSection{}
	}
	if why := w.hyperVClassAtFault(); why != nil {
		return why
	}
	why := reason.NoHyperVNode{Images: w.atFault(w.images), Wanted: wanted, Cluster: w.fleet.Platforms()}
	for _, host := range w.fleet.Hosts(platform.Windows) {
		if host.HyperV {
			why.Hosts = append(why.Hosts, host.Platform)
		}
	}
	return why
}

// hyperVClassAtFault says why the pod cannot have a class that would run it, if there is one.
func (w windowsPod) hyperVClassAtFault() reason.Reason {
	for _, g := range w.candidates {
		for _, class := range w.fleet.ClassesOf(g.Host) {
			if !w.runsInVM(&class.Class, g.Arch) {
				continue
			}
			if why := w.whyUnusable(&class, &g); why != nil {
				return why
			}
		}
	}
	return nil
}
