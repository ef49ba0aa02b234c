package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Preferences returns the pod's preferred node affinity.
func Preferences(pod *corev1.Pod) []corev1.PreferredSchedulingTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}

// SetPreferences replaces it in a shallow copy of a pod.
func SetPreferences(pod *corev1.Pod, preferences []corev1.PreferredSchedulingTerm) {
	var affinity corev1.Affinity
	if pod.Spec.Affinity != nil {
		affinity = *pod.Spec.Affinity
	}
	affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferences}
	pod.Spec.Affinity = WithTerms(&affinity, RequiredTerms(pod))
}

// SamePreference reports whether two are spelt alike.
func SamePreference(a, b corev1.PreferredSchedulingTerm) bool {
	if a.Weight != b.Weight {
		return false
	}
	return slices.EqualFunc(a.Preference.MatchExpressions, b.Preference.MatchExpressions, SameRequirement) &&
		slices.EqualFunc(a.Preference.MatchFields, b.Preference.MatchFields, SameRequirement)
}
