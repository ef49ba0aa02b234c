package admission

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/kube/probe"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
)

// MutatePods returns the handler that places new pods.
func (h *Webhooks) MutatePods() http.Handler { return serve(h, metrics.PodWebhook, h.mutatePod) }

func (h *Webhooks) mutatePod(ctx context.Context, r *request[podfields.Pod]) (answer, error) {
	if r.Kind.Kind == "RuntimeClass" && r.DryRun && r.Object != nil && r.Object.Metadata.Labels[probe.Label] != "" {
		return answer{patch: []byte(probe.Answer), isProbe: true}, nil
	}
	// A pod's class cannot change after its creation.
	isPod := r.Kind.Group == "" && r.Kind.Kind == "Pod" && r.SubResource == ""
	if !isPod || r.Operation != admissionv1.Create {
		return answer{}, nil
	}
	if r.Object == nil {
		return answer{}, errors.New("the review holds no pod")
	}
	pod, err := r.Object.Core()
	if err != nil {
		return passedOver(err), nil
	}
	if r.Namespace != "" {
		pod.Namespace = r.Namespace
	}
	source := h.source(credentials.OfPod)
	cluster, err := source.Cluster(ctx, policy.TiedNode(pod))
	if cluster == nil {
		return answer{}, err
	}
	namespace, err := source.Namespace(ctx, pod.Namespace)
	if err != nil {
		return answer{}, err
	}

	images := lookups{source: source, pod: pod}
	decide := func(cluster *policy.Cluster) policy.Decision {
		examined := cluster.ExamineIn(pod, namespace)
		return examined.Decide(images.of(ctx, cluster.Config(), examined.Wanted()))
	}
	decision := decide(cluster)
	if settled := h.settled(ctx, cluster, decide); settled != cluster {
		decision = decide(settled)
	}
	h.Metrics.Decided(&decision)
	if log := h.Log.V(1); log.Enabled() {
		log.Info("decided", "namespace", pod.Namespace, "pod", pod.Name, "generateName", pod.GenerateName,
			"outcome", decision.Outcome, "message", decision.Message, "dryRun", r.DryRun)
	}

	a := answer{warnings: decision.Warnings}
	if operations := Patch(pod, decision.Pod); len(operations) > 0 {
		a.patch, err = json.Marshal(operations)
	}
	return a, err
}
