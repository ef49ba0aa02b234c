package explain

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"gomodules.xyz/jsonpatch/v2"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// AskAPIServer sends each new pod as a dry run, and fails those that a house rule or another webhook refuses.
// It returns a note for each namespace in which it could not ask.
func (r *Report) AskAPIServer(ctx context.Context, api *cluster.API) (notes []string) {
	refusals := make([]*cluster.Refusal, len(r.Items))
	var group errgroup.Group
	group.SetLimit(8)
	for i, item := range r.Items {
		// A stored pod has had its answer, and one that winfit's own policies deny needs none.
		if item.Stored == nil && !item.isDenied() {
			group.Go(func() error {
				refusals[i] = item.ask(ctx, api)
				return nil
			})
		}
	}
	_ = group.Wait() // a failure is a refusal too
	noted := sets.New[string]()
	for i, item := range r.Items {
		if refusals[i] != nil && !noted.Has(item.Namespace) {
			noted.Insert(item.Namespace)
			notes = append(notes, message.Line(fmt.Sprintf("the API server could not be asked whether it admits the pods of %s: %s", item.title(), refusals[i].Words)))
		}
	}
	return notes
}

func (item *Item) isDenied() bool {
	return slices.ContainsFunc(item.Reasons, func(why cluster.Reason) bool { return why.Code == reason.CodeDenied })
}

// ask returns a refusal that says nothing of the pod, or nil.
func (item *Item) ask(ctx context.Context, api *cluster.API) *cluster.Refusal {
	send := func(changes []jsonpatch.Operation, labels map[string]string) *cluster.Refusal {
		pod, err := item.asCreated(changes, labels)
		if err != nil {
			return &cluster.Refusal{Words: err.Error()}
		}
		return api.DryRun(ctx, item.Namespace, pod)
	}
	refusal := send(injection.Patch(item.subject.Pod, item.next.Pod), nil)
	if refusal == nil || !refusal.ByRule {
		return refusal
	}
	why := reason.RefusedByCluster{Words: refusal.Words}
	// Only that label keeps winfit from the pod, and a rule may refuse the label itself.
	switch asWritten := send(nil, map[string]string{v1alpha1.SkipLabel: "true"}); {
	case asWritten == nil, !asWritten.ByRule:
		why.PassesAsWritten = true
	case asWritten.Words != refusal.Words:
		why.OtherWords = asWritten.Words
	}
	item.overrule(verdict.WontStart, why)
	return nil
}

// asCreated returns the pod that the workload's controller would send, with some changes and further labels.
func (item *Item) asCreated(changes []jsonpatch.Operation, more map[string]string) ([]byte, error) {
	changed, err := manifest.Patched(item.written, changes)
	if err != nil {
		return nil, err
	}
	var pod unstructured.Unstructured
	if err := pod.UnmarshalJSON(changed); err != nil {
		return nil, err
	}
	if w := item.subject; w.Kind != workload.Pod {
		owner, ownLabels := controllerOf(w)
		more = labels.Merge(more, ownLabels)
		pod.SetName("")
		pod.SetGenerateName(owner.Name + "-")
		pod.SetOwnerReferences([]metav1.OwnerReference{owner})
		if err := addClaims(&pod, &w.Workload); err != nil {
			return nil, err
		}
	}
	pod.SetLabels(labels.Merge(pod.GetLabels(), more))
	return pod.MarshalJSON()
}

// controllerOf returns the owner of a workload's pods, named as Kubernetes names it, and the labels that it adds.
func controllerOf(w *manifest.Workload) (metav1.OwnerReference, map[string]string) {
	const hash, run = "dryrun", "00000000"
	owner := metav1.OwnerReference{APIVersion: w.Object.APIVersion, Kind: w.Object.Kind, Name: strings.TrimSuffix(w.Name, "-"), UID: "dry-run", Controller: new(true)}
	switch w.Kind {
	case workload.Deployment:
		owner.Kind = string(workload.ReplicaSet)
		owner.Name += "-" + hash
		return owner, map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	case workload.StatefulSet:
		ordinal := strconv.Itoa(w.FirstOrdinal)
		return owner, map[string]string{
			appsv1.StatefulSetPodNameLabel: owner.Name + "-" + ordinal, appsv1.PodIndexLabel: ordinal, appsv1.StatefulSetRevisionLabel: hash,
		}
	case workload.DaemonSet:
		return owner, map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: hash, "pod-template-generation": "1"}
	case workload.CronJob:
		owner.Kind = string(workload.Job)
		owner.Name += "-" + run
		fallthrough
	case workload.Job:
		uid := string(owner.UID)
		return owner, map[string]string{batchv1.JobNameLabel: owner.Name, "job-name": owner.Name, batchv1.ControllerUidLabel: uid, "controller-uid": uid}
	default:
		return owner, nil
	}
}

// addClaims gives a StatefulSet's pod the volumes of its first replica.
func addClaims(pod *unstructured.Unstructured, w *workload.Workload) error {
	if len(w.ClaimTemplates) == 0 {
		return nil
	}
	volumes, _, _ := unstructured.NestedSlice(pod.Object, "spec", "volumes")
	for _, name := range w.ClaimTemplates {
		claim := fmt.Sprintf("%s-%s-%d", name, w.Name, w.FirstOrdinal)
		volumes = append(volumes, map[string]any{"name": name, "persistentVolumeClaim": map[string]any{"claimName": claim}})
	}
	return unstructured.SetNestedSlice(pod.Object, volumes, "spec", "volumes")
}
