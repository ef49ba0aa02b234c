package verdict

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
)

// EvaluateStored judges a pod as it is stored, which no webhook will change.
// What the scheduler or kubelet says of it outranks a forecast that it starts.
func (e Evaluator) EvaluateStored(pod *corev1.Pod) Result {
	r := e.forecastStored(pod)
	r.NotRunning = WhyNotRunning(pod)
	if r.NotRunning != nil && !r.Verdict.IsBad() {
		r.Verdict = Unknown
		r.Reasons = append(r.Reasons, r.NotRunning)
	}
	return r
}

func (e Evaluator) forecastStored(pod *corev1.Pod) Result {
	merged := e.Cluster.WithClassScheduling(pod)
	if pod.Spec.NodeName != "" {
		return e.withUnread(pod, e.evaluateBound(merged))
	}
	if e.Cluster.IsTooComplex(pod) {
		return e.unjudged(pod)
	}
	stored := admission{Result: Result{Pod: merged}, refusal: e.classFault(pod), stored: true}
	return e.withUnread(pod, e.schedule(stored, e.Volumes.of(pod)))
}

// evaluateBound asks only whether the pod's node can start it. Selectors, taints and room have had their say.
func (e Evaluator) evaluateBound(pod *corev1.Pod) Result {
	nodes, exists := e.Cluster.GroupOf(pod.Spec.NodeName)
	if !exists {
		return Result{Pod: pod, Verdict: WontStart, Reasons: []reason.Reason{reason.TiedNodeMissing{Node: pod.Spec.NodeName}}}
	}
	g := e.onOwnNode(pod, nodes)
	r := Result{Pod: pod, Verdict: Starts, Groups: []Group{g}}
	switch {
	case g.Fault != nil:
		r.Verdict = WontStart
		r.Reasons = []reason.Reason{reason.Fails{Cause: g.Fault, Nodes: nodes.Names(), Fix: e.fixForBound(pod)}}
	case g.Doubt != nil:
		r.Verdict = Unknown
		r.Reasons = []reason.Reason{g.Doubt}
	case g.Closed:
		r.Verdict = WontStart
		r.Reasons = obstaclesOf(r.Groups)
		r.Curable = true
	}
	return r
}

func (e Evaluator) onOwnNode(pod *corev1.Pod, node fleet.Group) Group {
	g := Group{Group: node, Closed: pod.Status.Phase == corev1.PodPending && !nodespec.IsReady(node.Sample)}
	g.Fault, g.Doubt = e.startCheckOf(pod, e.answersOnNode(pod), e.Volumes.of(pod)).on(&node)
	// Kubelet needs the class each time that it makes the pod's sandbox.
	if g.Fault == nil {
		if why := e.classFault(pod); isDoubt(why) {
			g.Doubt = why
		} else {
			g.Fault = why
		}
	}
	if g.Fault != nil && hasStartedAnyway(pod, g.Fault) {
		g.Fault = nil
	}
	return g
}

// hasStartedAnyway trusts kubelet over the registry: the node may hold an older image of the tag.
func hasStartedAnyway(pod *corev1.Pod, fault reason.Reason) bool {
	mismatch, isMismatch := fault.(reason.Mismatch)
	if !isMismatch {
		return !podspec.IsIdle(pod) && !podspec.WasRejected(pod)
	}
	return !slices.ContainsFunc(mismatch.Images.Containers, func(c podimages.Container) bool {
		if c.IsVolume {
			return podspec.IsIdle(pod)
		}
		return !podspec.HasStarted(podspec.StateOf(pod, c.Name))
	})
}
