// Package rollout reads how far a workload has come in a move to another build. It does no I/O.
//
//	workload.go  a Deployment, a StatefulSet or a CronJob, and how it replaces its pods
//	record.go    the mark on its template and the record beside it, and the patches that write them
//	observe.go   what its pods say: waiting, ready or failed
//	soak.go      what has changed in pods that were Ready
//	evidence.go  the pod at fault, and the words for it
package rollout

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/workload"
)

// Workload holds what a move reads of a Deployment, a StatefulSet or a CronJob.
type Workload struct {
	Kind              workload.Kind `json:"kind"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec   `json:"spec"`
	Status            status `json:"status"`

	object       []byte
	templateHash string
}

type spec struct {
	Replicas       *int32                           `json:"replicas"`
	Paused         bool                             `json:"paused"`
	Selector       *metav1.LabelSelector            `json:"selector"`
	Template       corev1.PodTemplateSpec           `json:"template"`
	JobTemplate    batchv1.JobTemplateSpec          `json:"jobTemplate"`
	Strategy       appsv1.DeploymentStrategy        `json:"strategy"`
	UpdateStrategy appsv1.StatefulSetUpdateStrategy `json:"updateStrategy"`
}

type status struct {
	ObservedGeneration int64                        `json:"observedGeneration"`
	Replicas           int                          `json:"replicas"`
	UpdatedReplicas    int                          `json:"updatedReplicas"`
	AvailableReplicas  int                          `json:"availableReplicas"`
	Conditions         []appsv1.DeploymentCondition `json:"conditions"`
}

// CanMark reports whether a kind of Kubernetes' own is one that Read takes.
func CanMark(kind workload.Kind) bool {
	return slices.Contains([]workload.Kind{workload.Deployment, workload.StatefulSet, workload.CronJob}, kind)
}

// Read takes an object as JSON.
func Read(object []byte) (*Workload, error) {
	w := &Workload{object: object}
	err := kjson.Unmarshal(object, w)
	if err != nil {
		return nil, err
	}
	w.templateHash, err = hashWithoutMark(workload.Field(object, w.templatePath()...))
	return w, err
}

func (w *Workload) templatePath() []string {
	if w.Kind == workload.CronJob {
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return []string{"spec", "template"}
}

func (w *Workload) template() *corev1.PodTemplateSpec {
	if w.Kind == workload.CronJob {
		return &w.Spec.JobTemplate.Spec.Template
	}
	return &w.Spec.Template
}

// Object returns the JSON that it was read from.
func (w *Workload) Object() []byte { return w.object }

// Replicas returns how many pods it keeps running, which is none for a CronJob.
func (w *Workload) Replicas() int {
	if w.Kind == workload.CronJob {
		return 0
	}
	return int(ptr.Deref(w.Spec.Replicas, 1))
}

// Owns reports whether a pod is the workload's. Its selector may match those of another too.
func (w *Workload) Owns(pod *corev1.Pod) bool {
	owner := workload.OwnerOf(pod)
	return workload.Kind(owner.Kind.Kind) == w.Kind && owner.Name == w.Name
}

// IsObserved reports whether its controller has seen its last change.
func (w *Workload) IsObserved() bool { return w.Status.ObservedGeneration >= w.Generation }

// IsRolledOut reports whether its controller has made all the pods of its template available, and has none of another left.
func (w *Workload) IsRolledOut() bool {
	counts := []int{w.Status.Replicas, w.Status.UpdatedReplicas, w.Status.AvailableReplicas}
	return w.IsObserved() && slices.Equal(counts, slices.Repeat([]int{w.Replicas()}, len(counts)))
}

// IsRollingDeployment reports whether it is a Deployment that may run old pods and new ones side by side.
func (w *Workload) IsRollingDeployment() bool {
	return w.Kind == workload.Deployment && w.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
}

// KeepsAPod reports whether an old pod stays up for as long as no new one is Ready.
func (w *Workload) KeepsAPod() bool {
	if !w.IsRollingDeployment() {
		return false
	}
	rolling := ptr.Deref(w.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
	quarter := new(intstr.FromString("25%"))
	// The API server has checked both values. They are rounded as the Deployment controller does.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(rolling.MaxSurge, quarter), w.Replicas(), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(rolling.MaxUnavailable, quarter), w.Replicas(), false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return w.Replicas() > unavailable
}

// ReplacesAllPods reports whether a change of its template is enough to replace each of its pods.
func (w *Workload) ReplacesAllPods() bool {
	if w.Kind != workload.StatefulSet {
		return w.Kind == workload.Deployment
	}
	strategy := w.Spec.UpdateStrategy
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return false
	}
	return strategy.RollingUpdate == nil || ptr.Deref(strategy.RollingUpdate.Partition, 0) == 0
}

// HasReadinessProbe reports whether anything but a running process makes its pods Ready.
func (w *Workload) HasReadinessProbe() bool {
	return slices.ContainsFunc(w.template().Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe != nil })
}

// ReplicaFailure returns why a Deployment's controller cannot create pods, or "".
func (w *Workload) ReplicaFailure() string {
	for _, condition := range w.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return condition.Message
		}
	}
	return ""
}

// MayBeRefused reports whether its controller seems unable to create pods.
func (w *Workload) MayBeRefused(pods []*corev1.Pod) bool {
	if w.Kind == workload.Deployment {
		return w.ReplicaFailure() != ""
	}
	// A StatefulSet has no such condition. It makes the next pod once the others are Ready.
	return len(pods) < w.Replicas() && !slices.ContainsFunc(pods, IsUnready)
}
