package simnode

import (
	"context"
	"crypto/sha256"
	"fmt"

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
	if isSettled(pod) {
		return nil
	}
	handler, err := f.handlerOf(ctx, pod)
	if err != nil {
		return err
	}
	step := &podStep{runtime: f.runtime, node: node, handler: handler, pod: pod.DeepCopy()}
	if err := step.take(ctx); err != nil {
		return err
	}
	return f.report(ctx, step.pod, step.warnings...)
}

// admit is kubelet's own admission, which it repeats for every pod when it restarts.
// It goes by the stored node, which has the labels that users have added.
func (f *Fleet) admit(ctx context.Context, pod *corev1.Pod, node Node) (rejected bool, err error) {
	var stored corev1.Node
	if err := f.api.Get(ctx, client.ObjectKey{Name: node.Name}, &stored); err != nil {
		return false, err
	}
	var why warning
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&stored); !matches {
		why = warning{"NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"}
	} else if pod.Spec.OS != nil && string(pod.Spec.OS.Name) != node.os() {
		why = warning{"PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"}
	} else {
		return false, nil
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: why.reason, Message: "Pod was rejected: " + why.message, QOSClass: pod.Status.QOSClass}
	return true, f.report(ctx, pod, why)
}

func (f *Fleet) handlerOf(ctx context.Context, pod *corev1.Pod) (string, error) {
	var class nodev1.RuntimeClass
	if pod.Spec.RuntimeClassName == nil {
		return "", nil
	}
	err := f.api.Get(ctx, client.ObjectKey{Name: *pod.Spec.RuntimeClassName}, &class)
	return class.Handler, err
}

// warning is an event about a pod.
type warning struct{ reason, message string }

// report writes the events first, so that whoever sees the status finds them. A second try writes none twice.
func (f *Fleet) report(ctx context.Context, pod *corev1.Pod, warnings ...warning) error {
	for _, w := range warnings {
		id := sha256.Sum256([]byte(string(pod.UID) + w.reason + w.message))
		err := f.api.Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: fmt.Sprintf("kubelet.%x", id[:12])},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Source:         corev1.EventSource{Component: "kubelet", Host: pod.Spec.NodeName},
			Type:           corev1.EventTypeWarning,
			Reason:         w.reason,
			Message:        w.message,
			Count:          1,
			FirstTimestamp: metav1.Now(),
			LastTimestamp:  metav1.Now(),
		})
		if client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return f.api.Status().Update(ctx, pod)
}
