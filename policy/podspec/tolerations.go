package podspec

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// TolerationOf returns the narrowest toleration of a taint.
func TolerationOf(taint corev1.Taint) corev1.Toleration {
	return corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
}

// Tolerates reports whether a taint lets a pod with these tolerations in.
func Tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	const comparisonOperators = true
	return taint.Effect == corev1.TaintEffectPreferNoSchedule ||
		schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, tolerations, taint, comparisonOperators)
}

// KeepsOff reports whether a taint keeps a pod off its node. added are tolerations that the pod is about to get.
func KeepsOff(taint *corev1.Taint, pod *corev1.Pod, added ...corev1.Toleration) bool {
	// Only the scheduler heeds NoSchedule, and nodeName bypasses it.
	if pod.Spec.NodeName != "" && taint.Effect != corev1.TaintEffectNoExecute {
		return false
	}
	return !Tolerates(pod.Spec.Tolerations, taint) && !Tolerates(added, taint)
}

// WithoutRedundant drops what another toleration covers. The API server refuses
// duplicates in a class, and would prune the rest from each pod.
func WithoutRedundant(tolerations []corev1.Toleration) []corev1.Toleration {
	var kept []corev1.Toleration
	for _, t := range tolerations {
		if !AnyCovers(kept, t) {
			kept = append(slices.DeleteFunc(kept, func(k corev1.Toleration) bool { return Covers(t, k) }), t)
		}
	}
	return kept
}

// AnyCovers reports whether one of the tolerations covers t.
func AnyCovers(tolerations []corev1.Toleration, t corev1.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(wide corev1.Toleration) bool { return Covers(wide, t) })
}

// Covers reports whether wide tolerates all that narrow does, for as long.
func Covers(wide, narrow corev1.Toleration) bool {
	anyValue := wide.Operator == corev1.TolerationOpExists
	anyKey := anyValue && wide.Key == ""
	anyEffect := wide.Effect == ""
	switch {
	case !anyKey && wide.Key != narrow.Key:
		return false
	case !anyEffect && wide.Effect != narrow.Effect:
		return false
	case endsSooner(wide, narrow):
		return false
	case anyValue:
		return true
	default:
		return operatorOf(wide) == operatorOf(narrow) && wide.Value == narrow.Value
	}
}

func endsSooner(a, b corev1.Toleration) bool {
	if a.TolerationSeconds == nil {
		return false
	}
	return b.TolerationSeconds == nil || *a.TolerationSeconds < *b.TolerationSeconds
}

func operatorOf(t corev1.Toleration) corev1.TolerationOperator {
	return cmp.Or(t.Operator, corev1.TolerationOpEqual)
}
