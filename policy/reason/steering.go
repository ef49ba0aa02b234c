package reason

import (
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// BuildsNotAllowed is for a pod that the policy's builds.allow leaves no node.
type BuildsNotAllowed struct {
	notSelected
	Images  Images
	Allowed []platform.Build
	// Rule is the one that sets them, if one does.
	Rule string
	// Unmet is what keeps the pod off the allowed nodes that could run it, if there are any.
	Unmet *podspec.Constraint
}

// TakenOver is what winfit removed from a pod. The annotation winfit.io/injected holds it, so fields may be added but not changed.
type TakenOver struct {
	Class        string            `json:"class,omitempty"`
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Affinity holds the label keys whose requirements went.
	Affinity []string `json:"affinity,omitempty"`
}

// IsZero reports whether nothing was removed.
func (t TakenOver) IsZero() bool { return t.Class == "" && len(t.NodeSelector)+len(t.Affinity) == 0 }

// TakesOver notes what winfit removed from a pod.
type TakesOver struct {
	placed
	Taken TakenOver
}
