package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/internal/podfields"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
)

// Workload is an object that is or makes pods.
type Workload struct {
	workload.Workload
	Object   *Object
	Metadata podfields.Metadata
	// Template is the JSON of the pod or its template.
	Template []byte
	// Stored is set for a Pod that came from a cluster. The embedded workload is
	// then the same pod as if it were created again.
	Stored *corev1.Pod

	path []string
}

// Workload returns nil for an object of another kind. namespace is used if the object names none.
func (o *Object) Workload(namespace string) (*Workload, error) {
	path, ok := workload.TemplatePath(o.GroupKind())
	if !ok {
		return nil, nil
	}
	header, err := Decode[struct {
		Metadata podfields.Metadata `json:"metadata"`
		Status   struct {
			Phase corev1.PodPhase `json:"phase"`
		} `json:"status"`
	}](o)
	if err != nil {
		return nil, err
	}
	w := &Workload{Object: o, Metadata: header.Metadata, Template: o.JSON, path: path}
	for _, field := range path {
		var fields map[string]json.RawMessage
		if json.Unmarshal(w.Template, &fields) != nil || fields[field] == nil {
			return nil, fmt.Errorf("%s: the %s has no %s; check its indentation, and use -k for a patch", o.Origin, o.Kind, strings.Join(path, "."))
		}
		w.Template = fields[field]
	}
	template, err := decodeAs[podfields.Pod](o.Origin, w.Template)
	if err != nil {
		return nil, err
	}
	pod, err := template.Core()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Origin, err)
	}
	if len(pod.Spec.Containers) == 0 {
		return nil, fmt.Errorf("%s: the pod has no containers; check its indentation, and use -k for a patch", o.Origin)
	}
	namespace = cmp.Or(w.Metadata.Namespace, namespace)
	if len(path) == 0 && header.Status.Phase != "" {
		if w.Stored, err = Decode[corev1.Pod](o); err != nil {
			return nil, err
		}
		podfields.Trim(w.Stored)
		w.Stored.Namespace, pod = namespace, policy.Unscheduled(pod)
	}
	w.Workload = workload.New(workload.Kind(o.Kind), namespace, cmp.Or(w.Metadata.Name, w.Metadata.GenerateName), pod)
	w.readReplicasAndClaims()
	return w, nil
}

// readReplicasAndClaims reads what only a verdict needs. A value of the wrong
// type here, such as a placeholder for the replicas, is left to kubectl to refuse.
func (w *Workload) readReplicasAndClaims() {
	var object struct {
		Spec struct {
			Replicas             int                            `json:"replicas"`
			Ordinals             appsv1.StatefulSetOrdinals     `json:"ordinals"`
			VolumeClaimTemplates []metav1.PartialObjectMetadata `json:"volumeClaimTemplates"`
		} `json:"spec"`
	}
	var template struct {
		Spec struct {
			Volumes []struct {
				Claim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
			} `json:"volumes"`
		} `json:"spec"`
	}
	object.Spec.Replicas = w.Replicas
	_, _ = kjson.Unmarshal(w.Object.JSON, &object), kjson.Unmarshal(w.Template, &template)
	w.Replicas, w.FirstOrdinal = object.Spec.Replicas, int(object.Spec.Ordinals.Start)
	for _, claim := range object.Spec.VolumeClaimTemplates {
		w.ClaimTemplates = append(w.ClaimTemplates, claim.Name)
	}
	for _, volume := range template.Spec.Volumes {
		if volume.Claim != nil {
			w.Pod.Spec.Volumes = append(w.Pod.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: volume.Claim}})
		}
	}
}

// Workloads returns those among some objects, in order.
func Workloads(objects []*Object, namespace string) ([]*Workload, error) {
	var workloads []*Workload
	for _, object := range objects {
		w, err := object.Workload(namespace)
		if err != nil {
			return nil, err
		}
		if w != nil {
			workloads = append(workloads, w)
		}
	}
	return workloads, nil
}
