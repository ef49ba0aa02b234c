package rollout

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Cause is what is wrong with a workload on the new build.
type Cause int

// The causes. Of the first four, which Observe gives, each says more than the one before.
const (
	NoPod Cause = iota + 1
	OnOldBuild
	NotReady
	// NotRunning is for a pod that is in back-off, was rejected, or has failed as a CronJob's run.
	NotRunning
	Restarted
	// Lapsed is for a pod that stopped being Ready.
	Lapsed
	// Unseen is for a marked pod that winfit never saw, and Misplaced for one that it did not send to the build.
	Unseen
	Misplaced
	// CameBackOnTarget is for a pod that went to the build without a mark.
	CameBackOnTarget
	// Refused is for pods that the API server does not admit, and CheckFailed for the user's own command.
	Refused
	CheckFailed
	// NotDeleted is for a StatefulSet's pod that stands in the way of a put-back.
	NotDeleted
)

// Evidence is a cause, with the pod that shows it or with another's words.
type Evidence struct {
	Cause Cause
	Pod   *corev1.Pod
	Words string
}

// BlamesWinfit reports whether the failure says nothing of the workload.
func (e Evidence) BlamesWinfit() bool { return e.Cause == Unseen || e.Cause == Misplaced }

// String returns one sentence.
func (e Evidence) String() string {
	switch e.Cause {
	case NoPod:
		return "it has no pod"
	case Refused:
		return "the API server refuses its pods: " + e.Words
	case NotDeleted:
		return "its pod that is not Ready must be deleted, which failed: " + e.Words
	case CheckFailed:
		return "the command failed: " + e.Words
	}
	if e.Pod == nil {
		return "its controller has not finished the rollout"
	}
	pod := "the pod " + e.Pod.Name
	if node := e.Pod.Spec.NodeName; node != "" {
		pod += " on " + node
	}
	if why := verdict.WhyNotRunning(e.Pod); why != nil && e.Cause <= NotRunning {
		return pod + ": " + message.Of(why)
	}
	return pod + " " + e.whatHappened()
}

func (e Evidence) whatHappened() string {
	switch e.Cause {
	case OnOldBuild:
		return "has not been replaced"
	case Unseen:
		return "was created without winfit; see kubectl winfit doctor"
	case Misplaced:
		return "was not sent to the new build: " + e.Pod.Annotations[v1alpha1.MessageAnnotation]
	case Restarted:
		return "has restarted: " + lastExit(MostRestarted(e.Pod))
	case CameBackOnTarget:
		return "went to the new build again, since no old node takes it"
	case Lapsed:
		return "stopped being Ready"
	}
	if e.Pod.Status.Phase == corev1.PodFailed {
		return "has failed: " + lastExit(e.Container())
	}
	return "is not Ready"
}

// Container returns the status of the container whose log tells most. Its name is empty if the pod has none yet.
func (e Evidence) Container() corev1.ContainerStatus {
	if restarted := MostRestarted(e.Pod); restarted.RestartCount > 0 {
		return restarted
	}
	var first corev1.ContainerStatus
	for container := range podspec.Containers(e.Pod) {
		status := podspec.StatusOf(e.Pod, container.Name)
		if podspec.IsFailing(status.State) {
			return status
		}
		if first.Name == "" && !status.Ready {
			first = status
		}
	}
	return first
}

func lastExit(status corev1.ContainerStatus) string {
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	if ended == nil {
		return "kubelet gives no exit code"
	}
	return fmt.Sprintf("the container %s exited with %d (%s)", status.Name, ended.ExitCode, cmp.Or(ended.Reason, "no reason given"))
}
