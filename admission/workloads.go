package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// owner is any workload but a pod.
type owner struct {
	Metadata podfields.Metadata `json:"metadata"`
	Spec     json.RawMessage    `json:"spec"`
}

func (o *owner) template(kind workload.Resource) json.RawMessage {
	return workload.Field(o.Spec, kind.Path()[1:]...)
}

// CheckWorkloads returns the handler that warns of workloads whose pods will not fit.
func (h *Webhooks) CheckWorkloads() http.Handler {
	return serve(h, WorkloadWebhook, h.checkWorkload)
}

// newTemplate returns nil unless the request brings a template that has not been checked.
func newTemplate(r *request[owner]) json.RawMessage {
	kind, _ := workload.ResourceOf(r.groupKind())
	if kind.Template == "" || r.SubResource != "" {
		return nil
	}
	// The runs of a CronJob were checked with it.
	if r.Object == nil || workload.IsPartOfOwner(r.groupKind(), &metav1.ObjectMeta{OwnerReferences: r.Object.Metadata.OwnerReferences}) {
		return nil
	}
	template := r.Object.template(kind)
	if r.OldObject != nil && bytes.Equal(r.OldObject.template(kind), template) {
		return nil
	}
	return template
}

func (h *Webhooks) checkWorkload(ctx context.Context, r *request[owner]) (answer, error) {
	written := newTemplate(r)
	if written == nil {
		return answer{}, nil
	}
	source := h.TemplateSource
	if source == nil {
		source = h.Source
	}
	cluster, err := source.Cluster(ctx, "")
	if cluster == nil {
		return answer{}, err
	}
	var template podfields.Pod
	namespace, err := source.Namespace(ctx, r.Namespace)
	if err = errors.Join(err, kjson.Unmarshal(written, &template)); err != nil {
		return answer{}, err
	}
	pod, err := template.Core()
	if err != nil {
		return passedOver(err), nil
	}
	if !podspec.NamesEveryImage(pod) {
		return answer{}, nil
	}
	w := workload.New(workload.Kind(r.Kind.Kind), r.Namespace, r.Object.Metadata.Name, pod)
	// Where the admin has turned winfit off, only a denial is worth a word, and that needs no registry.
	disabled := cluster.Examine(w.Pod, namespace).Settings().Mode == v1alpha1.ModeDisabled
	images := lookups{source: source, pod: w.Pod}
	evaluate := func(cluster *policy.Cluster) verdict.Result {
		evaluator := verdict.Evaluator{Cluster: cluster, Namespace: namespace, AssumeEnforce: true}
		if !disabled {
			evaluator.Answers = images.of(ctx, cluster.Config(), evaluator.Lookups(w.Pod))
		}
		return evaluator.Evaluate(w)
	}
	result := evaluate(h.settled(ctx, cluster, func(cluster *policy.Cluster) policy.Decision { return evaluate(cluster).Decision }))
	if disabled && result.Denial == nil {
		return answer{}, nil
	}
	warnings := warningsAbout(&result, r.DryRun)
	// One apply may hold many workloads, and kubectl does not say which a warning is about.
	for i, warning := range warnings {
		warnings[i] = fmt.Sprintf("%s %.253q: %s", w.Kind, w.Name, warning)
	}
	return answer{warnings: warnings}, nil
}

// warningsAbout tells of what is wrong and, on a dry run, also of what is right or could not be checked.
func warningsAbout(r *verdict.Result, dryRun bool) []string {
	if r.Denial != nil {
		return append([]string{message.Of(reason.Denied{Cause: r.Denial})}, message.Each(r.Decision.Warnings)...)
	}
	warnings := message.Each(r.Warnings())
	if r.Verdict.IsBad() {
		return append(warnings, message.Each(r.FurtherReasons())...)
	}
	if !dryRun {
		return warnings
	}
	if r.Decision.Outcome.IsPlaced() {
		warnings = slices.Insert(warnings, 0, r.Decision.Message()+nodesOf(r))
	}
	return append(warnings, message.Each(r.FurtherReasons())...)
}

func nodesOf(r *verdict.Result) string {
	names := verdict.NodeNames(r.Where(verdict.Group.MayUse))
	if len(names) == 0 || r.Decision.Settings.Mode == v1alpha1.ModeAudit {
		return ""
	}
	return " (nodes: " + text.FirstFew(names, 3) + ")"
}
