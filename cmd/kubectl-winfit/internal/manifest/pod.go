package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	strictjson "sigs.k8s.io/json"

	"github.com/winfit/winfit/policy/workload"
)

// AsPod returns the template as a pod, with every field that its author wrote.
func (w *Workload) AsPod() (json.RawMessage, error) {
	pod := struct {
		APIVersion string                     `json:"apiVersion"`
		Kind       string                     `json:"kind"`
		Metadata   map[string]json.RawMessage `json:"metadata"`
		Spec       json.RawMessage            `json:"spec"`
	}{}
	if err := json.Unmarshal(w.Template, &pod); err != nil {
		return nil, err
	}
	pod.APIVersion = "v1"
	pod.Kind = "Pod"
	if pod.Metadata == nil {
		pod.Metadata = map[string]json.RawMessage{}
	}
	delete(pod.Metadata, "managedFields")
	text, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	operations := []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/namespace", w.Pod.Namespace)}
	if w.Stored != nil && w.Stored.Spec.NodeName != w.Pod.Spec.NodeName {
		operations = append(operations, jsonpatch.NewOperation("remove", "/spec/nodeName", nil))
	}
	return Patched(text, operations)
}

// AsCreated returns the pod that the workload's controller would send, with some changes and further labels.
func (w *Workload) AsCreated(changes []jsonpatch.Operation, more map[string]string) ([]byte, error) {
	written, err := w.AsPod()
	if err != nil {
		return nil, err
	}
	changed, err := Patched(written, changes)
	if err != nil {
		return nil, err
	}
	var pod unstructured.Unstructured
	if err := pod.UnmarshalJSON(changed); err != nil {
		return nil, err
	}
	if w.Kind != workload.Pod {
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
func controllerOf(w *Workload) (metav1.OwnerReference, map[string]string) {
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

// UnknownFields returns the first few fields of the pod's spec that Kubernetes does not know. Only its own kinds are held to that.
func (w *Workload) UnknownFields() (paths []string) {
	const most = 5
	// What an API server sends is right, even if it is newer than this program.
	if !workload.IsBuiltInGroup(w.Object.GroupKind().Group) || w.Source.File == "" {
		return nil
	}
	// A value of the wrong type is left to kubectl to refuse.
	unknown, _ := strictjson.UnmarshalStrict(workload.Field(w.Template, "spec"), &corev1.PodSpec{}, strictjson.DisallowUnknownFields)
	for _, err := range unknown[:min(len(unknown), most)] {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			paths = append(paths, "spec."+field.FieldPath())
		}
	}
	return paths
}

// RefusesPlacement reports whether the object's kind refuses selectors, tolerations and classes by default, as Knative's do.
func (w *Workload) RefusesPlacement() bool {
	return w.Object.GroupKind().Group == "serving.knative.dev"
}
