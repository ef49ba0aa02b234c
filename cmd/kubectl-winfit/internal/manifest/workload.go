package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/podfields"
	"github.com/winfit/winfit/internal/workload"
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
		w.Stored.Namespace, pod = namespace, workload.Unscheduled(pod)
	}
	w.Workload = workload.New(workload.Kind(o.Kind), namespace, cmp.Or(w.Metadata.Name, w.Metadata.GenerateName), pod)
	return w, nil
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
