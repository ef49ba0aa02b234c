package verdict

import (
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

// MayBeStranded needs no facts. It rules out pods whose containers have all started,
// and those that wait for the scheduler with no placement of winfit's.
func MayBeStranded(pod *corev1.Pod) bool {
	if !podspec.ShouldRun(pod) {
		return false
	}
	if pod.Spec.NodeName == "" {
		return injection.WasPlaced(pod)
	}
	return !podspec.AllHaveStarted(pod)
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

// Stranded returns why a stored pod will never start where it is, or nil. Such a pod is on a
// node that cannot start it. Or it is overdue, and has a placement that a new pod would better.
func (e Evaluator) Stranded(pod *corev1.Pod, now time.Time) reason.Reason {
	if !MayBeStranded(pod) {
		return nil
	}
	if pod.Spec.NodeName != "" {
		return e.failsOnItsNode(pod)
	}
	if !e.IsOverdue(pod, now) {
		return nil
	}
	return e.heldByPlacement(pod)
}

func (e Evaluator) failsOnItsNode(pod *corev1.Pod) reason.Reason {
	stored := e.EvaluateStored(pod)
	if !slices.ContainsFunc(stored.Groups, Group.Fails) {
		return nil
	}
	return stored.Reasons[0]
}

// heldByPlacement is for an unscheduled pod that is kept off open nodes which a new pod could use.
func (e Evaluator) heldByPlacement(pod *corev1.Pod) reason.Reason {
	hasOpenNode := slices.ContainsFunc(e.Cluster.Schedulable(pod), func(g fleet.Group) bool { return fleet.IsOpen(g.Sample, pod) })
	if hasOpenNode && !e.mayBeNarrowed(pod) {
		return nil
	}
	next := e.evaluateNext(pod)
	if !next.WouldBePlaced() {
		return nil
	}
	if !hasOpenNode {
		return reason.KeptOff{Obstacle: reason.RuledOut{Stored: true}, Nodes: NodeNames(next.Where(Group.Fits))}
	}
	stored := e.Cluster.WithClassScheduling(pod)
	gained := next.Where(func(g Group) bool { return g.TakesItNow() && len(podspec.Unmet(stored, g.Sample)) > 0 })
	if len(gained) == 0 {
		return nil
	}
	return reason.Narrowed{Nodes: NodeNames(gained)}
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

// evaluateNext judges a pod as if it were created again.
func (e Evaluator) evaluateNext(stored *corev1.Pod) Result {
	return e.Evaluate(workload.Workload{Kind: workload.Pod, Pod: injection.Unscheduled(stored)})
}
