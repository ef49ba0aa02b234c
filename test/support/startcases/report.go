package startcases

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// container is the one that a case is about.
const container = "subject"

// Report is what a node says of a pod, without the words that differ between versions.
type Report struct {
	Phase corev1.PodPhase
	// Reason is the pod's own, which kubelet sets if it rejects the pod.
	Reason string
	// State is "running", "terminated", the reason for waiting, or empty if the container has no status.
	State string
	// Exit is the container's latest.
	Exit Exit
	// HasImageID is set if the status names the image as repository@digest.
	HasImageID bool
	// OthersRun is set if another container of the pod is running.
	OthersRun bool
	Warning   Warning
}

// Exit is how a container ended.
type Exit struct {
	Reason     string
	Code       int32
	HasMessage bool
}

// Warning is an event's reason, and a part of its message.
type Warning struct{ Reason, Says string }

// Observe returns what the node reports now of the case's pod in a namespace. Of the events it gives only the one that the case wants.
func (c Case) Observe(ctx context.Context, api client.Reader, namespace string) (Report, error) {
	var pod corev1.Pod
	if err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: c.Name}, &pod); err != nil {
		return Report{}, err
	}
	report := Report{Phase: pod.Status.Phase, Reason: pod.Status.Reason}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == container {
			report.read(status)
		} else if status.State.Running != nil {
			report.OthersRun = true
		}
	}
	var events corev1.EventList
	err := api.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{
		"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning, "reason": c.Want.Warning.Reason,
	})
	if slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, c.Want.Warning.Says) }) {
		report.Warning = c.Want.Warning
	}
	return report, err
}

func (r *Report) read(status corev1.ContainerStatus) {
	switch state := status.State; {
	case state.Running != nil:
		r.State = "running"
	case state.Terminated != nil:
		r.State = "terminated"
	case state.Waiting != nil:
		r.State = state.Waiting.Reason
	}
	if exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); exit != nil {
		r.Exit = Exit{Reason: exit.Reason, Code: exit.ExitCode, HasMessage: exit.Message != ""}
	}
	r.HasImageID = strings.Contains(status.ImageID, "@sha256:")
}
