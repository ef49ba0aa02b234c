package verdict

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// Images divides a pod's containers, as its author wrote them, by whether their images are known.
func (e Evaluator) Images(pod *corev1.Pod) (resolved, unresolved podimages.Containers) {
	return e.Cluster.Config().Images(e.Cluster.Undo(pod), e.Answers)
}

// OSOf returns the system that a pod or a template is for.
func (e Evaluator) OSOf(pod *corev1.Pod) policy.OS { return e.examine(pod).OS(e.Answers) }

// NeedingRebuild returns the containers of a pod whose images none of some Windows hosts runs, under an isolation that the pod may use.
func (e Evaluator) NeedingRebuild(pod *corev1.Pod, hosts []compiled.Host) podimages.Containers {
	examined := e.examine(pod)
	if len(hosts) == 0 || examined.OS(e.Answers).Name == platform.Linux {
		return nil
	}
	images, _ := e.Images(pod)
	return e.Cluster.Config().NeedingRebuild(images, hosts, examined.Isolation())
}

// NeedsLabel reports whether a workload's pods, as a result has them, could not use a node if it lacked a label.
func (e Evaluator) NeedsLabel(w workload.Workload, r *Result, node *corev1.Node, key string) bool {
	without := *node
	without.Labels = maps.Clone(node.Labels)
	delete(without.Labels, key)
	if len(podspec.Unmet(r.Pod, &without)) > 0 {
		return true
	}
	for _, volumes := range append(e.Volumes.ofReplicas(&w), e.Volumes.of(w.Pod)) {
		if unreachableFrom(node, volumes) == nil && unreachableFrom(&without, volumes) != nil {
			return true
		}
	}
	return false
}
