package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// NodeSelectorAnnotation is that of the API server's PodNodeSelector plugin.
const NodeSelectorAnnotation = "scheduler.alpha.kubernetes.io/node-selector"

// NamespaceAnnotations returns the keys of those that bear on a pod's node.
func NamespaceAnnotations() []string { return []string{NodeSelectorAnnotation} }

// NamespaceSelector returns what a namespace adds to the nodeSelector of each of its pods.
func NamespaceSelector(namespace *corev1.Namespace) map[string]string {
	selector, err := labels.ConvertSelectorToLabelsMap(namespace.Annotations[NodeSelectorAnnotation])
	if err != nil {
		// No pod is created there at all, and the API server says why.
		return nil
	}
	return selector
}
