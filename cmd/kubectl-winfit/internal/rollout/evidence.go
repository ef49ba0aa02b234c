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

// The causes. Observe gives the first four.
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
	// NotCreated is for a rollout that has made no pod at all, as under a full quota.
	NotCreated
	// NotDeleted is for a StatefulSet's pod that stands in the way of a put-back.
	NotDeleted
)

// Evidence is a cause, with the pod that shows it or with another's words.
type Evidence struct {
	Cause Cause
	Pod   *corev1.Pod
	Words string
}

// BlamesWorkload reports whether the failure says anything of how the workload runs on the build.
func (e Evidence) BlamesWorkload() bool { return !e.BlamesWinfit() && e.Cause != NotCreated }

// BlamesWinfit reports whether the failure would befall the next workload too.
func (e Evidence) BlamesWinfit() bool { return e.Cause == Unseen || e.Cause == Misplaced }

// String returns one sentence.
func (e Evidence) String() string {
	switch e.Cause {
	case NoPod:
		return "it has no pod"
	case Refused:
		return "the API server refuses its pods: " + e.Words
	case NotCreated:
		return "its controller has made no new pod, so it was not tried: " + cmp.Or(e.Words, "see its events")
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
	quotesStatus := e.Cause == NotReady || e.Cause == NotRunning
	if why := verdict.WhyNotRunning(e.Pod); why != nil && quotesStatus {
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
