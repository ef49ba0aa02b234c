// Package nodespec reads what one node says of itself, and models nodes that do not exist yet.
package nodespec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
)

// Kubelet still writes these beside their stable forms, and old manifests select on them.
const (
	LabelOSBeta   = "beta.kubernetes.io/os"
	LabelArchBeta = "beta.kubernetes.io/arch"
)

// PlatformOf also reads the beta labels, which are all that some virtual nodes have. A build label
// that kubelet would not have written counts as missing, since no class or affinity would match it.
func PlatformOf(node *corev1.Node) platform.Platform {
	p := platform.Platform{
		OS:   platform.OS(cmp.Or(node.Labels[corev1.LabelOSStable], node.Labels[LabelOSBeta])),
		Arch: platform.Arch(cmp.Or(node.Labels[corev1.LabelArchStable], node.Labels[LabelArchBeta], string(platform.AMD64))),
	}
	if p.OS != platform.Windows {
		return p
	}
	label := node.Labels[corev1.LabelWindowsBuild]
	if build, _ := platform.ParseVersion(label); build.Version() == label {
		p.Build = build
	}
	return p
}

// IsPlatformLabel reports whether kubelet derives a label from the node's OS, architecture or build.
func IsPlatformLabel(key string) bool {
	switch key {
	case corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelWindowsBuild, LabelOSBeta, LabelArchBeta:
		return true
	default:
		return false
	}
}

// NamesPool reports whether a label holds the name of a node's pool, as agentpool and eks.amazonaws.com/nodegroup do.
func NamesPool(key string) bool {
	if namesNodeOrOS(key) {
		return false
	}
	name := strings.ToLower(path.Base(key))
	// A security group or a resource group outlives a pool.
	name = strings.NewReplacer("-", "", "_", "").Replace(name)
	holds := func(word string) bool { return strings.Contains(name, word) }
	return name == "group" || slices.ContainsFunc([]string{"pool", "nodegroup", "instancegroup"}, holds)
}

// namesNodeOrOS reports whether a label holds the name of one node, or of the image that it boots.
func namesNodeOrOS(key string) bool {
	switch key {
	case corev1.LabelHostname, "kubernetes.azure.com/os-sku", "kubernetes.azure.com/node-image-version",
		"eks.amazonaws.com/nodegroup-image", "cloud.google.com/gke-windows-os-version":
		return true
	default:
		return false
	}
}
