package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// IsFinished reports whether a pod has ended, and needs no node or class any more.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsIdle reports whether a stored pod should be running and has no container that is.
func IsIdle(pod *corev1.Pod) bool {
	running := func(status corev1.ContainerStatus) bool { return status.State.Running != nil }
	return pod.DeletionTimestamp == nil && !IsFinished(pod) &&
		!slices.ContainsFunc(pod.Status.InitContainerStatuses, running) && !slices.ContainsFunc(pod.Status.ContainerStatuses, running)
}

// IsOverdue reports whether a stored pod is idle and older than the policy's repair.after.
func (j Judge) IsOverdue(pod *corev1.Pod, now time.Time) bool {
	// Timestamps are in whole seconds, so a shorter age cannot be told.
	after := max(j.Cluster.Config().Spec().Repair.After.Duration, time.Second)
	return IsIdle(pod) && now.Sub(pod.CreationTimestamp.Time) >= after
}

// mayBeStranded needs no image: it rules out skipped pods, and those that
// merely wait for capacity, a volume or their turn.
func (j Judge) mayBeStranded(pod *corev1.Pod) bool {
	if j.Cluster.Examine(pod, j.NamespaceLabels).Skipped() {
		return false
	}
	_, placedByWinfit := pod.Annotations[v1alpha1.InjectedAnnotation]
	return pod.Spec.NodeName != "" || placedByWinfit && !j.hasOpenNode(pod)
}

// StrandedLookups returns the images that Stranded needs answers for.
func (j Judge) StrandedLookups(pod *corev1.Pod) []string {
	if !j.mayBeStranded(pod) {
		return nil
	}
	config := j.Cluster.Config()
	images := slices.Concat(config.Lookups(pod), config.Lookups(j.Cluster.Undo(pod)))
	slices.Sort(images)
	return slices.Compact(images)
}

// Stranded returns the cause and the fix if an overdue pod will never start
// where it is, and otherwise "".
func (j Judge) Stranded(pod *corev1.Pod) string {
	if !j.mayBeStranded(pod) {
		return ""
	}
	const replace = "; delete the pod, and winfit will place its replacement"
	fresh := Unscheduled(pod)
	if pod.Spec.NodeName == "" {
		if !j.WouldStart(fresh) {
			return ""
		}
		return "the placement that the pod was given fits no open node any more, but another does" + replace
	}
	host, _ := j.Cluster.Host(pod.Spec.NodeName)
	cause := j.Cluster.Obstacle(pod, host, j.Answers)
	if cause == "" {
		return ""
	}
	cause = "the pod cannot start on node " + pod.Spec.NodeName + ": " + cause
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && Kind(owner.Kind) == DaemonSet {
		return cause + "; keep the DaemonSet off that node, with kubectl winfit pin"
	}
	switch a := j.assessPod(fresh); {
	case a.Misplaced:
		return cause + "; correct the build that the pod states"
	case a.Outcome.NeedsAttention():
		return cause + "; a new pod would not start either: " + a.Message
	case a.Settings.Mode != v1alpha1.ModeEnforce:
		return cause + "; set the policy's mode to Enforce, then delete the pod"
	default:
		return cause + replace + ", unless its template sets nodeName"
	}
}
