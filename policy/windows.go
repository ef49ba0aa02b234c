package policy

import (
	"cmp"
	"slices"

	"github.com/winfit/winfit/internal/podspec"
	"github.com/winfit/winfit/internal/reason"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// windowsPod is a case that goes to Windows, with the images that are known.
type windowsPod struct {
	*Case
	images containers
}

func newWindowsPod(c *Case, images containers) windowsPod { return windowsPod{Case: c, images: images} }

// fit is a group that runs all of a pod's images.
type fit struct {
	*Group
	open bool
	// class is nil under process isolation.
	class *classCandidate
}

func (w windowsPod) place(answers Answers) choice {
	fits := w.bestFits(w.candidates)
	if len(fits) == 0 {
		return w.unplaced()
	}
	chosen := choice{outcome: v1alpha1.Placed, os: platform.Windows}
	why := reason.OnWindows{Hosts: []platform.Platform{fits[0].Platform}, Closed: !fits[0].open}
	if class := fits[0].class; class != nil {
		chosen.placement, chosen.warnings = w.hyperVPlacement(class, fits[0].Arch, answers)
		why.VM = class.ImageBuilds[0]
	} else {
		chosen.placement = w.processPlacement(fits)
		for _, f := range fits[1:] {
			why.Hosts = append(why.Hosts, f.Platform)
		}
	}
	why.Class = chosen.placement.class
	chosen.reason = why
	w.finish(&chosen)
	return chosen
}

// finish adds what every Windows pod gets, whether or not a node fits.
func (w windowsPod) finish(chosen *choice) {
	wantsOS := w.settings.SetPodOS && !w.template && w.pod.Spec.OS == nil
	if wantsOS && chosen.placement != nil {
		chosen.placement.setOS = podspec.LinuxOnlyField(w.pod) == ""
	}
	buildless := w.images.where(func(c *Container) bool {
		return slices.ContainsFunc(c.Image.Entries, func(e platform.Entry) bool { return e.OS == platform.Windows && e.Build == 0 })
	})
	if len(buildless) > 0 && !w.intent.hostProcess {
		chosen.warnings = append(chosen.warnings, reason.NoBuildNamed{Containers: buildless.forReason()})
	}
}

// bestFits returns the fits of the first isolation that has an open one, else
// of the first that has any. So old images stay on old nodes while there are
// some, and move to Hyper-V as the last is drained. The best fit comes first.
func (w windowsPod) bestFits(groups []Group) []fit {
	isolation := w.isolation()
	var fallback []fit
	if isolation != v1alpha1.IsolationHyperV {
		if fallback = w.processFits(groups); hasOpen(fallback) {
			return fallback
		}
	}
	if isolation == v1alpha1.IsolationProcess || w.sharesHost() {
		return fallback
	}
	for _, asGuest := range []bool{false, true} {
		fits := w.hyperVFits(groups, asGuest)
		if hasOpen(fits) {
			return fits
		}
		if len(fallback) == 0 {
			fallback = fits
		}
	}
	return fallback
}

func hasOpen(sorted []fit) bool { return len(sorted) > 0 && sorted[0].open }

// compareFits orders open nodes first, then the newest host and the newest VM.
func compareFits(a, b fit) int {
	switch {
	case a.open && !b.open:
		return -1
	case b.open && !a.open:
		return 1
	default:
		return cmp.Or(cmp.Compare(b.Build, a.Build), cmp.Compare(b.vm(), a.vm()), cmp.Compare(a.Arch, b.Arch))
	}
}

// vm returns the build of the fit's VM, or zero under process isolation.
func (f fit) vm() platform.Build {
	if f.class == nil {
		return 0
	}
	return f.class.ImageBuilds[0]
}
