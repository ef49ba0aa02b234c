// Package simnode simulates kubelets, since no Windows node can run here. A pod
// starts only if containerd's own platform matcher accepts its images. Nothing
// in this package comes from winfit, so the two can disagree.
//
// What a node reports of a pod is held to a real Linux node by the table in
// package startcases. What a Windows node does is inferred from the sources of
// containerd and hcsshim and from users' reports, and was never observed.
//
// It never tries again: a pod stays in the back-off that it reaches.
package simnode

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Windows builds, as kubelet labels them.
const (
	WS2019 = "10.0.17763"
	WS2022 = "10.0.20348"
	WS2025 = "10.0.26100"
)

// HyperVLabel marks the nodes made by WithHyperV.
const HyperVLabel = "example.com/hyperv"

// Node is a simulated machine.
type Node struct {
	Name string
	// Build is empty for Linux.
	Build string
	// Arch is empty for amd64.
	Arch   string
	Labels map[string]string
	Taints []corev1.Taint
	// VMs maps each Hyper-V handler of the node to the build that it boots.
	VMs map[string]string
	// OwnBuildOnly makes it pull as containerd did before 1.6.23 and 1.7.6.
	OwnBuildOnly bool
	// PauseUnfit gives it a pause image that has no entry for it.
	PauseUnfit bool
}

// WithHyperV returns the node with the stock Hyper-V handler, and with a handler for each guest.
func (n Node) WithHyperV(guests map[string]string) Node {
	n.VMs = map[string]string{"runhcs-wcow-hypervisor": n.Build}
	maps.Copy(n.VMs, guests)
	n.Labels = map[string]string{HyperVLabel: "true"}
	return n
}

func (n Node) os() string {
	if n.Build == "" {
		return "linux"
	}
	return "windows"
}

func (n Node) arch() string { return cmp.Or(n.Arch, "amd64") }

// Object returns the node as its kubelet would register it.
func (n Node) Object() *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: n.os(), corev1.LabelArchStable: n.arch()}
	if n.Build != "" {
		labels[corev1.LabelWindowsBuild] = n.Build
	}
	maps.Copy(labels, n.Labels)
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi"), corev1.ResourcePods: resource.MustParse("250"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: n.Taints},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}},
			NodeInfo:   corev1.NodeSystemInfo{OperatingSystem: n.os(), Architecture: n.arch(), KernelVersion: cmp.Or(n.Build, "6.8") + ".1"},
		},
	}
}
