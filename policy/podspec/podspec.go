// Package podspec reads and changes the parts of a pod that decide its node. It
// knows Kubernetes' rules, and nothing of winfit's policy. It does no I/O.
package podspec

import (
	"iter"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/winfit/winfit/policy/nodespec"
)

// Containers yields a pod's init, sidecar and app containers.
func Containers(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// NamesEveryImage is false for a partial template, which an operator or an image trigger completes.
func NamesEveryImage(pod *corev1.Pod) bool {
	for container := range Containers(pod) {
		if strings.TrimSpace(container.Image) == "" {
			return false
		}
	}
	return len(pod.Spec.Containers) > 0
}

// Claims returns the names of the PersistentVolumeClaims that a pod mounts.
func Claims(pod *corev1.Pod) (claims []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

// Requests returns what the scheduler reserves for a pod. A limit stands for a
// missing request, as it will once the API server has made a pod of a template.
func Requests(pod *corev1.Pod) corev1.ResourceList {
	return sum(pod, pod.Spec.Overhead, func(r corev1.ResourceRequirements) corev1.ResourceList { return overlay(r.Limits, r.Requests, false) })
}

// Ceiling returns the most that a pod's containers may use: their limits, else their requests.
func Ceiling(pod *corev1.Pod) corev1.ResourceList {
	return sum(pod, nil, func(r corev1.ResourceRequirements) corev1.ResourceList { return overlay(r.Requests, r.Limits, true) })
}

func overlay(base, top corev1.ResourceList, skipZero bool) corev1.ResourceList {
	if len(top) == 0 {
		return base
	}
	merged := make(corev1.ResourceList, len(top))
	maps.Copy(merged, base)
	for name, amount := range top {
		if !skipZero || !amount.IsZero() {
			merged[name] = amount
		}
	}
	return merged
}

// sum adds up an amount of each container, as the scheduler adds up requests.
func sum(pod *corev1.Pod, overhead corev1.ResourceList, amount func(corev1.ResourceRequirements) corev1.ResourceList) corev1.ResourceList {
	asRequests := func(containers []corev1.Container) []corev1.Container {
		converted := make([]corev1.Container, len(containers))
		for i := range containers {
			converted[i].Resources.Requests = amount(containers[i].Resources)
			converted[i].RestartPolicy = containers[i].RestartPolicy
		}
		return converted
	}
	converted := corev1.Pod{Spec: corev1.PodSpec{InitContainers: asRequests(pod.Spec.InitContainers), Containers: asRequests(pod.Spec.Containers), Overhead: overhead}}
	if pod.Spec.Resources != nil {
		converted.Spec.Resources = &corev1.ResourceRequirements{Requests: amount(*pod.Spec.Resources)}
	}
	return resourcehelpers.PodRequests(&converted, resourcehelpers.PodResourcesOptions{})
}

// RequestedDevices returns the extended resources that a pod requests, in order.
func RequestedDevices(pod *corev1.Pod) []corev1.ResourceName {
	var lists []corev1.ResourceList
	for container := range Containers(pod) {
		lists = append(lists, container.Resources.Requests, container.Resources.Limits)
	}
	return nodespec.DevicesIn(lists...)
}
