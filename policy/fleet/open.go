package fleet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// IsOpen reports whether a node's present state lets a pod start there: it is Ready, and the pod tolerates any cordon,
// and any taint that marks the node as starting or being removed. added are tolerations that the pod is about to get.
func IsOpen(node *corev1.Node, pod *corev1.Pod, added ...corev1.Toleration) bool {
	return nodespec.IsReady(node) && len(ClosingTaints(node, pod, added...)) == 0
}

// ClosingTaints returns the taints of a node's present state that keep a pod off it. A cordon counts as one.
func ClosingTaints(node *corev1.Node, pod *corev1.Pod, added ...corev1.Toleration) (closing []corev1.Taint) {
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clip(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	for i := range taints {
		taint := &taints[i]
		if !nodespec.IsTransient(taint) {
			continue
		}
		if daemonSetsTolerate(taint.Key) && workload.HasDaemonSet(pod) {
			continue
		}
		if podspec.KeepsOff(taint, pod, added...) {
			closing = append(closing, *taint)
		}
	}
	return closing
}

// IsOpenToAll is IsOpen for a pod that tolerates nothing.
func IsOpenToAll(node *corev1.Node) bool { return IsOpen(node, &corev1.Pod{}) }

// daemonSetsTolerate reports whether the DaemonSet controller gives each pod a toleration for a key.
func daemonSetsTolerate(key string) bool {
	return slices.Contains([]string{
		corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
	}, key)
}
