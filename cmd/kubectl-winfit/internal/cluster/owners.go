package cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/podspec"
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
	if !strings.Contains(kind.Group, ".") {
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

// Owner is the top of a chain of controllers, with the pods at its bottom.
type Owner struct {
	Ref
	// Next is what it would create. For an unknown kind, that is taken from what it has created.
	Next workload.Workload
	// Pods are stored and unfinished.
	Pods []*corev1.Pod

	labels map[string]string
}

// IsBarePod reports whether nothing would replace the pod.
func (o *Owner) IsBarePod() bool { return workload.Kind(o.Kind) == workload.Pod && len(o.Pods) > 0 }

// Owners returns the tops of some workloads' chains whose labels match a selector, in order.
func Owners(all []*manifest.Workload, selector labels.Selector) []*Owner {
	byRef := map[Ref]*manifest.Workload{}
	for _, one := range all {
		if ref := RefOf(one); byRef[ref] == nil {
			byRef[ref] = one
		}
	}
	owners := map[Ref]*Owner{}
	for _, one := range all {
		if byRef[RefOf(one)] != one || isOver(one) {
			continue
		}
		ref, top := topOf(one, byRef)
		if !selector.Matches(labels.Set(top.Metadata.Labels)) {
			continue
		}
		if owners[ref] == nil {
			owners[ref] = &Owner{Ref: ref, Next: top.Workload, labels: top.Metadata.Labels}
		}
		if one.Stored != nil {
			owners[ref].Pods = append(owners[ref].Pods, one.Stored)
		}
	}
	return slices.SortedFunc(maps.Values(owners), func(a, b *Owner) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.String(), b.String()),
			cmp.Compare(a.Source.File, b.Source.File), cmp.Compare(a.Source.Line, b.Source.Line))
	})
}

func controllerOf(w *manifest.Workload) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: w.Metadata.OwnerReferences})
	// A node owns its mirror pods, but they have nothing else in common.
	if owner != nil && owner.Kind == "Node" {
		return nil
	}
	return owner
}

// topOf returns the last owner in a chain, and the last one whose template is known.
func topOf(w *manifest.Workload, byRef map[Ref]*manifest.Workload) (Ref, *manifest.Workload) {
	const longestChain = 4
	ref := RefOf(w)
	for range longestChain {
		owner := controllerOf(w)
		// An operator may own several workloads that have nothing in common, so each stays one of its own.
		if kind, _ := workload.ResourceOf(w.Object.GroupKind()); owner == nil || kind.IsApplied() && w.Kind != workload.Job {
			break
		}
		ref = refTo(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), ref.Namespace, owner.Name)
		if kind, name := workload.NamedBy(w.Pod.Labels); byRef[ref] == nil && name != "" {
			ref = refTo(kind.GroupKind(), ref.Namespace, name)
		}
		if byRef[ref] == nil {
			break
		}
		w = byRef[ref]
	}
	return ref, w
}

// isOver reports whether a workload will never run another pod.
func isOver(w *manifest.Workload) bool {
	if w.Stored != nil {
		return podspec.IsFinished(w.Stored)
	}
	if kind, _ := workload.ResourceOf(w.Object.GroupKind()); kind.IsRevision() {
		isOldRevision := controllerOf(w) != nil && w.Replicas == 0
		return isOldRevision
	}
	var job struct {
		Status struct {
			Conditions []struct{ Type, Status string }
		}
	}
	if w.Kind != workload.Job || json.Unmarshal(w.Object.JSON, &job) != nil {
		return false
	}
	return slices.ContainsFunc(job.Status.Conditions, func(c struct{ Type, Status string }) bool {
		return (c.Type == "Complete" || c.Type == "Failed") && c.Status == "True"
	})
}
