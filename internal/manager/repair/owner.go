package repair

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// controller is a pod's, as the API server has it. Its object is nil if it has gone, or is going.
type controller struct {
	object   client.Object
	template *corev1.Pod
}

// readController takes a pod for which workload.HasTemplateOf holds.
func readController(ctx context.Context, api client.Reader, pod *corev1.Pod) (controller, error) {
	ref := workload.ControllerOf(pod)
	object := map[workload.Kind]client.Object{
		workload.ReplicaSet:            &appsv1.ReplicaSet{},
		workload.StatefulSet:           &appsv1.StatefulSet{},
		workload.ReplicationController: &corev1.ReplicationController{},
		workload.Job:                   &batchv1.Job{},
	}[workload.Kind(ref.Kind)]
	if err := api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: ref.Name}, object); err != nil {
		return controller{}, client.IgnoreNotFound(err)
	}
	if object.GetUID() != ref.UID || object.GetDeletionTimestamp() != nil {
		return controller{}, nil
	}
	var template corev1.PodTemplateSpec
	switch object := object.(type) {
	case *appsv1.ReplicaSet:
		template = object.Spec.Template
	case *appsv1.StatefulSet:
		template = object.Spec.Template
	case *corev1.ReplicationController:
		template = ptr.Deref(object.Spec.Template, template)
	case *batchv1.Job:
		template = object.Spec.Template
	}
	return controller{object, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}}, nil
}

// nextPod returns what the controller would make from its template, or nil if it may make the pod again as it was.
func (c controller) nextPod(pod *corev1.Pod) *corev1.Pod {
	if set, ok := c.object.(*appsv1.StatefulSet); ok && workload.MayUseOldRevision(set, pod) {
		return nil
	}
	return workload.NextPod(pod, c.template)
}

// replacement returns the pod that the controller is sure to make after an eviction, at no cost. It returns nil if there is none.
func (c controller) replacement(pod *corev1.Pod) *corev1.Pod {
	switch owner := c.object.(type) {
	case *appsv1.StatefulSet:
		return c.replacementInSet(owner, pod)
	case *batchv1.Job:
		if !isSureToReplace(owner) || podspec.HasEverStarted(pod) {
			return nil
		}
	}
	return c.nextPod(pod)
}

func (c controller) replacementInSet(set *appsv1.StatefulSet, pod *corev1.Pod) *corev1.Pod {
	if position := workload.PositionIn(set, pod); position < 0 || position >= int(ptr.Deref(set.Spec.Replicas, 1)) {
		return nil
	}
	strategy := set.Spec.UpdateStrategy
	switch seen := set.Status.ObservedGeneration; {
	case seen > 0 && seen < set.Generation:
		// Its status does not have the revision of the latest edit yet.
		return nil
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && c.hasChangedSince(pod):
		// Its author wants to choose when each pod takes the new template.
		return nil
	case !workload.MayUseOldRevision(set, pod):
		return c.nextPod(pod)
	case strategy.RollingUpdate != nil && revisionOf(pod) == set.Status.CurrentRevision:
		return injection.Unscheduled(pod)
	default:
		return nil
	}
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

// hasChangedSince reports whether a StatefulSet's template is not the one that a pod was made from.
func (c controller) hasChangedSince(pod *corev1.Pod) bool {
	set, isSet := c.object.(*appsv1.StatefulSet)
	if !isSet {
		return false
	}
	return revisionOf(pod) != set.Status.UpdateRevision
}

// isSureToReplace reports whether a Job makes another pod after one more has failed, which is how it counts an eviction.
func isSureToReplace(job *batchv1.Job) bool {
	const defaultBackoffLimit = 6
	switch spec := job.Spec; {
	case spec.PodFailurePolicy != nil, spec.BackoffLimitPerIndex != nil, ptr.Deref(spec.Suspend, false):
		return false
	case ptr.Deref(spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName:
		return false
	default:
		return ptr.Deref(spec.BackoffLimit, defaultBackoffLimit) > failuresOf(job)
	}
}

func failuresOf(job *batchv1.Job) int32 {
	uncounted := ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
	return job.Status.Failed + int32(len(uncounted.Failed)) + ptr.Deref(job.Status.Terminating, 0)
}

// nextPodOf returns the next pod of a pod's owner, as of the last minute, or nil. A backlog costs one read for each owner.
func (l *leaderState) nextPodOf(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	if !workload.HasTemplateOf(pod) {
		return nil, nil
	}
	ref := workload.ControllerOf(pod)
	hash := sha256.Sum256(fmt.Append(nil, ref.UID, l.Clock.Now().Truncate(time.Minute).Unix()))
	key := specHash(hash[:])
	if encoded, ok := l.specs.GetIfPresent(key); ok {
		var template corev1.Pod
		err := template.Unmarshal(encoded)
		return workload.NextPod(pod, &template), err
	}
	owner, err := readController(ctx, l.API, pod)
	if owner.object == nil {
		return nil, err
	}
	// What a StatefulSet makes depends on the pod.
	if workload.Kind(ref.Kind) != workload.StatefulSet {
		podfields.Trim(owner.template)
		if encoded, err := owner.template.Marshal(); err == nil && len(encoded) <= largestSpec {
			l.specs.Set(key, encoded)
		}
	}
	return owner.nextPod(pod), nil
}
