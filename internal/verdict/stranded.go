package verdict

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
)

// MayBeStranded needs no facts. It rules out pods that have ended or are being deleted, and those whose containers have all started.
func MayBeStranded(pod *corev1.Pod) bool {
	if !podspec.ShouldRun(pod) {
		return false
	}
	return pod.Spec.NodeName == "" || !podspec.AllHaveStarted(pod)
}

// TimeToOverdue returns how long a stored pod has yet to go until it is as old as the policy's repair.after.
func TimeToOverdue(config *policy.Config, created, now time.Time) time.Duration {
	// Timestamps are in whole seconds, so a shorter age cannot be told.
	after := max(config.Spec().Repair.After.Duration, time.Second)
	return created.Add(after).Sub(now)
}

// IsOverdue reports whether a stored pod has had its time to be scheduled and to start.
func (e Evaluator) IsOverdue(pod *corev1.Pod, now time.Time) bool {
	return TimeToOverdue(e.Cluster.Config(), pod.CreationTimestamp.Time, now) <= 0
}

// Stranded returns why a stored pod is stranded, or nil, whether or not winfit ever saw it. There are three kinds:
//
//   - reason.Fails: it is on a node that cannot start one of its containers.
//   - reason.NoNodeTakesIt: no open node takes it as it is stored, and its owner's next pod would start.
//   - reason.Narrowed: it has no node, and a fresh decision would allow it more open nodes.
//
// next is its owner's next pod. It matters only if HasNoOpenNode, and nil stands for the same pod, created again.
func (e Evaluator) Stranded(pod, next *corev1.Pod) reason.Reason {
	switch {
	case !MayBeStranded(pod):
		return nil
	case pod.Spec.NodeName != "":
		return e.failsOnItsNode(pod)
	case e.Cluster.IsTooComplex(pod):
		return nil
	case e.HasNoOpenNode(pod):
		return e.shutOut(pod, next)
	default:
		return e.narrowed(pod)
	}
}

// HasNoOpenNode reports whether a pod is unscheduled, and no open node or declared pool takes it as it is stored.
func (e Evaluator) HasNoOpenNode(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" {
		return false
	}
	return !slices.ContainsFunc(e.Cluster.Schedulable(pod), func(g fleet.Group) bool { return fleet.IsOpen(g.Sample, pod) })
}

func (e Evaluator) failsOnItsNode(pod *corev1.Pod) reason.Reason {
	stored := e.EvaluateStored(pod)
	if !slices.ContainsFunc(stored.Groups, Group.Fails) {
		return nil
	}
	return stored.Reasons[0]
}

func (e Evaluator) shutOut(pod, next *corev1.Pod) reason.Reason {
	result := e.Evaluate(workload.Workload{Kind: workload.Pod, Pod: cmp.Or(next, injection.Unscheduled(pod))})
	if result.Verdict != Starts {
		return nil
	}
	action := reason.ReplacePod
	if next != nil && e.EvaluateNext(pod).Verdict != Starts {
		action = reason.ReplaceFromTemplate
	}
	groups := result.Where(Group.TakesItNow)
	return reason.NoNodeTakesIt{Obstacle: e.obstacleTo(pod, &groups[0].Group), Nodes: NodeNames(groups), Fix: replacing(pod, action)}
}

// obstacleTo returns what keeps a stored pod off some nodes now, or nil.
func (e Evaluator) obstacleTo(pod *corev1.Pod, nodes *fleet.Group) reason.Reason {
	stored := e.Cluster.WithClassScheduling(pod)
	if own := podspec.SelectionOf(e.Cluster.WithClassScheduling(e.Cluster.Undo(pod))).Unmet(nodes.Sample); len(own) > 0 {
		return reason.NotSelected{Constraint: own[0]}
	}
	if !podspec.SelectionOf(stored).Matches(nodes.Sample) {
		return reason.RuledOut{Stored: true}
	}
	if taint := nodes.UntoleratedTaint(stored); taint != nil {
		return reason.Tainted{Taint: *taint}
	}
	if !fleet.IsOpen(nodes.Sample, stored) {
		return whyClosed(nodes.Sample, stored)
	}
	return nil
}

func (e Evaluator) narrowed(pod *corev1.Pod) reason.Reason {
	if !e.mayBeNarrowed(pod) {
		return nil
	}
	next := e.EvaluateNext(pod)
	if !next.WouldBePlaced() {
		return nil
	}
	stored := e.Cluster.WithClassScheduling(pod)
	selection := podspec.SelectionOf(stored)
	takesItAsStored := func(g Group) bool {
		return selection.Matches(g.Sample) && g.UntoleratedTaint(stored) == nil && fleet.IsOpen(g.Sample, stored)
	}
	gained := next.Where(func(g Group) bool { return g.TakesItNow() && !takesItAsStored(g) })
	if len(gained) == 0 {
		return nil
	}
	return reason.Narrowed{Nodes: NodeNames(gained), Fix: replacing(pod, reason.ReplacePod)}
}

// mayBeNarrowed spares nearly every pod that waits for capacity the cost of a verdict.
func (e Evaluator) mayBeNarrowed(pod *corev1.Pod) bool {
	// A gated pod waits for its queue, and the replacement of a held one would be held too.
	if len(pod.Spec.SchedulingGates) > 0 || injection.RecordOf(pod).Held {
		return false
	}
	fresh := e.examine(pod).Decide(e.Answers).Pod.Spec
	return !maps.Equal(fresh.NodeSelector, pod.Spec.NodeSelector) || !reflect.DeepEqual(fresh.Affinity, pod.Spec.Affinity)
}

// WouldBePlaced reports whether winfit places the pod, and it then starts for certain.
func (r *Result) WouldBePlaced() bool {
	return r.Verdict == Starts && r.Decision.Outcome.IsPlaced()
}

// EvaluateNext judges a pod as if it were created again, before any scheduler has bound it.
func (e Evaluator) EvaluateNext(stored *corev1.Pod) Result {
	return e.Evaluate(workload.Workload{Kind: workload.Pod, Pod: injection.Unscheduled(stored)})
}
