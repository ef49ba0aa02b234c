package policy

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// Tolerations returns what a class tolerates, given the taints on its nodes:
// the policy's tolerations, and the OS taints among them.
func (c *Config) Tolerations(class Class, taints []corev1.Taint) []corev1.Toleration {
	tolerations := slices.Clone(c.spec.Classes.Tolerations)
	for i := range tolerations {
		tolerations[i].Operator = cmp.Or(tolerations[i].Operator, corev1.TolerationOpEqual)
	}
	if class.HostBuild == 0 {
		// The pool that will take a pod may have no node yet.
		for _, usual := range [][2]string{{"os", "windows"}, {"os", "Windows"}, {"node.kubernetes.io/os", "windows"}} {
			tolerations = append(tolerations, tolerationOf(corev1.Taint{Key: usual[0], Value: usual[1], Effect: corev1.TaintEffectNoSchedule}))
		}
	}
	return withoutRedundant(append(tolerations, c.osTolerations(taints)...))
}

// osTolerations is sorted, so that the order of nodes changes nothing.
func (c *Config) osTolerations(taints []corev1.Taint) []corev1.Toleration {
	var tolerations []corev1.Toleration
	for _, taint := range taints {
		if c.isOSTaintKey(taint.Key) {
			tolerations = append(tolerations, tolerationOf(taint))
		}
	}
	slices.SortFunc(tolerations, func(a, b corev1.Toleration) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Effect, b.Effect))
	})
	return slices.Compact(tolerations)
}

func (c *Config) isOSTaintKey(key string) bool {
	return slices.Contains(c.spec.Nodes.OSTaintKeys, v1alpha1.LabelKey(key))
}

func tolerationOf(taint corev1.Taint) corev1.Toleration {
	return corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
}

// withoutRedundant drops what another toleration covers. The API server refuses
// duplicates in a class, and would prune the rest from each pod.
func withoutRedundant(tolerations []corev1.Toleration) []corev1.Toleration {
	var kept []corev1.Toleration
	for _, t := range tolerations {
		if !anyCovers(kept, t) {
			kept = append(slices.DeleteFunc(kept, func(k corev1.Toleration) bool { return covers(t, k) }), t)
		}
	}
	return kept
}

func anyCovers(tolerations []corev1.Toleration, t corev1.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(wide corev1.Toleration) bool { return covers(wide, t) })
}

// covers reports whether wide tolerates all that narrow does, for as long.
func covers(wide, narrow corev1.Toleration) bool {
	exists := wide.Operator == corev1.TolerationOpExists
	switch {
	case wide.Key != narrow.Key && (wide.Key != "" || !exists):
		return false
	case wide.Effect != narrow.Effect && wide.Effect != "":
		return false
	case wide.TolerationSeconds != nil && (narrow.TolerationSeconds == nil || *narrow.TolerationSeconds > *wide.TolerationSeconds):
		return false
	default:
		return exists || cmp.Or(wide.Operator, corev1.TolerationOpEqual) == cmp.Or(narrow.Operator, corev1.TolerationOpEqual) && wide.Value == narrow.Value
	}
}

func tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	const comparisonOperators = true
	return taint.Effect == corev1.TaintEffectPreferNoSchedule ||
		schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, tolerations, taint, comparisonOperators)
}

// IsTransient reports whether Kubernetes sets and clears the taint as a node's state changes.
func IsTransient(taint *corev1.Taint) bool {
	switch taint.Key {
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
		corev1.TaintNodeNetworkUnavailable:
		return true
	default:
		return false
	}
}
