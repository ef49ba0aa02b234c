// Package workload judges the pods that a Deployment, DaemonSet or other
// workload would make. Like the decision that it builds on, it does no I/O.
package workload

import (
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Kind is the kind of a workload.
type Kind string

// The kinds whose pods winfit can foresee.
const (
	Pod                   Kind = "Pod"
	ReplicationController Kind = "ReplicationController"
	ReplicaSet            Kind = "ReplicaSet"
	Deployment            Kind = "Deployment"
	StatefulSet           Kind = "StatefulSet"
	DaemonSet             Kind = "DaemonSet"
	Job                   Kind = "Job"
	CronJob               Kind = "CronJob"
)

// TemplatePath returns the fields that lead to the pod of a kind of object, and
// false if the kind is not a workload. A Pod's path is empty.
func TemplatePath(kind schema.GroupKind) ([]string, bool) {
	// Other projects have Jobs and Deployments too, and their groups have a dot.
	builtIn := !strings.Contains(kind.Group, ".")
	switch Kind(kind.Kind) {
	case Pod:
		return nil, builtIn
	case ReplicationController, ReplicaSet, Deployment, StatefulSet, DaemonSet, Job:
		return []string{"spec", "template"}, builtIn
	case CronJob:
		return []string{"spec", "jobTemplate", "spec", "template"}, builtIn
	default:
		return nil, false
	}
}

// Workload is a pod, or an object that makes pods.
type Workload struct {
	Kind Kind
	Name string
	// Pod is the pod as it would be created, in the workload's namespace.
	Pod *corev1.Pod
}

// New returns the workload of a template, which it takes over.
func New(kind Kind, namespace, name string, template *corev1.Pod) Workload {
	template.Namespace = namespace
	if kind == DaemonSet {
		template.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: string(kind), Name: name, Controller: new(true)}}
	}
	return Workload{Kind: kind, Name: name, Pod: template}
}

// Unscheduled returns a stored pod as it was before the scheduler bound it.
func Unscheduled(stored *corev1.Pod) *corev1.Pod {
	pod := *stored
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; !mirror {
		pod.Spec.NodeName = ""
	}
	// The undo spares selectors of an earlier hyperV.nodeSelector, in case their
	// record is forged. Nothing is admitted here, and a new pod would not have them.
	var injected struct {
		Class        string            `json:"class"`
		NodeSelector map[string]string `json:"nodeSelector"`
	}
	if json.Unmarshal([]byte(pod.Annotations[v1alpha1.InjectedAnnotation]), &injected) == nil && policy.IsolationOf(injected.Class) == v1alpha1.IsolationHyperV {
		pod.Spec.NodeSelector = maps.Clone(pod.Spec.NodeSelector)
		maps.DeleteFunc(pod.Spec.NodeSelector, func(key, _ string) bool { _, ours := injected.NodeSelector[key]; return ours })
	}
	return &pod
}
