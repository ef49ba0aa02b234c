package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/kube/probe"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/podspec"
)

// MutatePods returns the handler that places new pods, and keeps their placement through an update.
func (h *Webhooks) MutatePods() http.Handler { return serve(h, PodWebhook, h.mutatePod) }

func (h *Webhooks) mutatePod(ctx context.Context, r *request[podfields.Pod]) (answer, error) {
	if isProbe(r) {
		return answer{patch: []byte(probe.Answer), isProbe: true}, nil
	}
	switch {
	case !r.isAbout(schema.GroupKind{Kind: "Pod"}):
		return answer{}, nil
	case r.Operation == admissionv1.Update:
		return keepPlacement(r)
	case r.Operation != admissionv1.Create:
		return answer{}, nil
	case r.Object == nil:
		return answer{}, errors.New("the review holds no pod")
	default:
		return h.placePod(ctx, r)
	}
}

// keepPlacement decides nothing, since a pod's class cannot change after its creation.
func keepPlacement(r *request[podfields.Pod]) (a answer, err error) {
	if r.Object == nil || r.OldObject == nil {
		return answer{}, nil
	}
	stored, storedErr := r.OldObject.Core()
	updated, updatedErr := r.Object.Core()
	if err := cmp.Or(storedErr, updatedErr); err != nil {
		return passedOver(err), nil
	}
	if operations := injection.Restore(stored, updated); len(operations) > 0 {
		a.patch, err = json.Marshal(operations)
	}
	return a, err
}

func (h *Webhooks) placePod(ctx context.Context, r *request[podfields.Pod]) (answer, error) {
	pod, err := r.Object.Core()
	if err != nil {
		return passedOver(err), nil
	}
	if r.Namespace != "" {
		pod.Namespace = r.Namespace
	}
	cluster, err := h.Source.Cluster(ctx, podspec.TiedNode(pod))
	if cluster == nil {
		return answer{}, err
	}
	namespace, err := h.Source.Namespace(ctx, pod.Namespace)
	if err != nil {
		return answer{}, err
	}

	images := lookups{source: h.Source, pod: pod}
	decide := func(cluster *policy.Cluster) policy.Decision {
		examined := cluster.Examine(pod, namespace)
		return examined.Decide(images.of(ctx, cluster.Config(), examined.Wanted()))
	}
	decision := decide(cluster)
	if settled := h.settled(ctx, cluster, decide); settled != cluster {
		decision = decide(settled)
	}
	if h.Observer.Decided != nil {
		h.Observer.Decided(&decision)
	}
	if log := h.Log.V(1); log.Enabled() {
		log.Info("decided", "namespace", pod.Namespace, "pod", pod.Name, "generateName", pod.GenerateName,
			"outcome", decision.Outcome, "message", decision.Message(), "dryRun", r.DryRun)
	}

	a := answer{warnings: message.Each(decision.Warnings)}
	if operations := injection.Patch(pod, decision.Pod); len(operations) > 0 {
		a.patch, err = json.Marshal(operations)
	}
	return a, err
}

// isProbe reports whether a request is the dry run by which winfit checks that it is called.
func isProbe(r *request[podfields.Pod]) bool {
	if r.Kind.Kind != "RuntimeClass" || r.Object == nil {
		return false
	}
	return r.DryRun && r.Object.Metadata.Labels[probe.Label] != ""
}
