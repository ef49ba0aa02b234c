package simnode

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (f *Fleet) sync(ctx context.Context, pod *corev1.Pod) error {
	node, starts, ours := f.node(pod.Spec.NodeName)
	switch {
	case !ours:
		return nil
	case pod.DeletionTimestamp != nil:
		return f.api.Delete(ctx, pod.DeepCopy(), client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded:
		return nil
	}
	if f.admitted[pod.UID] != starts {
		if rejected, err := f.admit(ctx, pod.DeepCopy(), node); rejected || err != nil {
			return err
		}
		f.admitted[pod.UID] = starts
	}
	if len(pod.Status.ContainerStatuses) > 0 {
		return nil
	}
	pod = pod.DeepCopy()
	handler, err := f.handlerOf(ctx, pod)
	if err != nil {
		return err
	}
	if err := f.start(ctx, pod, node, handler); err != nil {
		return err
	}
	return f.api.Status().Update(ctx, pod)
}

// admit is kubelet's own admission, which it repeats for every pod when it restarts.
// It goes by the stored node, which has the labels that users have added.
func (f *Fleet) admit(ctx context.Context, pod *corev1.Pod, node Node) (rejected bool, err error) {
	var stored corev1.Node
	if err := f.api.Get(ctx, client.ObjectKey{Name: node.Name}, &stored); err != nil {
		return false, err
	}
	var reason string
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&stored); !matches {
		reason = "NodeAffinity"
	} else if pod.Spec.OS != nil && string(pod.Spec.OS.Name) != node.os() {
		reason = "PodOSNotSupported"
	} else {
		return false, nil
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: reason, QOSClass: pod.Status.QOSClass, Message: "the kubelet rejected the pod"}
	return true, f.api.Status().Update(ctx, pod)
}

func (f *Fleet) handlerOf(ctx context.Context, pod *corev1.Pod) (string, error) {
	var class nodev1.RuntimeClass
	if pod.Spec.RuntimeClassName == nil {
		return "", nil
	}
	err := f.api.Get(ctx, client.ObjectKey{Name: *pod.Spec.RuntimeClassName}, &class)
	return class.Handler, err
}

// start sets the status. If one container cannot start, none is shown as running.
func (f *Fleet) start(ctx context.Context, pod *corev1.Pod, node Node, handler string) error {
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	ready := corev1.ConditionTrue
	pod.Status.Phase = corev1.PodRunning
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		err := f.runtime.start(ctx, node, handler, isHostProcess(pod), container)
		failed, isFailure := errors.AsType[*startFailure](err)
		if err != nil && !isFailure {
			return err
		}
		if isFailure {
			state, ready = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: failed.reason, Message: failed.message}}, corev1.ConditionFalse
			pod.Status.Phase = failed.phase
			break
		}
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: ready == corev1.ConditionTrue,
		})
	}
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()})
	return nil
}

func isHostProcess(pod *corev1.Pod) bool {
	s := pod.Spec.SecurityContext
	return s != nil && s.WindowsOptions != nil && s.WindowsOptions.HostProcess != nil && *s.WindowsOptions.HostProcess
}

// Started reports whether a pod's containers run and, if they do not, why.
func Started(pod *corev1.Pod) (started bool, whyNot string) {
	switch statuses := pod.Status.ContainerStatuses; {
	case pod.Status.Phase == corev1.PodFailed:
		return false, pod.Status.Reason + ": " + pod.Status.Message
	case len(statuses) == 0:
		return false, ""
	case statuses[0].State.Waiting != nil:
		return false, statuses[0].State.Waiting.Reason + ": " + statuses[0].State.Waiting.Message
	default:
		return statuses[0].State.Running != nil, ""
	}
}
