// Package classstate compares a RuntimeClass with the one that the matrix calls
// for. The reconciler, the decision and kubectl winfit matrix all go by its answer.
package classstate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// Spec is what a class should hold.
type Spec struct {
	Handler      string
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
	Overhead     corev1.ResourceList
}

// State is how a class differs from its Spec.
type State int

// The states, of which the first that applies counts.
const (
	Missing State = iota
	// Foreign means that a class that is not winfit's has the name.
	Foreign
	// Terminating means that it is deleted, and a finalizer holds it.
	Terminating
	// WouldLose means that it was handed over, and has something that the Spec lacks.
	WouldLose
	// WrongHandler needs a new object, since a handler cannot change.
	WrongHandler
	WrongSelector
	WrongOverhead
	// Outdated is for tolerations and annotations.
	Outdated
	Current
)

// Injectable reports whether a pod that names the class gets the right handler and nodes.
func (s State) Injectable() bool { return s == Current || s == Outdated }

// Clashes reports whether the class is someone else's, and must stay as it is.
func (s State) Clashes() bool { return s == Foreign || s == WouldLose }

// NeedsReplacing reports whether the class must change in a way that gets pods rejected which were placed by it.
func (s State) NeedsReplacing() bool {
	return slices.Contains([]State{WrongHandler, WrongSelector, WrongOverhead}, s)
}

// Of returns the state of a class, which is nil if there is none of that name.
func Of(class *nodev1.RuntimeClass, want Spec) State {
	switch {
	case class == nil:
		return Missing
	case !IsManaged(class):
		return Foreign
	case class.DeletionTimestamp != nil:
		return Terminating
	case !IsOwn(class) && !LossOf(class, want).IsZero():
		return WouldLose
	case class.Handler != want.Handler:
		return WrongHandler
	case class.Scheduling == nil || !maps.Equal(class.Scheduling.NodeSelector, want.NodeSelector):
		return WrongSelector
	}
	if !equality.Semantic.DeepEqual(overheadOf(class), want.Overhead) {
		return WrongOverhead
	}
	if !maps.Equal(class.Annotations, AnnotationsFor(class)) || !equality.Semantic.DeepEqual(class.Scheduling.Tolerations, want.Tolerations) {
		return Outdated
	}
	return Current
}

// AnnotationsFor returns those that a class of the matrix should have. One that an earlier
// release created gets winfit's mark, since backups and saved files drop its managed fields.
func AnnotationsFor(class *nodev1.RuntimeClass) map[string]string {
	annotations := labels.Merge(class.Annotations, nil)
	delete(annotations, v1alpha1.UnneededSinceAnnotation)
	if IsOwn(class) {
		annotations[v1alpha1.CreatedAsAnnotation] = class.Name
	}
	return annotations
}

func overheadOf(class *nodev1.RuntimeClass) corev1.ResourceList {
	if class.Overhead == nil {
		return nil
	}
	return class.Overhead.PodFixed
}

// AdmitAlike reports whether the API server asks the same selector and overhead of the pods of two versions of a class.
func AdmitAlike(a, b *nodev1.RuntimeClass) bool {
	return maps.Equal(schedulingOf(a).NodeSelector, schedulingOf(b).NodeSelector) && equality.Semantic.DeepEqual(overheadOf(a), overheadOf(b))
}

func schedulingOf(class *nodev1.RuntimeClass) nodev1.Scheduling {
	return ptr.Deref(class.Scheduling, nodev1.Scheduling{})
}
