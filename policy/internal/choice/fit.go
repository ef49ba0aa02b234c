package choice

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// fit is a group of Windows nodes that runs all of a pod's images.
type fit struct {
	*fleet.Group
	// open is set if they take the pod now, and taint is a lasting one that keeps it off.
	open  bool
	taint *corev1.Taint
	// class is nil under process isolation.
	class *fleet.Class
}

func (w windowsPod) fitOf(g *fleet.Group, class *fleet.Class) fit {
	tolerations := cmp.Or(class, w.generic).Tolerations
	f := fit{Group: g, class: class, taint: g.UntoleratedTaint(w.pod, tolerations...)}
	f.open = f.taint == nil && fleet.IsOpen(g.Sample, w.pod, tolerations...)
	return f
}

func groupsOf(fits []fit) []fleet.Group {
	groups := make([]fleet.Group, len(fits))
	for i, f := range fits {
		groups[i] = *f.Group
	}
	return groups
}

// bestFits returns the fits of the first isolation that has an open one, else
// of the first that has any. So old images stay on old nodes while there are
// some, and move to Hyper-V as the last is drained. The best fit comes first.
func (w windowsPod) bestFits(groups []fleet.Group) []fit {
	var fallback []fit
	if w.isolation != v1alpha1.IsolationHyperV {
		fallback = w.processFits(groups)
	}
	mayUseVM := w.isolation != v1alpha1.IsolationProcess && !w.sharesHost
	if hasOpen(fallback) || !mayUseVM {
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
	return slices.ContainsFunc(w.bestFits(w.candidates), fit.isUsable)
}

// UsableGroups returns the Windows nodes and declared pools that could start a pod, under any isolation that it may have, once they are open.
func UsableGroups(in Input) []fleet.Group {
	s := in.subject()
	os := chooseOS(&in, s)
	isConflict := in.Intent.Conflict != nil || os.Clash != nil
	if isConflict || os.Name != platform.Windows {
		return nil
	}
	if podspec.HasPodLevelResources(in.Pod) {
		return nil
	}
	w := newWindowsPod(&in, s)
	return where(w.candidates, func(g fleet.Group) bool {
		return slices.ContainsFunc(w.bestFits([]fleet.Group{g}), fit.isUsable)
	})
}

func (f fit) isUsable() bool { return f.taint == nil }

func hasOpen(sorted []fit) bool { return len(sorted) > 0 && sorted[0].open }

// compareFits orders open nodes first and tainted ones last, then by the newest host and the newest VM. Nodes that exist come before a declared pool.
func compareFits(a, b fit) int {
	return cmp.Or(
		cmp.Compare(a.wait(), b.wait()),
		cmp.Compare(b.Build, a.Build),
		cmp.Compare(b.vm(), a.vm()),
		cmp.Compare(a.distance(), b.distance()),
		cmp.Compare(a.Arch, b.Arch),
	)
}

func (f fit) distance() int {
	if f.Declared {
		return 1
	}
	return 0
}

// wait ranks how soon the nodes take the pod: now, later or never.
func (f fit) wait() int {
	switch {
	case f.open:
		return 0
	case f.isUsable():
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
