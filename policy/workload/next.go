package workload

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/podspec"
)

// NextPod returns the pod that a stored pod's controller would make from a template, in that pod's place.
func NextPod(stored, template *corev1.Pod) *corev1.Pod {
	next := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	next.Namespace = stored.Namespace
	next.OwnerReferences = stored.OwnerReferences
	// A StatefulSet's pod keeps its claims, which its template does not name.
	claims := podspec.Claims(template)
	for _, volume := range stored.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && !slices.Contains(claims, claim.ClaimName) {
			next.Spec.Volumes = append(slices.Clip(next.Spec.Volumes), volume)
		}
	}
	return next
}

// HasTemplateOf reports whether a pod's controller is a kind of Kubernetes' own that makes pods like it from one template.
// A DaemonSet is none, since it ties each pod to a node.
func HasTemplateOf(pod metav1.Object) bool {
	controller := ControllerOf(pod)
	if controller == nil {
		return false
	}
	resource, _ := ResourceOf(KindOf(controller))
	return resource.IsBuiltIn() && slices.Contains([]Kind{ReplicaSet, StatefulSet, ReplicationController, Job}, resource.Kind)
}

// PositionIn counts a StatefulSet's pods from its ordinals.start, as its replicas and its partition do. It is negative for no pod of the set.
func PositionIn(set *appsv1.StatefulSet, pod metav1.Object) int {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.GetName(), set.Name+"-"))
	if err != nil {
		return -1
	}
	return ordinal - int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
}

// MayUseOldRevision reports whether a StatefulSet may make a pod again from its current revision, and not from its template.
func MayUseOldRevision(set *appsv1.StatefulSet, pod metav1.Object) bool {
	strategy := set.Spec.UpdateStrategy
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || set.Status.CurrentRevision == set.Status.UpdateRevision {
		return false
	}
	// It then goes by the number of pods of the current revision, which the deletion itself changes.
	if strategy.RollingUpdate == nil {
		return true
	}
	return PositionIn(set, pod) < int(ptr.Deref(strategy.RollingUpdate.Partition, 0))
}
