package policy

import (
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// isolationWarnings are about ways of asking for Hyper-V that do nothing.
func isolationWarnings(c *Case, isolation v1alpha1.Isolation) (warnings []Reason) {
	if c.mistypedRequirement != "" && isolation == v1alpha1.IsolationProcess {
		warnings = append(warnings, reason.MistypedRequirement{Value: c.mistypedRequirement})
	}
	if isHyperV(c.pod.Annotations[podspec.OldIsolationAnnotation]) && isolation != v1alpha1.IsolationHyperV {
		warnings = append(warnings, reason.OldIsolationAnnotation{Key: podspec.OldIsolationAnnotation})
	}
	return warnings
}

// indexWarnings are about indexes that hide from containerd an entry that could matter to the pod.
func indexWarnings(c *Case, images containers, chosen *choice) []Reason {
	if c.intent.hostProcess || chosen.placement != nil && len(chosen.placement.digests) > 0 {
		return nil
	}
	hiding := images.hiding(func(e platform.Entry) bool {
		return e.Unlisted || e.OS == platform.Windows && chosen.os != platform.Linux
	})
	if len(hiding) == 0 {
		return nil
	}
	return []Reason{reason.IndexHidesEntries{Containers: hiding.forReason()}}
}
