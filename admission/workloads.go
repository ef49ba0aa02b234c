package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/internal/credentials"
	"github.com/winfit/winfit/internal/metrics"
	"github.com/winfit/winfit/internal/podfields"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// owner is any workload but a pod.
type owner struct {
	Metadata podfields.Metadata `json:"metadata"`
	Spec     struct {
		Template    json.RawMessage `json:"template"`
		JobTemplate *owner          `json:"jobTemplate"`
	} `json:"spec"`
}

func (o *owner) template() json.RawMessage {
	if o.Spec.JobTemplate != nil {
		return o.Spec.JobTemplate.Spec.Template
	}
	return o.Spec.Template
}

// CheckWorkloads returns the handler that warns of workloads whose pods will not fit.
func (h *Webhooks) CheckWorkloads() http.Handler {
	return serve(h, metrics.WorkloadWebhook, h.checkWorkload)
}

// templateChanged reports whether the request brings a template that has not been checked.
func templateChanged(r *request[owner]) bool {
	path, isWorkload := workload.TemplatePath(schema.GroupKind{Group: r.Kind.Group, Kind: r.Kind.Kind})
	if !isWorkload || len(path) == 0 || r.SubResource != "" || r.Object == nil {
		return false
	}
	ofCronJob := slices.ContainsFunc(r.Object.Metadata.OwnerReferences, func(o metav1.OwnerReference) bool {
		return workload.Kind(o.Kind) == workload.CronJob
	})
	return !ofCronJob && (r.OldObject == nil || !bytes.Equal(r.OldObject.template(), r.Object.template()))
}

func (h *Webhooks) checkWorkload(ctx context.Context, deadline time.Time, r *request[owner]) (answer, error) {
	if !templateChanged(r) {
		return answer{}, nil
	}
	snapshot := h.Store.Snapshot()
	if ok, err := usable(snapshot); !ok {
		return answer{}, err
	}
	var template podfields.Pod
	namespaceLabels, err := h.Store.NamespaceLabels(ctx, deadline, r.Namespace)
	if err = errors.Join(err, kjson.Unmarshal(r.Object.template(), &template)); err != nil {
		return answer{}, err
	}
	pod, err := template.Core()
	if err != nil {
		return passedOver(err), nil
	}
	w := workload.New(workload.Kind(r.Kind.Kind), r.Namespace, r.Object.Metadata.Name, pod)
	judge := workload.Judge{Cluster: snapshot.Cluster, NamespaceLabels: namespaceLabels}
	judge.Answers = h.Resolver.Lookup(ctx, deadline, snapshot.Cluster.Config(), judge.Lookups(w), credentials.OfTemplate(w.Pod))
	return answer{warnings: warningsAbout(w, judge.Assess(w), r.DryRun)}, nil
}

func warningsAbout(w workload.Workload, a workload.Assessment, dryRun bool) []string {
	if a.Settings.Mode == v1alpha1.ModeDisabled && a.Denial == "" {
		return nil
	}
	var warnings []string
	switch {
	case a.Denial != "":
		warnings = append(warnings, "its pods will be denied: "+a.Denial)
	case a.Fits() && a.Outcome == v1alpha1.Placed && len(a.Reach) == 0:
		// The nodes that fit have a taint that will not go by itself.
		warnings = append(warnings, a.Message)
	case dryRun && a.Fits() && a.Outcome != v1alpha1.Skipped:
		warnings = append(warnings, a.Message+nodesOf(&a))
	}
	warnings = append(warnings, a.Warnings...)
	// One apply may hold many workloads, and kubectl does not say which a warning is about.
	for i, warning := range warnings {
		warnings[i] = fmt.Sprintf("%s %.253q: %s", w.Kind, w.Name, warning)
	}
	return warnings
}

func nodesOf(a *workload.Assessment) string {
	const shown = 3
	switch names := workload.NodeNames(a.Reach); {
	case len(names) == 0 || a.Settings.Mode == v1alpha1.ModeAudit:
		return ""
	case len(names) > shown:
		return fmt.Sprintf(" (nodes: %s and %d more)", strings.Join(names[:shown], ", "), len(names)-shown)
	default:
		return " (nodes: " + strings.Join(names, ", ") + ")"
	}
}
