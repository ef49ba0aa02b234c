package policy

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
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
		OS:   osOf(node),
		Arch: platform.Arch(cmp.Or(node.Labels[corev1.LabelArchStable], node.Labels[podspec.LabelArchBeta], string(platform.AMD64))),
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

// osOf also reads the beta label, which is all that some virtual nodes have.
func osOf(node *corev1.Node) platform.OS {
	return platform.OS(cmp.Or(node.Labels[corev1.LabelOSStable], node.Labels[podspec.LabelOSBeta]))
}

// Pools returns a stand-in node for each declared pool.
func (c *Config) Pools() []*corev1.Node { return c.pools }

// Knows reports whether winfit has facts about a host build, its own or the admin's.
func (c *Config) Knows(host platform.Build) bool {
	_, stated := c.compatibility[host]
	return stated || host.Known()
}

// Compatibility returns which images each host runs under process isolation.
func (c *Config) Compatibility() platform.Compatibility { return c.compatibility }

// LacksHandler reports whether a node is known not to have a runtime handler.
// Only containerd 2 lists its handlers, and Docker and Linux have none of hcsshim's.
func LacksHandler(node *corev1.Node, handler string) bool {
	if listed := node.Status.RuntimeHandlers; len(listed) > 0 {
		return !slices.ContainsFunc(listed, func(h corev1.NodeRuntimeHandler) bool { return h.Name == handler })
	}
	if !strings.HasPrefix(handler, "runhcs-") {
		return false
	}
	return runsDocker(node) || osOf(node) == platform.Linux
}

func runsDocker(node *corev1.Node) bool {
	return strings.HasPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, "docker:")
}
