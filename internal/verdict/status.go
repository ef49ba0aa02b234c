package verdict

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
)

// WhyNotRunning returns what a stored pod's own status says against it, or nil: that the
// scheduler cannot place it, that kubelet rejected it, or that a container keeps failing.
func WhyNotRunning(pod *corev1.Pod) reason.Reason {
	if podspec.WasRejected(pod) {
		return reason.NotRunning{Reason: pod.Status.Reason, Words: pod.Status.Message}
	}
	if !podspec.ShouldRun(pod) {
		return nil
	}
	// A gated pod has that condition too, with another reason.
	if scheduled := podspec.ConditionOf(pod, corev1.PodScheduled); scheduled.Reason == corev1.PodReasonUnschedulable {
		return reason.NotRunning{ByScheduler: true, Reason: scheduled.Reason, Words: scheduled.Message}
	}
	for container := range podspec.Containers(pod) {
		if status := podspec.StatusOf(pod, container.Name); podspec.IsFailing(status.State) {
			return quote(status)
		}
	}
	return nil
}

func quote(status corev1.ContainerStatus) reason.NotRunning {
	why := reason.NotRunning{Container: status.Name}
	if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
		why.Reason = ended.Reason
		why.Words = ended.Message
		why.Exit = ended.ExitCode
	}
	if waiting := status.State.Waiting; waiting != nil {
		why.Reason = waiting.Reason
		why.Words = cmp.Or(why.Words, waiting.Message)
	}
	return why
}
