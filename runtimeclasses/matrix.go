// Package runtimeclasses works out the RuntimeClasses that a policy and a set
// of nodes call for. It does no I/O; the reconciler package applies its result.
package runtimeclasses

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Matrix is the classes that should exist, and what was noticed on the way.
// Whether a node is Ready or cordoned has no part in it.
type Matrix struct {
	// Entries are in name order.
	Entries []Entry
	// Unlabelled names the Windows nodes that have no usable build label.
	Unlabelled []string
	// UnknownBuilds are host builds that neither winfit nor the policy describes.
	UnknownBuilds []platform.Build
	// HandlerMissing names, for each handler, the nodes that lack it although a class with it selects them.
	HandlerMissing map[string][]string
	// NoHyperVNodes is set if the policy has Hyper-V but no node or pool matches it.
	NoHyperVNodes bool
}

// Entry is one class of the matrix.
type Entry struct {
	compiled.Class
	Tolerations []corev1.Toleration
	// Nodes counts the nodes that the class selects.
	Nodes int32
}

// tally is what a class, or a kind of host, gathers from its nodes.
type tally struct {
	class  compiled.Class
	nodes  int32
	taints []corev1.Taint
}

// Compute returns the matrix of a policy and the cluster's nodes.
func Compute(config *policy.Config, nodes []*corev1.Node) Matrix {
	matrix := Matrix{NoHyperVNodes: config.Spec().HyperV != nil}
	hosts := map[compiled.Host]tally{}
	for i, node := range slices.Concat(nodes, config.Pools()) {
		host := config.HostOf(node)
		if host.OS != platform.Windows {
			continue
		}
		t := hosts[host]
		t.taints = append(t.taints, node.Spec.Taints...)
		if i < len(nodes) {
			t.nodes++
		}
		hosts[host] = t
		if host.Build == 0 {
			matrix.Unlabelled = append(matrix.Unlabelled, node.Name)
		}
	}
	for host := range hosts {
		if host.HyperV {
			matrix.NoHyperVNodes = false
		}
		if host.Build != 0 && !config.Knows(host.Build) {
			matrix.UnknownBuilds = append(matrix.UnknownBuilds, host.Build)
		}
	}
	slices.Sort(matrix.Unlabelled)
	slices.Sort(matrix.UnknownBuilds)
	matrix.UnknownBuilds = slices.Compact(matrix.UnknownBuilds)
	matrix.Entries = entriesOf(config, hosts)
	matrix.HandlerMissing = missingHandlers(config, nodes)
	return matrix
}

func missingHandlers(config *policy.Config, nodes []*corev1.Node) map[string][]string {
	missing := map[string][]string{}
	handlersOf := map[compiled.Host]sets.Set[string]{}
	for _, node := range nodes {
		host := config.HostOf(node)
		if host.OS == platform.Windows && handlersOf[host] == nil {
			handlersOf[host] = sets.New(config.GenericClass().Handler)
			for _, class := range config.ClassesOf(host) {
				handlersOf[host].Insert(class.Handler)
			}
		}
		for handler := range handlersOf[host] {
			if nodespec.LacksHandler(node, handler) {
				missing[handler] = append(missing[handler], node.Name)
			}
		}
	}
	for _, names := range missing {
		slices.Sort(names)
	}
	return missing
}

func entriesOf(config *policy.Config, hosts map[compiled.Host]tally) []Entry {
	generic := config.GenericClass()
	classes := map[string]tally{generic.Name: {class: generic}}
	for host, ofHost := range hosts {
		for _, class := range append(config.ClassesOf(host), generic) {
			t := classes[class.Name]
			classes[class.Name] = tally{class: class, nodes: t.nodes + ofHost.nodes, taints: append(t.taints, ofHost.taints...)}
		}
	}
	var entries []Entry
	for t := range maps.Values(classes) {
		entries = append(entries, Entry{Class: t.class, Tolerations: config.Tolerations(t.class, t.taints), Nodes: t.nodes})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// Object returns the entry as a RuntimeClass. It has no ownerReference, which
// would delete it with the policy while pods still need it.
func (e *Entry) Object() *nodev1.RuntimeClass {
	class := &nodev1.RuntimeClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: nodev1.SchemeGroupVersion.String(), Kind: "RuntimeClass"},
		ObjectMeta: metav1.ObjectMeta{Name: e.Name, Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy}},
		Handler:    e.Handler,
		Scheduling: &nodev1.Scheduling{NodeSelector: e.NodeSelector, Tolerations: e.Tolerations},
	}
	if len(e.Overhead) > 0 {
		class.Overhead = &nodev1.Overhead{PodFixed: e.Overhead}
	}
	return class.DeepCopy()
}

// Over returns the class of the entry's name, or nil, as winfit writes it. It is winfit's own only if it is created.
func (e *Entry) Over(existing *nodev1.RuntimeClass) *nodev1.RuntimeClass {
	class := e.Object()
	if existing == nil || existing.Handler != e.Handler {
		class.Annotations = map[string]string{v1alpha1.CreatedAsAnnotation: e.Name}
		return class
	}
	class.ObjectMeta = *existing.ObjectMeta.DeepCopy()
	class.Annotations = classstate.AnnotationsFor(existing)
	return class
}

// StateOf compares the class of the entry's name, or nil, with the entry.
func (e *Entry) StateOf(class *nodev1.RuntimeClass) classstate.State {
	return classstate.Of(class, e.spec())
}

// ClashWith says what stands between the entry and a class of its name whose state Clashes.
func (e *Entry) ClashWith(class *nodev1.RuntimeClass) reason.Reason {
	return reason.NameClash{Name: e.Name, Loss: classstate.LossOf(class, e.spec())}
}

func (e *Entry) spec() classstate.Spec {
	return classstate.Spec{Handler: e.Handler, NodeSelector: e.NodeSelector, Tolerations: e.Tolerations, Overhead: e.Overhead}
}

// Has reports whether the matrix calls for a class of some name.
func (m *Matrix) Has(name string) bool {
	return slices.ContainsFunc(m.Entries, func(e Entry) bool { return e.Name == name })
}

// Over returns the classes of a cluster once the matrix is applied to it.
// Classes that are not winfit's stay as they are, and so do those that are terminating or not yet retired.
func (m *Matrix) Over(existing []*nodev1.RuntimeClass) []*nodev1.RuntimeClass {
	classes := map[string]*nodev1.RuntimeClass{}
	for _, class := range existing {
		classes[class.Name] = class
	}
	for _, entry := range m.Entries {
		if state := entry.StateOf(classes[entry.Name]); !state.Clashes() && state != classstate.Terminating {
			classes[entry.Name] = entry.Over(classes[entry.Name])
		}
	}
	return slices.SortedFunc(maps.Values(classes), func(a, b *nodev1.RuntimeClass) int { return cmp.Compare(a.Name, b.Name) })
}
