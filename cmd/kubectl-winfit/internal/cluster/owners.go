package cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Owner is the top of a chain of controllers, with the pods at its bottom.
type Owner struct {
	Ref
	// Next is what it would create. For an unknown kind, that is taken from what it has created.
	Next workload.Workload
	// Pods are stored and unfinished.
	Pods []*corev1.Pod
	// Finished are those of its pods that have ended.
	Finished []*corev1.Pod

	// top is the last of the chain whose template is known.
	top *manifest.Workload
}

// RemakesFromTemplate reports whether a deleted pod would be made from Next, and not from an older revision.
func (o *Owner) RemakesFromTemplate(pod *corev1.Pod) bool {
	switch workload.Kind(o.Kind) {
	case workload.ReplicaSet, workload.ReplicationController:
		return true
	case workload.StatefulSet:
		return !mayUseOldRevision(o.top, pod)
	default:
		return false
	}
}

// AllPods returns the unfinished pods and the finished ones.
func (o *Owner) AllPods() []*corev1.Pod { return slices.Concat(o.Pods, o.Finished) }

// Top returns the owner itself or, if its kind is unknown, the last of its chain that has a template.
func (o *Owner) Top() *manifest.Workload { return o.top }

// Rollout returns the owner as a move reads it. It is nil for a kind that move cannot mark, and for a manifest with placeholders.
func (o *Owner) Rollout() *rollout.Workload {
	if o.APIGroup != "" || !rollout.CanMark(workload.Kind(o.Kind)) {
		return nil
	}
	read, err := rollout.Read(o.top.Object.JSON)
	if err != nil || string(read.Kind) != o.Kind {
		return nil
	}
	return read
}

// RolloutIfRecorded is Rollout for a workload that has a record of move's. It spares the others the cost of decoding.
func (o *Owner) RolloutIfRecorded() *rollout.Workload {
	if o.top.Metadata.Annotations[v1alpha1.MoveAnnotation] == "" {
		return nil
	}
	return o.Rollout()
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
			owners[ref] = &Owner{Ref: ref, Next: top.Workload, top: top}
		}
		if one.Stored != nil {
			owners[ref].Pods = append(owners[ref].Pods, one.Stored)
		}
	}
	for _, one := range all {
		if one.Stored == nil || !podspec.IsFinished(one.Stored) {
			continue
		}
		if ref, _ := topOf(one, byRef); owners[ref] != nil {
			owners[ref].Finished = append(owners[ref].Finished, one.Stored)
		}
	}
	return slices.SortedFunc(maps.Values(owners), compareOwners)
}

func compareOwners(a, b *Owner) int {
	return cmp.Or(
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.String(), b.String()),
		cmp.Compare(a.Source.File, b.Source.File),
		cmp.Compare(a.Source.Line, b.Source.Line),
	)
}

// metaOf returns what tells a workload's owner.
func metaOf(w *manifest.Workload) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{OwnerReferences: w.Metadata.OwnerReferences, Labels: w.Pod.Labels}
}

// topOf returns the last owner in a chain, and the last one whose template is known.
func topOf(w *manifest.Workload, byRef map[Ref]*manifest.Workload) (Ref, *manifest.Workload) {
	const longestChain = 4
	ref := RefOf(w)
	for range longestChain {
		if !workload.IsPartOfOwner(w.Object.GroupKind(), metaOf(w)) {
			break
		}
		ref = ownerOf(w, byRef)
		if byRef[ref] == nil {
			break
		}
		w = byRef[ref]
	}
	return ref, w
}

// ownerOf returns a workload's controller if that was read, and else the owner that the workload's own fields tell.
func ownerOf(w *manifest.Workload, byRef map[Ref]*manifest.Workload) Ref {
	controller := workload.ControllerOf(metaOf(w))
	controllerRef := refTo(workload.KindOf(controller), w.Pod.Namespace, controller.Name)
	if byRef[controllerRef] != nil {
		return controllerRef
	}
	owner := workload.OwnerOf(metaOf(w))
	ownerRef := refTo(owner.Kind, w.Pod.Namespace, owner.Name)
	if owner.IsGuess && byRef[ownerRef] == nil {
		return controllerRef
	}
	return ownerRef
}

// isOver reports whether a workload will never run another pod.
func isOver(w *manifest.Workload) bool {
	if w.Stored != nil {
		return podspec.IsFinished(w.Stored)
	}
	if w.Kind == workload.Job {
		return isFinishedJob(w.Object)
	}
	kind, _ := workload.ResourceOf(w.Object.GroupKind())
	isControlledRevision := kind.IsRevision() && workload.ControllerOf(metaOf(w)) != nil
	return isControlledRevision && w.Replicas == 0
}

func isFinishedJob(job *manifest.Object) bool {
	var conditions []struct{ Type, Status string }
	if json.Unmarshal(workload.Field(job.JSON, "status", "conditions"), &conditions) != nil {
		return false
	}
	for _, condition := range conditions {
		isFinal := condition.Type == "Complete" || condition.Type == "Failed"
		if isFinal && condition.Status == "True" {
			return true
		}
	}
	return false
}
