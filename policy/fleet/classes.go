package fleet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// Class is a class of the matrix, with what a pod that gets it is given.
type Class struct {
	compiled.Class
	Tolerations []corev1.Toleration
	// Object is nil if the class cannot be injected.
	Object *nodev1.RuntimeClass
}

// WithClasses returns the same nodes with other RuntimeClasses. It does not index the nodes again.
func (x *Index) WithClasses(objects []*nodev1.RuntimeClass) *Index {
	next := *x
	next.objects = make(map[string]*nodev1.RuntimeClass, len(objects))
	for _, object := range objects {
		next.objects[object.Name] = object
	}
	generic := x.config.GenericClass()
	classesOf := map[compiled.Host][]compiled.Class{}
	for _, host := range x.Hosts(platform.Windows) {
		classesOf[host] = x.config.ClassesOf(host)
	}
	// Hosts that differ only in Hyper-V share a class, so taints are gathered by its name, as in the matrix.
	taintsOf := map[string][]corev1.Taint{}
	for _, set := range x.nodeSets {
		if set.host.OS != platform.Windows {
			continue
		}
		for _, class := range append([]compiled.Class{generic}, classesOf[set.host]...) {
			taintsOf[class.Name] = append(taintsOf[class.Name], set.nodes[0].Spec.Taints...)
		}
	}
	next.generic = next.withObject(generic, taintsOf[generic.Name])
	next.classes = map[compiled.Host][]Class{}
	for host, classes := range classesOf {
		for _, class := range classes {
			next.classes[host] = append(next.classes[host], next.withObject(class, taintsOf[class.Name]))
		}
	}
	return &next
}

func (x *Index) withObject(wanted compiled.Class, taints []corev1.Taint) Class {
	class := Class{Class: wanted, Tolerations: x.config.Tolerations(wanted, taints)}
	spec := classstate.Spec{Handler: class.Handler, NodeSelector: class.NodeSelector, Tolerations: class.Tolerations, Overhead: class.Overhead}
	if object := x.objects[class.Name]; classstate.Of(object, spec).Injectable() {
		class.Object = object
		// The object may lag behind a new node's taint, so a pod gets both.
		class.Tolerations = podspec.WithoutRedundant(slices.Concat(object.Scheduling.Tolerations, class.Tolerations))
	}
	return class
}

// GenericClass returns the class for every Windows node.
func (x *Index) GenericClass() *Class { return &x.generic }

// ClassesOf returns the classes particular to a host, with that for process isolation first.
func (x *Index) ClassesOf(host compiled.Host) []Class { return x.classes[host] }

// RuntimeClassNamed returns any class of the cluster, or nil.
func (x *Index) RuntimeClassNamed(name string) *nodev1.RuntimeClass { return x.objects[name] }

// RuntimeClass returns the class that a pod names, or nil if there is none.
func (x *Index) RuntimeClass(pod *corev1.Pod) *nodev1.RuntimeClass {
	if pod.Spec.RuntimeClassName == nil {
		return nil
	}
	return x.objects[*pod.Spec.RuntimeClassName]
}

// WithClassScheduling returns the pod with what the API server merges into it from its class.
func (x *Index) WithClassScheduling(pod *corev1.Pod) *corev1.Pod {
	return podspec.WithClass(pod, x.RuntimeClass(pod))
}
