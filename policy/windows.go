package policy

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// windowsPod is a case that goes to Windows, with the images that are known.
type windowsPod struct {
	*Case
	images containers
	// someUnread is set if it has further images.
	someUnread bool
	builds     hostBuilds
	// generic is the class for every Windows node, as the pod's namespace allows it.
	generic *classCandidate
}

func newWindowsPod(c *Case, images containers) windowsPod {
	w := windowsPod{Case: c, images: images}
	w.generic = w.allowed(&c.cluster.generic)
	if c.settings.builds != nil {
		w.builds = *c.settings.builds
	}
	return w
}

// allowed returns a class less the tolerations for which the API server would
// refuse the pod in its namespace. If the object carries one, it cannot be injected.
func (w windowsPod) allowed(class *classCandidate) *classCandidate {
	if w.whitelist.AllowsAll(class.tolerations) {
		return class
	}
	allowed := *class
	allowed.tolerations = w.whitelist.Filter(class.tolerations)
	if class.object != nil && !w.whitelist.AllowsAll(class.object.Scheduling.Tolerations) {
		allowed.object = nil
	}
	return &allowed
}

// fit is a group that runs all of a pod's images.
type fit struct {
	*Group
	// open is set if they take the pod now, and taint is a lasting one that keeps it off.
	open  bool
	taint *corev1.Taint
	// class is nil under process isolation.
	class *classCandidate
}

func (w windowsPod) fitOf(g *Group, class *classCandidate) fit {
	tolerations := cmp.Or(class, w.generic).tolerations
	return fit{Group: g, class: class, open: g.OpenTo(tolerations, w.pod.Spec.Tolerations), taint: g.repelsWith(w.pod, tolerations)}
}

func groupsOf(fits []fit) []Group {
	groups := make([]Group, len(fits))
	for i, f := range fits {
		groups[i] = *f.Group
	}
	return groups
}

func (w windowsPod) place(answers Answers) choice {
	if podspec.HasPodLevelResources(w.pod) {
		return conflict(platform.Windows, reason.PodLevelResources{})
	}
	fits := w.bestFits(w.candidates)
	if len(fits) == 0 {
		return w.unplaced()
	}
	chosen := choice{outcome: v1alpha1.Placed, os: platform.Windows}
	why := reason.OnWindows{Hosts: []platform.Platform{fits[0].Platform}, Closed: !fits[0].open, Unread: w.intent.declared.BySelector}
	if class := fits[0].class; class != nil {
		chosen.placement, chosen.warnings = w.hyperVPlacement(class, fits[0].Arch, answers)
		why.VM = class.ImageBuilds[0]
	} else {
		chosen.placement = w.processPlacement(fits)
		for _, f := range fits[1:] {
			why.Hosts = append(why.Hosts, f.Platform)
		}
	}
	if taint := fits[0].taint; taint != nil && !w.isTied() {
		chosen.obstacle = reason.KeptOff{Obstacle: reason.Tainted{Taint: *taint}}
	}
	why.Class = chosen.placement.class
	why.Preferred = chosen.placement.preferred
	why.TakenOver = w.takenOver
	chosen.reason = why
	w.finish(&chosen)
	return chosen
}

// finish adds what every Windows pod gets, whether or not a node fits.
func (w windowsPod) finish(chosen *choice) {
	wantsOS := w.settings.SetPodOS && w.pod.Spec.OS == nil
	if wantsOS && chosen.placement != nil {
		field := podspec.LinuxOnlyField(w.pod)
		chosen.placement.setOS = field == ""
		if field != "" {
			chosen.warnings = append(chosen.warnings, reason.PodOSNotSet{Field: field})
		}
	}
	if buildless := w.buildless(); len(buildless) > 0 {
		chosen.warnings = append(chosen.warnings, reason.NoBuildNamed{Containers: buildless.forReason()})
	}
}

// buildless returns the containers that need some build, and whose images do not say which.
func (w windowsPod) buildless() containers {
	if w.intent.hostProcess {
		return nil
	}
	return w.images.namingNoBuild()
}

// bestFits returns the fits of the first isolation that has an open one, else
// of the first that has any. So old images stay on old nodes while there are
// some, and move to Hyper-V as the last is drained. The best fit comes first.
func (w windowsPod) bestFits(groups []Group) []fit {
	isolation := w.isolation()
	var fallback []fit
	if isolation != v1alpha1.IsolationHyperV {
		fallback = w.processFits(groups)
		if hasOpen(fallback) {
			return fallback
		}
	}
	if isolation == v1alpha1.IsolationProcess || w.sharesHost() {
		return fallback
	}
	if fits := w.preferredVMs(groups); fits != nil {
		return fits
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

// hasUsableFit reports whether a node or a declared pool runs the pod, and has no lasting taint against it.
func (w windowsPod) hasUsableFit() bool {
	return slices.ContainsFunc(w.bestFits(w.candidates), func(f fit) bool { return f.taint == nil })
}

func hasOpen(sorted []fit) bool { return len(sorted) > 0 && sorted[0].open }

// compareFits orders open nodes first and tainted ones last, then by the newest host and the newest VM.
func compareFits(a, b fit) int {
	return cmp.Or(cmp.Compare(a.wait(), b.wait()), cmp.Compare(b.Build, a.Build), cmp.Compare(b.vm(), a.vm()), cmp.Compare(a.Arch, b.Arch))
}

// wait ranks how soon the nodes take the pod: now, later or never.
func (f fit) wait() int {
	switch {
	case f.open:
		return 0
	case f.taint == nil:
		return 1
	default:
		return 2
	}
}

// vm returns the build of the fit's VM, or zero under process isolation.
func (f fit) vm() platform.Build {
	if f.class == nil {
		return 0
	}
	return f.class.ImageBuilds[0]
}
