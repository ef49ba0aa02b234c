// Package classstate compares a RuntimeClass with the one that the matrix calls
// for. The reconciler, the decision and kubectl winfit matrix all go by its answer.
package classstate

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"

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
	// WrongHandler needs a new object, since a handler cannot change.
	WrongHandler
	WrongSelector
	WrongOverhead
	// Outdated is for tolerations, or the mark of an unneeded class.
	Outdated
	Current
)

// Injectable reports whether a pod that names the class gets the right handler and nodes.
func (s State) Injectable() bool { return s == Current || s == Outdated }

// NeedsReplacing reports whether the class must change in a way that gets pods rejected which were placed by it.
func (s State) NeedsReplacing() bool {
	return s == WrongHandler || s == WrongSelector || s == WrongOverhead
}

// IsOurs reports whether winfit generated a class.
func IsOurs(class *nodev1.RuntimeClass) bool {
	return class.Labels[v1alpha1.ManagedByLabel] == v1alpha1.ManagedBy
}

// Of returns the state of a class, which is nil if there is none of that name.
func Of(class *nodev1.RuntimeClass, want Spec) State {
	switch {
	case class == nil:
		return Missing
	case !IsOurs(class):
		return Foreign
	case class.DeletionTimestamp != nil:
		return Terminating
	case class.Handler != want.Handler:
		return WrongHandler
	case class.Scheduling == nil || !maps.Equal(class.Scheduling.NodeSelector, want.NodeSelector):
		return WrongSelector
	}
	var overhead corev1.ResourceList
	if class.Overhead != nil {
		overhead = class.Overhead.PodFixed
	}
	if !equality.Semantic.DeepEqual(overhead, want.Overhead) {
		return WrongOverhead
	}
	_, unneeded := class.Annotations[v1alpha1.UnneededSinceAnnotation]
	if unneeded || !equality.Semantic.DeepEqual(class.Scheduling.Tolerations, want.Tolerations) {
		return Outdated
	}
	return Current
}
