// Package verdict says whether a workload's pods will start. An outcome is what
// the webhook does, and a verdict is what then comes of it on the nodes. The
// plugin, the warnings of kubectl apply and repair only present a Result.
// Like the decision that it builds on, it does no I/O.
//
//	verdict.go    a Result, and how its groups add up to a verdict
//	evaluate.go   a template, through admission and onto the nodes
//	admit.go      what the API server does to a new pod
//	subject.go    one pod against one group of nodes; group.go has the result
//	start.go      whether a node can start a pod
//	reasons.go    which of the groups' reasons a person needs; fix.go has the cure
//	findings.go   the same reason on several groups, as one
//	needs.go      a pod's OS, the images that it must rebuild, and the labels and the takeOver that it needs
//	volumes.go    bound volumes, and a StatefulSet's replicas
//	daemonset.go  a DaemonSet, node by node
//	pin.go        a template that carries its own placement
//	stored.go     a pod that a cluster holds; held.go has the image that its node holds
//	status.go     what the scheduler and kubelet say of such a pod
//	stranded.go   stored pods that will never start where they are
//	debug.go      a debug container on a running pod
package verdict

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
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
	// Pod is the one that the verdict is about.
	Pod *corev1.Pod
	// Denial is what winfit's admission policies say, or nil if they admit the pod.
	Denial reason.Reason

	Verdict Verdict
	// Reasons are empty for Starts. The most important comes first.
	Reasons []reason.Reason
	// Curable is set for a WontStart that time or an autoscaler may cure.
	Curable bool
	// UnreadOnWindows is set if the pods may use Windows nodes, and have an image
	// that neither a registry, the policy nor an annotation describes.
	UnreadOnWindows bool
	// NotRunning is set for a stored pod whose own status says that it does not run, whatever the verdict.
	NotRunning reason.Reason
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
			return r.Denial != nil
		case reason.Unreadable:
			return r.Decision.Outcome == v1alpha1.Unresolved
		default:
			return reflect.DeepEqual(why, r.Decision.Reason)
		}
	})
}

// Warnings returns the decision's, less those that the reasons put better.
func (r *Result) Warnings() []reason.Reason {
	if !r.Verdict.IsBad() {
		return r.Decision.Warnings
	}
	return slices.DeleteFunc(slices.Clone(r.Decision.Warnings), func(warning reason.Reason) bool {
		_, isFlaw := warning.(reason.Flawed)
		return isFlaw || reflect.DeepEqual(warning, r.Decision.Obstacle)
	})
}

// IsAdmittedWell reports whether admission has nothing against the pods, and no image that matters went unread.
func (r *Result) IsAdmittedWell() bool {
	if r.Decision.Outcome.NeedsAttention() {
		return false
	}
	return r.Denial == nil && !r.UnreadOnWindows
}

// Passes is the test of a CI gate. It lets by what time or an autoscaler may cure, since a gate must not fail on a passing state.
func (r *Result) Passes() bool {
	if !r.IsAdmittedWell() || r.NotRunning != nil {
		return false
	}
	return !r.Verdict.IsBad() || r.Curable
}

// Failures returns why the result does not pass, or nil if it does.
func (r *Result) Failures() []reason.Reason {
	switch {
	case r.Passes():
		return nil
	case r.Decision.Outcome.NeedsAttention():
		return append([]reason.Reason{r.Decision.Summary}, r.FurtherReasons()...)
	default:
		return r.Reasons
	}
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
	case !slices.ContainsFunc(groups, Group.TakesItNow):
		return WontStart
	case slices.ContainsFunc(groups, Group.Fails):
		return MayNotStart
	case slices.ContainsFunc(groups, Group.isInDoubt):
		return Unknown
	default:
		return Starts
	}
}
