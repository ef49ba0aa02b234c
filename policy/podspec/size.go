package podspec

import corev1 "k8s.io/api/core/v1"

// The limits on what a pod asks of its node. The values allow for each node of the largest cluster several times over.
const (
	MostRequirements = 1000
	MostValues       = 20_000
)

// selectionSize counts the entries of a pod's nodeSelector and required affinity, and the values in their lists.
func selectionSize(pod *corev1.Pod) (requirements, values int) {
	requirements = len(pod.Spec.NodeSelector)
	for _, term := range RequiredTerms(pod) {
		for _, list := range [][]corev1.NodeSelectorRequirement{term.MatchExpressions, term.MatchFields} {
			requirements += len(list)
			for _, r := range list {
				values += len(r.Values)
			}
		}
	}
	return requirements, values
}

// SelectsTooMuch reports whether a pod is over those limits.
func SelectsTooMuch(pod *corev1.Pod) bool {
	requirements, values := selectionSize(pod)
	return requirements > MostRequirements || values > MostValues
}

// Weight is what it costs to hold a pod against one group of nodes, in the work that one label takes.
func Weight(pod *corev1.Pod) int {
	const perContainer = 10
	requirements, _ := selectionSize(pod)
	containers := len(pod.Spec.InitContainers) + len(pod.Spec.Containers)
	return perContainer*containers + requirements + len(pod.Spec.Tolerations) + len(pod.Spec.Volumes) + len(pod.Annotations)
}
