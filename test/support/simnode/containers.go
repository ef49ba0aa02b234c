package simnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The reasons for which kubelet has a container wait.
const (
	creating     = "ContainerCreating"
	initializing = "PodInitializing"
	pullFailed   = "ErrImagePull"
	pullBackOff  = "ImagePullBackOff"
	crashBackOff = "CrashLoopBackOff"
)

// CrashesOn is a pod's annotation for an application that starts on a build, such as WS2025, and then exits with 3.
const CrashesOn = "simulated.example.com/crashes-on"

// restartsShown is where a crash loop stands still, so that a test can wait for its end.
const restartsShown = 2

// podStep takes a pod's status one step on. A container that fails shows its error first, and its back-off a step later.
type podStep struct {
	runtime  *containerRuntime
	node     Node
	handler  string
	pod      *corev1.Pod
	warnings []warning
}

func (s *podStep) warnf(reason, format string, args ...any) {
	s.warnings = append(s.warnings, warning{reason, fmt.Sprintf(format, args...)})
}

func (s *podStep) take(ctx context.Context) error {
	spec, status := &s.pod.Spec, &s.pod.Status
	if len(status.ContainerStatuses) == 0 {
		reason := creating
		if len(spec.InitContainers) > 0 {
			reason = initializing
		}
		status.InitContainerStatuses = allWaiting(spec.InitContainers, reason)
		status.ContainerStatuses = allWaiting(spec.Containers, reason)
	}
	defer s.summarise()
	if fault := sandboxFault(s.node, s.handler); fault != "" {
		s.warnf("FailedCreatePodSandBox", "Failed to create pod sandbox: %s", fault)
		return nil
	}
	for i, container := range spec.InitContainers {
		own := &status.InitContainerStatuses[i]
		isSidecar := container.RestartPolicy != nil
		if err := s.advance(ctx, container, own, !isSidecar); err != nil || !own.Ready {
			return err
		}
	}
	for i, container := range spec.Containers {
		if err := s.advance(ctx, container, &status.ContainerStatuses[i], false); err != nil {
			return err
		}
	}
	return nil
}

func allWaiting(containers []corev1.Container, reason string) (statuses []corev1.ContainerStatus) {
	for _, container := range containers {
		statuses = append(statuses, corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: waiting(reason, "")})
	}
	return statuses
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func waitsFor(status *corev1.ContainerStatus) string {
	return ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{}).Reason
}

func hasCrashed(status *corev1.ContainerStatus) bool {
	return status.State.Terminated != nil && status.State.Terminated.ExitCode != 0
}

func isDueToRestart(status *corev1.ContainerStatus) bool {
	return waitsFor(status) == crashBackOff && status.RestartCount < restartsShown
}

// advance takes one container a step on. completes is set for one that ends when its work is done.
func (s *podStep) advance(ctx context.Context, container corev1.Container, status *corev1.ContainerStatus, completes bool) error {
	switch reason := waitsFor(status); {
	case reason == creating, reason == initializing, isDueToRestart(status):
		return s.start(ctx, container, status, completes)
	case reason == pullFailed:
		status.State = waiting(pullBackOff, fmt.Sprintf("Back-off pulling image %q: %s: %s", container.Image, pullFailed, status.State.Waiting.Message))
		s.warnf("Failed", "Error: %s", pullBackOff)
	case hasCrashed(status) && s.pod.Spec.RestartPolicy != corev1.RestartPolicyNever:
		status.RestartCount++
		status.LastTerminationState = status.State
		status.State = waiting(crashBackOff, "back-off 10s restarting failed container="+container.Name)
		s.warnf("BackOff", "Back-off restarting failed container %s", container.Name)
	}
	return nil
}

