package podspec

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
)

// WithClass returns a pod with its class's selector, tolerations and overhead, as the API server merges them.
func WithClass(pod *corev1.Pod, class *nodev1.RuntimeClass) *corev1.Pod {
	if class == nil {
		return pod
	}
	merged := *pod
	if class.Scheduling != nil {
		merged.Spec.NodeSelector, _ = WithMissing(pod.Spec.NodeSelector, class.Scheduling.NodeSelector)
		AddTolerations(&merged, class.Scheduling.Tolerations)
	}
	if class.Overhead != nil && len(pod.Spec.Overhead) == 0 {
		merged.Spec.Overhead = class.Overhead.PodFixed
	}
	return &merged
}

// AddTolerations gives a shallow copy of a pod those that it lacks, and returns them.
func AddTolerations(pod *corev1.Pod, tolerations []corev1.Toleration) (added []corev1.Toleration) {
	for _, toleration := range tolerations {
		if !AnyCovers(pod.Spec.Tolerations, toleration) {
			added = append(added, toleration)
		}
	}
	pod.Spec.Tolerations = append(slices.Clip(pod.Spec.Tolerations), added...)
	return added
}

// WithMissing returns a map with the wanted keys that it lacks, and those additions.
func WithMissing(have, want map[string]string) (merged, added map[string]string) {
	added = maps.Clone(want)
	maps.DeleteFunc(added, func(key, _ string) bool { _, ok := have[key]; return ok })
	if len(added) == 0 {
		return have, nil
	}
	merged = maps.Clone(added)
	maps.Copy(merged, have)
	return merged, added
}
