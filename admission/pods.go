package admission

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/winfit/winfit/internal/credentials"
	"github.com/winfit/winfit/internal/metrics"
	"github.com/winfit/winfit/internal/podfields"
	"github.com/winfit/winfit/policy"
)

// MutatePods returns the handler that places new pods.
func (h *Webhooks) MutatePods() http.Handler { return serve(h, metrics.PodWebhook, h.mutatePod) }

func (h *Webhooks) mutatePod(ctx context.Context, deadline time.Time, r *request[podfields.Pod]) (answer, error) {
	// A pod's class cannot change after its creation.
	if r.Operation != admissionv1.Create || r.SubResource != "" || r.Kind.Group != "" || r.Kind.Kind != "Pod" {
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
	snapshot := h.Store.SnapshotWith(policy.TiedNode(pod))
	if ok, err := usable(snapshot); !ok {
		return answer{}, err
	}
	namespaceLabels, err := h.Store.NamespaceLabels(ctx, deadline, pod.Namespace)
	if err != nil {
		return answer{}, err
	}

	examined := snapshot.Cluster.Examine(pod, namespaceLabels)
	decision := examined.Decide(h.Resolver.Lookup(ctx, deadline, snapshot.Cluster.Config(), examined.Wanted(), credentials.OfPod(pod)))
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
