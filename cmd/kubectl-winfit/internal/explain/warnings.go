package explain

import (
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/reason"
)

// closerLook returns the warnings that take the manifest itself, or more requests than the webhook makes.
func closerLook(evaluator verdict.Evaluator, w *manifest.Workload) (warnings []reason.Reason) {
	for _, path := range w.UnknownFields() {
		warnings = append(warnings, reason.UnknownField{Path: path})
	}
	os := evaluator.OSOf(w.Pod).Name
	if w.RefusesPlacement() && os == platform.Windows {
		warnings = append(warnings, reason.WindowsUnderKnative{})
	}
	images, _ := evaluator.Images(w.Pod)
	if old := images.Where(func(c podimages.Container) bool { return c.Whole.IsSchema1 }); len(old) > 0 {
		warnings = append(warnings, reason.OldManifests{Containers: old})
	}
	withEntry := func(test func(platform.Entry) bool) podimages.Containers {
		return images.Where(func(c podimages.Container) bool { return slices.ContainsFunc(c.Image.Entries, test) })
	}
	if unconfirmed := withEntry(func(e platform.Entry) bool { return e.IsUnconfirmed }); len(unconfirmed) > 0 {
		warnings = append(warnings, reason.EntriesUnconfirmed{Containers: unconfirmed})
	}
	foreign := withEntry(func(e platform.Entry) bool { return e.HasForeignLayers })
	if len(foreign) > 0 && os != platform.Linux {
		warnings = append(warnings, reason.ForeignLayers{Containers: foreign})
	}
	return warnings
}
