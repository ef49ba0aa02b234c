package podspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// RequestedDevices returns the extended resources that a pod requests, in order.
func RequestedDevices(pod *corev1.Pod) []corev1.ResourceName {
	var lists []corev1.ResourceList
	for container := range Containers(pod) {
		lists = append(lists, container.Resources.Requests, container.Resources.Limits)
	}
	return devicesIn(lists...)
}

// OfferedDevices returns the extended resources that a node has, in order. Capacity
// counts too, since none is allocatable while its device plugin restarts.
func OfferedDevices(node *corev1.Node) []corev1.ResourceName {
	return devicesIn(node.Status.Capacity, node.Status.Allocatable)
}

func devicesIn(lists ...corev1.ResourceList) (names []corev1.ResourceName) {
	for _, list := range lists {
		for name, amount := range list {
			if isExtended(name) && amount.Sign() > 0 {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}
