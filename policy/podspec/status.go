package podspec

import (
	"cmp"
	"slices"

	//nolint:depguard // for its types only
	corev1 "k8s.io/api/core/v1"
)

// IsFinished reports whether a pod has ended, and needs no node or class any more.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// ShouldRun reports whether a stored pod has neither ended nor been deleted.
func ShouldRun(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !IsFinished(pod) }

// IsIdle reports whether a stored pod should be running and has no container that is.
func IsIdle(pod *corev1.Pod) bool {
	running := func(status corev1.ContainerStatus) bool { return status.State.Running != nil }
	return ShouldRun(pod) && !slices.ContainsFunc(statuses(pod), running)
}

// AllHaveStarted reports whether each container of a stored pod is running, or has run to a good end.
func AllHaveStarted(pod *corev1.Pod) bool {
	for container := range Containers(pod) {
		if !HasStarted(StateOf(pod, container.Name)) {
			return false
		}
	}
	return true
}

// StatusOf returns a container's status, which is empty until kubelet reports one.
func StatusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range statuses(pod) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// StateOf returns the state in that status.
func StateOf(pod *corev1.Pod, container string) corev1.ContainerState {
	return StatusOf(pod, container).State
}

// HasStarted reports whether a container is running, or has run to a good end.
func HasStarted(state corev1.ContainerState) bool {
	if state.Terminated != nil {
		return state.Terminated.ExitCode == 0
	}
	return state.Running != nil
}

func statuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// ConditionOf returns one of a pod's conditions, which is zero if the pod lacks it.
func ConditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// IsReady reports whether a stored pod has the condition Ready.
func IsReady(pod *corev1.Pod) bool {
	return ConditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// WasRejected reports whether kubelet refused a pod before it made any container. One that it evicts later has had containers.
func WasRejected(pod *corev1.Pod) bool {
	if pod.Status.Phase != corev1.PodFailed || pod.Status.Reason == "" {
		return false
	}
	return len(statuses(pod)) == 0
}

// IsFailing reports whether a container has ended badly or waits after an error.
// For much of a back-off kubelet shows the last run, and not CrashLoopBackOff.
func IsFailing(state corev1.ContainerState) bool {
	if state.Waiting != nil {
		return !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason)
	}
	return state.Terminated != nil && state.Terminated.ExitCode != 0
}

// HasEverStarted reports whether kubelet has ever tried to run one of a pod's containers.
func HasEverStarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(statuses(pod), func(status corev1.ContainerStatus) bool {
		if status.RestartCount > 0 {
			return true
		}
		return cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated) != nil || status.State.Running != nil
	})
}
