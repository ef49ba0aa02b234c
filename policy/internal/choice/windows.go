package choice

import (
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// windowsPod is a pod that goes to Windows.
type windowsPod struct {
	*subject
	// isolation is the pod's setting, which may be Auto. size names the VM that it asks for.
	isolation  v1alpha1.Isolation
	size       string
	sharesHost bool
	builds     compiled.Builds
	setPodOS   bool
	// answers give the digests of a guest's entries.
	answers     podimages.Answers
	whitelist   podspec.Whitelist
	forManifest bool
	// generic is the class for every Windows node, as the pod's namespace allows it.
	generic *fleet.Class
}

func newWindowsPod(in *Input, s *subject) windowsPod {
	w := windowsPod{
		subject:     s,
		isolation:   in.Intent.IsolationUnder(in.Settings.Isolation),
		size:        in.Intent.Size,
		sharesHost:  in.Intent.SharesHost,
		builds:      in.Settings.Builds,
		setPodOS:    in.Settings.SetPodOS,
		answers:     in.Answers,
		whitelist:   in.Whitelist,
		forManifest: in.ForManifest,
	}
	w.generic = w.allowed(s.fleet.GenericClass())
	return w
}

// allowed returns a class less the tolerations for which the API server would
// refuse the pod in its namespace. If the object carries one, it cannot be injected.
func (w windowsPod) allowed(class *fleet.Class) *fleet.Class {
	if w.whitelist.AllowsAll(class.Tolerations) {
		return class
	}
	allowed := *class
	allowed.Tolerations = w.whitelist.Filter(class.Tolerations)
	if class.Object != nil && !w.whitelist.AllowsAll(class.Object.Scheduling.Tolerations) {
		allowed.Object = nil
	}
	return &allowed
}

// placementOf repeats the class's fields on the pod. The API server's own
// RuntimeClass plugin then changes nothing, so it does not call webhooks again,
// and later webhooks see the OS in the pod's nodeSelector.
func placementOf(class *fleet.Class) *injection.Placement {
	p := &injection.Placement{Isolation: class.Isolation, NodeSelector: class.NodeSelector, Tolerations: class.Tolerations}
	if class.Object == nil {
		return p
	}
	p.Class = class.Name
	if class.Object.Overhead != nil {
		p.Overhead = class.Object.Overhead.PodFixed
	}
	return p
}

func (w windowsPod) place() Choice {
	if podspec.HasPodLevelResources(w.pod) {
		return conflict(platform.Windows, reason.PodLevelResources{})
	}
	fits := w.bestFits(w.candidates)
	if len(fits) == 0 {
		return w.unplaced()
	}
	best := fits[0]
	chosen := Choice{Outcome: v1alpha1.Placed, OS: platform.Windows}
	why := reason.OnWindows{Hosts: []platform.Platform{best.Platform}, VM: best.vm(), Closed: !best.open, Unread: w.declared.BySelector}
	if best.class != nil {
		chosen.Placement, chosen.Warnings = w.hyperVPlacement(best)
	} else {
		chosen.Placement = w.processPlacement(fits)
		for _, f := range fits[1:] {
			why.Hosts = append(why.Hosts, f.Platform)
		}
	}
	if best.taint != nil && !w.isTied {
		chosen.Obstacle = reason.KeptOff{Obstacle: reason.Tainted{Taint: *best.taint}}
	}
	why.Class = chosen.Placement.Class
	why.Preferred = chosen.Placement.Preferred
	chosen.Reason = why
	w.finish(&chosen)
	return chosen
}

// finish adds what every Windows pod gets, whether or not a node fits.
func (w windowsPod) finish(chosen *Choice) {
	wantsOS := w.setPodOS && w.pod.Spec.OS == nil
	if wantsOS && chosen.Placement != nil {
		if forbidden := podspec.LinuxOnlyField(w.pod); forbidden != "" {
			chosen.Warnings = append(chosen.Warnings, reason.PodOSNotSet{Field: forbidden})
		} else {
			chosen.Placement.SetOS = true
		}
	}
	if flaw, found := podspec.InvalidOnWindows(w.pod); found {
		chosen.Warnings = append(chosen.Warnings, reason.Flawed{Flaw: flaw})
	}
	if buildless := w.buildless(); len(buildless) > 0 {
		chosen.Warnings = append(chosen.Warnings, reason.NoBuildNamed{Containers: buildless})
	}
}

// buildless returns the containers that need some build, and whose images do not say which.
func (w windowsPod) buildless() podimages.Containers {
	if podspec.IsHostProcess(w.pod) {
		return nil
	}
	return w.images.NamingNoBuild()
}

// preferredBuild returns zero if some image is not known, since a preference could draw the pod to where it fails.
func (w windowsPod) preferredBuild() platform.Build {
	if len(w.unresolved) > 0 {
		return 0
	}
	return w.builds.Prefer
}
