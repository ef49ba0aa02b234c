package admission

import (
	"context"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// CheckDebugContainers returns the handler that warns of an ephemeral container which its pod's node cannot run.
func (h *Webhooks) CheckDebugContainers() http.Handler {
	return serve(h, metrics.DebugWebhook, h.checkDebugContainers)
}

func (h *Webhooks) checkDebugContainers(ctx context.Context, r *request[podfields.Pod]) (answer, error) {
	if r.SubResource != "ephemeralcontainers" || r.Object == nil || r.OldObject == nil {
		return answer{}, nil
	}
	pod, err := r.Object.Core()
	if err != nil {
		return passedOver(err), nil
	}
	pod.Namespace = r.Namespace
	earlier := r.OldObject.EphemeralContainers()
	added := slices.DeleteFunc(r.Object.EphemeralContainers(), func(c corev1.Container) bool {
		return slices.ContainsFunc(earlier, func(old corev1.Container) bool { return old.Name == c.Name })
	})
	source := h.source(credentials.OfPod)
	cluster, err := source.Cluster(ctx, pod.Spec.NodeName)
	if cluster == nil || len(added) == 0 {
		return answer{}, err
	}
	namespace, err := source.Namespace(ctx, r.Namespace)
	if err != nil || cluster.Examine(pod, namespace.Labels).Settings().Mode == v1alpha1.ModeDisabled {
		return answer{}, err
	}
	pod.Spec.InitContainers = nil
	pod.Spec.Containers = added
	evaluator := verdict.Evaluator{Cluster: cluster, Namespace: namespace, Answers: source.Images(ctx, cluster.Config(), pod, cluster.Config().Lookups(pod))}
	return answer{warnings: message.Each(evaluator.DebugFailures(pod))}, nil
}
