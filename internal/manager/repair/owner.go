package repair

import (
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// mayBeEvicted reports whether a pod runs nothing, and has a controller that replaces it at no
// cost. A Job counts an eviction as a failure, and a DaemonSet would pick the same node.
func mayBeEvicted(pod *corev1.Pod) bool {
	controller := workload.ControllerOf(pod)
	if controller == nil || !podspec.IsIdle(pod) {
		return false
	}
	resource, _ := workload.ResourceOf(workload.KindOf(controller))
	replacing := []workload.Kind{workload.ReplicaSet, workload.StatefulSet, workload.ReplicationController}
	return resource.IsBuiltIn() && slices.Contains(replacing, resource.Kind)
}

// nextPod returns the pod that an owner would create, or nil if it would create none.
func nextPod(ctx context.Context, api client.Reader, pod *corev1.Pod, owner *metav1.OwnerReference) (*corev1.Pod, error) {
	var (
		replicaSet  appsv1.ReplicaSet
		statefulSet appsv1.StatefulSet
		controller  corev1.ReplicationController
	)
	object := map[workload.Kind]client.Object{
		workload.ReplicaSet: &replicaSet, workload.StatefulSet: &statefulSet, workload.ReplicationController: &controller,
	}[workload.Kind(owner.Kind)]
	if err := api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	template := controller.Spec.Template
	switch {
	case object.GetUID() != owner.UID || object.GetDeletionTimestamp() != nil:
		return nil, nil
	case object == &replicaSet:
		template = &replicaSet.Spec.Template
	case object == &statefulSet && !wantsOrdinal(&statefulSet, pod):
		return nil, nil
	case object == &statefulSet && isHeldBack(&statefulSet, pod):
		return injection.Unscheduled(pod), nil
	case object == &statefulSet:
		template = &statefulSet.Spec.Template
	}
	next := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	next.Namespace = pod.Namespace
	next.OwnerReferences = pod.OwnerReferences
	return next, nil
}

// positionOf counts a StatefulSet's pods from its ordinals.start, as its replicas and its partition do.
func positionOf(set *appsv1.StatefulSet, pod *corev1.Pod) int {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-"))
	if err != nil {
		return -1
	}
	return ordinal - int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
}

func wantsOrdinal(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	position := positionOf(set, pod)
	return position >= 0 && position < int(ptr.Deref(set.Spec.Replicas, 1))
}

// isHeldBack reports whether a partition keeps the pod at its old revision.
func isHeldBack(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	update := set.Spec.UpdateStrategy.RollingUpdate
	if update == nil || update.Partition == nil {
		return false
	}
	isOld := pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
	return isOld && positionOf(set, pod) < int(*update.Partition)
}
