package policy

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
)

// Kubelet still writes these beside their stable forms, and old manifests select on them.
const (
	labelOSBeta   = "beta.kubernetes.io/os"
	labelArchBeta = "beta.kubernetes.io/arch"
)

// Host is what a node offers to a container.
type Host struct {
	platform.Platform
	// HyperV is set if the node matches the policy's hyperV.nodeSelector.
	HyperV bool
}

// HostOf reads a node's labels. A build label that kubelet would not have
// written counts as missing, since no class or affinity would match it.
func (c *Config) HostOf(node *corev1.Node) Host {
	host := Host{Platform: platform.Platform{
		OS:   platform.OS(node.Labels[corev1.LabelOSStable]),
		Arch: cmp.Or(platform.Arch(node.Labels[corev1.LabelArchStable]), platform.AMD64),
	}}
	if host.OS != platform.Windows {
		return host
	}
	label := node.Labels[corev1.LabelWindowsBuild]
	if build, ok := platform.ParseVersion(label); ok && build.Version() == label {
		host.Build = build
	}
	if c.spec.HyperV == nil {
		return host
	}
	for key, want := range c.spec.HyperV.NodeSelector {
		if got, ok := node.Labels[key]; !ok || got != string(want) {
			return host
		}
	}
	host.HyperV = true
	return host
}

// Pools returns a stand-in node for each declared pool.
func (c *Config) Pools() []*corev1.Node { return c.pools }

// Knows reports whether winfit has facts about a host build, its own or the admin's.
func (c *Config) Knows(host platform.Build) bool {
	_, stated := c.compatibility[host]
	return stated || host.Known()
}

// nodeOf returns a node with just the labels that kubelet derives from a platform.
func nodeOf(p platform.Platform) *corev1.Node {
	node := &corev1.Node{}
	node.Labels = map[string]string{
		corev1.LabelOSStable: string(p.OS), labelOSBeta: string(p.OS),
		corev1.LabelArchStable: string(p.Arch), labelArchBeta: string(p.Arch),
	}
	if p.Build != 0 {
		node.Labels[corev1.LabelWindowsBuild] = p.Build.Version()
	}
	return node
}
