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

// MigrationCase is the rule by which a migration treats a pod. Scripts read it, so cases may be added but not changed.
type MigrationCase string

// The cases, in the order in which they are tried.
const (
	// HeldBack is for a pod whose builds.allow leaves out the migration's build.
	HeldBack MigrationCase = "HeldBack"
	// MarkedToMove is for a pod that goes to that build by its mark.
	MarkedToMove MigrationCase = "Marked"
	// StaysBehind is for a pod that another build could start. It is kept off the new one.
	StaysBehind MigrationCase = "Stays"
	// NoOldNode is for a pod that goes to the new build because no other could start it.
	NoOldNode MigrationCase = "NoOldNode"
	// NoNodeAtAll is for a pod that no build is known to start, so that the migration leaves it as it is.
	NoNodeAtAll MigrationCase = "NoNode"
)

// Migration notes how the policy's migration treats a pod. It is zero if none applies.
type Migration struct {
	placed
	To   platform.Build
	Case MigrationCase
}

// Moves reports whether the pod may use only the migration's build.
func (m Migration) Moves() bool { return m.Case == MarkedToMove || m.Case == NoOldNode }

// RulesOut reports whether it is the migration that keeps the pod off a build.
func (m Migration) RulesOut(build platform.Build) bool {
	if m.Moves() {
		return build != m.To
	}
	return m.Case == StaysBehind && build == m.To
}

// MarkIgnored warns of a pod that is marked for a build on which it cannot start.
type MarkIgnored struct {
	warning
	To platform.Build
	// Unfit are the images that do not run there. If there are none, no node or pool of that build takes the pod.
	Unfit Images
}

// BadMark warns of a mark that names no build.
type BadMark struct {
	warning
	Value string
}

// FailedOnBuild is for a workload that has been tried on a build, and failed there.
type FailedOnBuild struct {
	Build    platform.Build
	Evidence string
}

// Code implements Reason.
func (FailedOnBuild) Code() Code { return CodeNotRunning }
