package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/workload"
)

// positionOf returns the smallest percent that holds a pod's workload, from 1 to 100.
// A change to this would move workloads in and out of every canary at an upgrade.
func positionOf(pod *corev1.Pod) int32 {
	hash := sha256.Sum256([]byte(pod.Namespace + "/" + workloadName(pod)))
	return int32(binary.BigEndian.Uint32(hash[:])%100) + 1
}

// workloadName is the same for every replica, revision and run.
func workloadName(pod *corev1.Pod) string {
	if _, name := workload.NamedBy(pod.Labels); name != "" {
		return name
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil && len(pod.OwnerReferences) > 0 {
		owner = &pod.OwnerReferences[0]
	}
	switch {
	case owner == nil:
		return cmp.Or(strings.TrimSuffix(pod.GenerateName, "-"), pod.Name)
	case owner.Kind == "ReplicaSet":
		// The second label is Argo Rollouts'.
		return strings.TrimSuffix(owner.Name, "-"+cmp.Or(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.Labels["rollouts-pod-template-hash"]))
	case owner.Kind == "ReplicationController":
		return cmp.Or(pod.Labels["deploymentconfig"], owner.Name)
	case owner.Kind == "Job":
		return withoutTimestamp(owner.Name)
	default:
		return owner.Name
	}
}

// withoutTimestamp cuts off the minutes since 1970 that a CronJob adds to its Jobs' names.
func withoutTimestamp(job string) string {
	const digits = 8
	stem := strings.TrimRight(job, "0123456789")
	if name, cut := strings.CutSuffix(stem, "-"); cut && len(job)-len(stem) >= digits {
		return name
	}
	return job
}
