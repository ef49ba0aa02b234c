package podspec

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The annotations of the API server's PodNodeSelector and PodTolerationRestriction plugins, and of OpenShift's projects.
const (
	nodeSelectorAnnotation       = "scheduler.alpha.kubernetes.io/node-selector"
	projectSelectorAnnotation    = "openshift.io/node-selector"
	defaultTolerationsAnnotation = "scheduler.alpha.kubernetes.io/defaultTolerations"
	whitelistAnnotation          = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
)

// NamespaceAnnotations returns the keys of those that bear on a pod's node.
func NamespaceAnnotations() []string {
	return []string{nodeSelectorAnnotation, projectSelectorAnnotation, defaultTolerationsAnnotation, whitelistAnnotation}
}

// Whitelist holds the tolerations that a namespace allows its pods. An empty one allows all.
type Whitelist []corev1.Toleration

// WhitelistOf returns a namespace's.
func WhitelistOf(namespace *corev1.Namespace) Whitelist {
	return tolerationsIn(namespace.Annotations[whitelistAnnotation])
}

// DefaultTolerations returns those that a namespace adds to each of its pods.
func DefaultTolerations(namespace *corev1.Namespace) []corev1.Toleration {
	return tolerationsIn(namespace.Annotations[defaultTolerationsAnnotation])
}

func tolerationsIn(annotation string) (tolerations []corev1.Toleration) {
	if annotation == "" || json.Unmarshal([]byte(annotation), &tolerations) != nil {
		// Where it cannot be read, no pod is created at all.
		return nil
	}
	return tolerations
}

// Filter returns the tolerations that are allowed.
func (w Whitelist) Filter(tolerations []corev1.Toleration) []corev1.Toleration {
	if len(w) == 0 {
		return tolerations
	}
	return slices.DeleteFunc(slices.Clone(tolerations), func(t corev1.Toleration) bool { return !AnyCovers(w, t) })
}

// AllowsAll reports whether the API server admits a pod with some tolerations.
func (w Whitelist) AllowsAll(tolerations []corev1.Toleration) bool {
	return len(w.Filter(tolerations)) == len(tolerations)
}

// NamespaceSelector returns what a namespace adds to the nodeSelector of each of its pods.
func NamespaceSelector(namespace *corev1.Namespace) map[string]string {
	// OpenShift ignores its own annotation beside that of Kubernetes.
	text, isSet := namespace.Annotations[nodeSelectorAnnotation]
	if !isSet {
		text = namespace.Annotations[projectSelectorAnnotation]
	}
	selector, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		// No pod is created there at all, and the API server says why.
		return nil
	}
	return selector
}
