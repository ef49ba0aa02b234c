package cluster

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/workload"
)

// Ref names a workload in output.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// APIGroup is set for a kind of another project, and Template for an object that has several.
	APIGroup string `json:"apiGroup,omitempty"`
	Template string `json:"template,omitempty"`
	// Source is set for one from -f or -k.
	Source manifest.Source `json:"source,omitzero"`
}

func refTo(kind schema.GroupKind, namespace, name string) Ref {
	if workload.IsBuiltInGroup(kind.Group) {
		kind.Group = ""
	}
	return Ref{Kind: kind.Kind, APIGroup: kind.Group, Namespace: namespace, Name: name}
}

// RefOf names a workload that was read.
func RefOf(w *manifest.Workload) Ref {
	ref := refTo(w.Object.GroupKind(), w.Pod.Namespace, w.Name)
	ref.Template = w.Where
	ref.Source = w.Source
	return ref
}

// String returns the workload as kubectl names it, such as deployment/shop.
func (r Ref) String() string {
	name := NameOf(schema.GroupKind{Group: r.APIGroup, Kind: r.Kind}) + "/" + r.Name
	if r.Template != "" {
		name += "[" + r.Template + "]"
	}
	return name
}
