package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/podspec"
	"github.com/winfit/winfit/internal/workload"
)

// Ref names a workload in output.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns the workload as kubectl names it, such as deployment/shop.
func (r Ref) String() string { return strings.ToLower(r.Kind) + "/" + r.Name }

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

// Owners returns the workloads of a namespace, or of all for "", in order.
func (s *State) Owners(ctx context.Context, namespace string) ([]*Owner, error) {
	var all []*manifest.Workload
	byRef := map[Ref]*manifest.Workload{}
	for _, resource := range Resources() {
		found, err := s.Workloads(ctx, resource, namespace, "")
		if err != nil {
			return nil, err
		}
		for _, one := range found {
			ref := Ref{string(one.Kind), one.Pod.Namespace, one.Name}
			if byRef[ref] == nil {
				all, byRef[ref] = append(all, one), one
			}
		}
	}
	owners := map[Ref]*Owner{}
	for _, one := range all {
		if isOver(one) {
			continue
		}
		ref, top := topOf(one, byRef)
		if owners[ref] == nil {
			owners[ref] = &Owner{Ref: ref, Next: top.Workload, labels: top.Metadata.Labels}
		}
		if one.Stored != nil {
			owners[ref].Pods = append(owners[ref].Pods, one.Stored)
		}
	}
	return slices.SortedFunc(maps.Values(owners), func(a, b *Owner) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	}), nil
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
	ref := Ref{string(w.Kind), w.Pod.Namespace, w.Name}
	for range longestChain {
		owner := controllerOf(w)
		if owner == nil {
			break
		}
		if ref = (Ref{owner.Kind, ref.Namespace, owner.Name}); byRef[ref] == nil {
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
	if w.Kind == workload.ReplicaSet {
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
