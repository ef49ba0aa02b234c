// Package verdict says whether a workload's pods will start. An outcome is what
// the webhook does, and a verdict is what then comes of it on the nodes. The
// plugin, the warnings of kubectl apply and repair only present a Result.
// Like the decision that it builds on, it does no I/O.
//
//	verdict.go    a Result, and how its groups add up to a verdict
//	evaluate.go   a template or a stored pod, through admission and onto the nodes
//	group.go      one pod against one group of nodes
//	reasons.go    which of the groups' reasons a person needs, and the fix
//	findings.go   the same reason on several groups, as one
//	volumes.go    bound volumes, and a StatefulSet's replicas
//	daemonset.go  a DaemonSet, node by node
//	pin.go        a template that carries its own placement
//	held.go       the image that a stored pod's node already has
//	stranded.go   stored pods that will never start where they are
package verdict

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Verdict is whether pods will start.
type Verdict string

// The verdicts.
const (
	// Starts means that an open node or a declared pool takes the pod, and every node that it may use can start it.
	Starts Verdict = "Starts"
	// Unknown means that nothing is known against it, but an image or a node's build could not be read.
	Unknown Verdict = "Unknown"
	// MayNotStart means that some nodes that it may use can start it, and some cannot.
	MayNotStart Verdict = "MayNotStart"
	// WontStart means that it is denied, or that no open node or declared pool that it may use can start it.
	WontStart Verdict = "WontStart"
)

func (v Verdict) rank() int {
	return slices.Index([]Verdict{Starts, Unknown, MayNotStart, WontStart}, v)
}

// IsBad reports whether something is known against the pods.
func (v Verdict) IsBad() bool { return v == MayNotStart || v == WontStart }

// Result is all that winfit concludes about a workload or a stored pod.
type Result struct {
	// Decision is what the webhook does: for a DaemonSet, on the node where it fares worst. A stored pod has none.
	Decision policy.Decision
	// Sent is the pod that the decision was made for, and Pod the one that the verdict is about.
	Sent, Pod *corev1.Pod
	// Denial is the admission policies' message, or "" if they admit the pod.
	Denial string

	Verdict Verdict
	// Reasons are empty for Starts. The most important comes first.
	Reasons []reason.Reason
	// Curable is set for a WontStart that time or an autoscaler may cure.
	Curable bool
	// UnreadOnWindows is set if the pods may use Windows nodes, and have an image that neither a registry, the policy nor an annotation describes.
	UnreadOnWindows bool
	// Groups hold every node and declared pool.
	Groups []Group
}

// Where returns the groups that pass a test, such as Group.MayUse.
func (r *Result) Where(test func(Group) bool) (found []Group) {
	for _, g := range r.Groups {
		if test(g) {
			found = append(found, g)
		}
	}
	return found
}

// FurtherReasons returns the reasons that the decision's own message and warnings do not give.
func (r *Result) FurtherReasons() []reason.Reason {
	return slices.DeleteFunc(slices.Clone(r.Reasons), func(why reason.Reason) bool {
		switch why.(type) {
		case reason.Denied:
			return r.Denial != ""
		case reason.Unreadable:
			return r.Decision.Outcome == v1alpha1.Unresolved
		default:
			return reflect.DeepEqual(why, r.Decision.Reason)
		}
	})
}

// Warnings returns the decision's, less one that the reasons put better.
func (r *Result) Warnings() []string {
	if r.Decision.Obstacle == nil || !r.Verdict.IsBad() {
		return r.Decision.Warnings
	}
	obstacle := message.Of(r.Decision.Obstacle)
	return slices.DeleteFunc(slices.Clone(r.Decision.Warnings), func(warning string) bool { return warning == obstacle })
}

// NodeNames returns the existing nodes of some groups, in order.
func NodeNames(groups []Group) []string {
	names := []string{}
	for _, g := range groups {
		names = append(names, g.Names()...)
	}
	slices.Sort(names)
	return names
}

// verdictOf adds up what a pod meets on each group.
func verdictOf(groups []Group) Verdict {
	switch {
	case !slices.ContainsFunc(groups, func(g Group) bool { return g.Fits() && !g.Closed }):
		return WontStart
	case slices.ContainsFunc(groups, Group.Fails):
		return MayNotStart
	case slices.ContainsFunc(groups, func(g Group) bool { return g.Fits() && g.Doubt != nil }):
		return Unknown
	default:
		return Starts
	}
}
