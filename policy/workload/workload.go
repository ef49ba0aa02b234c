// Package workload describes the objects that are or make pods.
package workload

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload is a pod, or an object that makes pods.
type Workload struct {
	Kind Kind
	Name string
	// Pod is the pod as it would be created, in the workload's namespace.
	Pod *corev1.Pod
	// Replicas is how many pods it wants at once.
	Replicas int
	// ClaimTemplates and FirstOrdinal are a StatefulSet's.
	ClaimTemplates []string
	FirstOrdinal   int
}

// New returns the workload of a template, which it takes over.
func New(kind Kind, namespace, name string, template *corev1.Pod) Workload {
	template.Namespace = namespace
	// Knative names them itself.
	for i := range template.Spec.Containers {
		if container := &template.Spec.Containers[i]; container.Name == "" {
			container.Name = "#" + strconv.Itoa(i+1)
		}
	}
	if kind != Pod {
		// The decision reads of an owner only whether it is a DaemonSet, and its name for a rule's percent.
		template.OwnerReferences = []metav1.OwnerReference{{Kind: string(kind), Name: name, Controller: new(true)}}
	}
	return Workload{Kind: kind, Name: name, Pod: template, Replicas: 1}
}

// OrdinalOf returns the replica of a StatefulSet that a PersistentVolumeClaim is for, if it is for one.
func (w *Workload) OrdinalOf(claim string) (ordinal int, ok bool) {
	for _, template := range w.ClaimTemplates {
		if number, found := strings.CutPrefix(claim, template+"-"+w.Name+"-"); found {
			if ordinal, err := strconv.Atoi(number); err == nil {
				return ordinal, w.FirstOrdinal <= ordinal && ordinal < w.FirstOrdinal+w.Replicas
			}
		}
	}
	return 0, false
}
