package nodespec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
)

// IsTransient reports whether Kubernetes or an autoscaler sets and clears the taint as a node's state changes.
func IsTransient(taint *corev1.Taint) bool {
	switch taint.Key {
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeNetworkUnavailable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
		"DeletionCandidateOfClusterAutoscaler", "karpenter.sh/unregistered":
		return true
	default:
		domain, _, _ := strings.Cut(taint.Key, "/")
		return marksRemoval(*taint) || strings.HasSuffix(domain, "-taint.cluster-autoscaler.kubernetes.io")
	}
}

// IsLeaving reports whether a node is cordoned or being removed.
func IsLeaving(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, marksRemoval)
}

func marksRemoval(taint corev1.Taint) bool {
	switch taint.Key {
	case corev1.TaintNodeUnschedulable, corev1.TaintNodeOutOfService,
		"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "cloud.google.com/impending-node-termination":
		return true
	default:
		return strings.HasPrefix(taint.Key, "aws-node-termination-handler/")
	}
}

// IsReady takes a node that has no Ready condition for ready. In a cluster such a node has the taint not-ready.
func IsReady(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return true
}

// LacksHandler reports whether a node is known not to have a runtime handler.
// Only containerd 2 lists its handlers, and Docker and Linux have none of hcsshim's.
func LacksHandler(node *corev1.Node, handler string) bool {
	if listed := node.Status.RuntimeHandlers; len(listed) > 0 {
		return !slices.ContainsFunc(listed, func(h corev1.NodeRuntimeHandler) bool { return h.Name == handler })
	}
	if !strings.HasPrefix(handler, "runhcs-") {
		return false
	}
	return RunsDocker(node) || PlatformOf(node).OS == platform.Linux
}

// Handlers returns those that a node lists, in order.
func Handlers(node *corev1.Node) (names []string) {
	for _, handler := range node.Status.RuntimeHandlers {
		names = append(names, handler.Name)
	}
	slices.Sort(names)
	return names
}

// IsOfAKS reports whether Azure Kubernetes Service runs the node.
func IsOfAKS(node *corev1.Node) bool {
	for key := range node.Labels {
		if strings.HasPrefix(key, "kubernetes.azure.com/") {
			return true
		}
	}
	return false
}

// RunsDocker reports whether Docker is the node's container runtime.
func RunsDocker(node *corev1.Node) bool {
	return strings.HasPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, "docker:")
}

// Devices returns the extended resources that a node has, in order. Capacity
// counts too, since none is allocatable while its device plugin restarts.
func Devices(node *corev1.Node) []corev1.ResourceName {
	return DevicesIn(node.Status.Capacity, node.Status.Allocatable)
}

// DevicesIn returns the extended resources of which some lists have any, in order.
func DevicesIn(lists ...corev1.ResourceList) (names []corev1.ResourceName) {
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
