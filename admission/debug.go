package admission

import (
	"context"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// CheckDebugContainers returns the handler that warns of an ephemeral container which its pod's node cannot run.
func (h *Webhooks) CheckDebugContainers() http.Handler {
	return serve(h, DebugWebhook, h.checkDebugContainers)
}

func (h *Webhooks) checkDebugContainers(ctx context.Context, r *request[podfields.Pod]) (answer, error) {
	added := newDebugContainers(r)
	if len(added) == 0 {
		return answer{}, nil
	}
	pod, err := r.Object.Core()
	if err != nil {
		return passedOver(err), nil
	}
	pod.Namespace = r.Namespace
	cluster, err := h.Source.Cluster(ctx, pod.Spec.NodeName)
	if cluster == nil {
		return answer{}, err
	}
	namespace, err := h.Source.Namespace(ctx, r.Namespace)
	if err != nil {
		return answer{}, err
	}
	if cluster.Examine(pod, namespace).Settings().Mode == v1alpha1.ModeDisabled {
		return answer{}, nil
	}
	pod.Spec.InitContainers = nil
	pod.Spec.Volumes = nil
	pod.Spec.Containers = added
	answers := h.Source.Images(ctx, cluster.Config(), pod, cluster.Config().Lookups(pod))
	evaluator := verdict.Evaluator{Cluster: cluster, Namespace: namespace, Answers: answers}
	return answer{warnings: message.Each(evaluator.DebugFailures(pod))}, nil
}

func newDebugContainers(r *request[podfields.Pod]) []corev1.Container {
	if r.SubResource != "ephemeralcontainers" {
		return nil
	}
	if r.Object == nil || r.OldObject == nil {
		return nil
	}
	earlier := r.OldObject.EphemeralContainers()
	return slices.DeleteFunc(r.Object.EphemeralContainers(), func(c corev1.Container) bool {
		return slices.ContainsFunc(earlier, func(old corev1.Container) bool { return old.Name == c.Name })
	})
}