func (s *podStep) start(ctx context.Context, container corev1.Container, status *corev1.ContainerStatus, completes bool) error {
	pulled, err := s.runtime.pull(ctx, s.node, container.Image)
	if refusal, isFinal := errors.AsType[pullFailure](err); isFinal {
		status.State = waiting(pullFailed, string(refusal))
		s.warnf("Failed", "Failed to pull image %q: %s", container.Image, refusal)
		return nil
	} else if err != nil {
		return err
	}
	status.ImageID = pulled.id
	exit := run(pulled, s.node, s.handler, isHostProcess(s.pod))
	if build, crashes := s.pod.Annotations[CrashesOn]; crashes && exit == nil && build == s.node.Build {
		exit = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 3}
	}
	status.Ready = exit == nil
	switch {
	case exit != nil:
		status.State = corev1.ContainerState{Terminated: exit}
		if exit.Reason == startError {
			s.warnf("Failed", "Error: %s", exit.Message)
		}
	case completes:
		status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
	default:
		status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	}
	return nil
}

// summarise sets the pod's phase and readiness from its containers'.
func (s *podStep) summarise() {
	status := &s.pod.Status
	status.Phase = phaseOf(s.pod)
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready }) {
		ready.Status = corev1.ConditionFalse
	}
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	status.Conditions = append(status.Conditions, ready)
}

// phaseOf is Running once every container has been created, even if none of them runs.
func phaseOf(pod *corev1.Pod) corev1.PodPhase {
	restarts := pod.Spec.RestartPolicy != corev1.RestartPolicyNever
	crashed := func(status corev1.ContainerStatus) bool { return hasCrashed(&status) }
	lives := func(status corev1.ContainerStatus) bool { return !hasCrashed(&status) }
	wasNeverCreated := func(status corev1.ContainerStatus) bool { return status.ImageID == "" }
	switch status := &pod.Status; {
	case !restarts && slices.ContainsFunc(status.InitContainerStatuses, crashed):
		return corev1.PodFailed
	case slices.ContainsFunc(status.ContainerStatuses, wasNeverCreated):
		return corev1.PodPending
	case restarts || slices.ContainsFunc(status.ContainerStatuses, lives):
		return corev1.PodRunning
	default:
		return corev1.PodFailed
	}
}

// isSettled reports whether no further step would change a pod.
func isSettled(pod *corev1.Pod) bool {
	isOnItsWay := func(status corev1.ContainerStatus) bool {
		willRestart := hasCrashed(&status) && pod.Spec.RestartPolicy != corev1.RestartPolicyNever
		return willRestart || isDueToRestart(&status) || waitsFor(&status) == pullFailed
	}
	return len(pod.Status.ContainerStatuses) > 0 && !slices.ContainsFunc(allStatuses(pod), isOnItsWay)
}

func allStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func isHostProcess(pod *corev1.Pod) bool {
	s := pod.Spec.SecurityContext
	return s != nil && s.WindowsOptions != nil && s.WindowsOptions.HostProcess != nil && *s.WindowsOptions.HostProcess
}

// Started reports whether all of a simulated pod's containers run. If they never will, it says why, beginning with kubelet's reason.
func Started(pod *corev1.Pod) (started bool, whyNot string) {
	if pod.Status.Reason != "" {
		return false, pod.Status.Reason + ": " + pod.Status.Message
	}
	if !isSettled(pod) {
		return false, ""
	}
	for _, status := range allStatuses(pod) {
		if why := faultOf(&status); why != "" {
			return false, why
		}
	}
	return true, ""
}

func faultOf(status *corev1.ContainerStatus) string {
	describe := func(exit *corev1.ContainerStateTerminated) string {
		return cmp.Or(exit.Message, fmt.Sprint("exit code ", exit.ExitCode))
	}
	switch reason := waitsFor(status); {
	case hasCrashed(status):
		return status.State.Terminated.Reason + ": " + describe(status.State.Terminated)
	case status.LastTerminationState.Terminated != nil && reason != "":
		return reason + ": " + describe(status.LastTerminationState.Terminated)
	case reason == pullBackOff:
		_, cause, _ := strings.Cut(status.State.Waiting.Message, pullFailed+": ")
		return reason + ": " + cause
	case reason != "":
		return reason + ": only an event says why"
	default:
		return ""
	}
}
