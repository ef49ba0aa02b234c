package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// Workload is an object that is or makes pods, with one of its templates.
type Workload struct {
	workload.Workload
	Object   *Object
	Metadata podfields.Metadata
	// Template is the JSON of the pod or its template. Where names it, in an object that has several.
	Template []byte
	Where    string
	// Stored is set for a Pod that came from a cluster. The embedded workload is
	// then the same pod as if it were created again.
	Stored *corev1.Pod
	// Source is zero until Found.Locate sets it.
	Source Source

	path []string
	// readOnly says why the template cannot be edited, if it cannot.
	readOnly string
}

type header struct {
	Metadata podfields.Metadata `json:"metadata"`
}

// workload reads one template of an object. namespace is used if the object names none.
func (o *Object) workload(t template, namespace string) (*Workload, error) {
	head, err := Decode[header](o)
	if err != nil {
		return nil, err
	}
	written, err := decodeAs[podfields.Pod](o.Origin, t.json)
	if err != nil {
		return nil, err
	}
	pod, err := written.Core()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Origin, err)
	}
	w := &Workload{Object: o, Metadata: head.Metadata, Template: t.json, path: t.path}
	kind := workload.Kind(o.Kind)
	namespace = cmp.Or(w.Metadata.Namespace, namespace)
	if isPod := len(t.path) == 0; isPod && len(workload.Field(o.JSON, "status", "phase")) > len(`""`) {
		if w.Stored, err = Decode[corev1.Pod](o); err != nil {
			return nil, err
		}
		podfields.TrimSpec(w.Stored)
		w.Stored.Namespace = namespace
		pod = injection.Unscheduled(pod)
	}
	if t.onEachNode {
		kind = workload.DaemonSet
	}
	w.Workload = workload.New(kind, namespace, cmp.Or(w.Metadata.Name, w.Metadata.GenerateName), pod)
	w.readReplicasAndClaims()
	if t.isLoose {
		w.readOnly = "winfit cannot tell which of a pod's fields its " + strings.Join(t.path, ".") + " takes"
	}
	for container := range podspec.Containers(pod) {
		if o.unexpanded != nil && !bytes.Contains(o.unexpanded, []byte(`"`+container.Image+`"`)) {
			w.readOnly = "its image depends on a parameter; pin what oc process prints"
		}
	}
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
	object.Spec.Replicas = w.Replicas
	_ = kjson.Unmarshal(w.Object.JSON, &object)
	w.Replicas = object.Spec.Replicas
	w.FirstOrdinal = int(object.Spec.Ordinals.Start)
	for _, claim := range object.Spec.VolumeClaimTemplates {
		w.ClaimTemplates = append(w.ClaimTemplates, claim.Name)
	}
}
