package compiled

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Host is what a node offers to a container.
type Host struct {
	platform.Platform
	// HyperV is set if the node matches the policy's hyperV.nodeSelector.
	HyperV bool
}

// HostOf reads a node's labels.
func (c *Config) HostOf(node *corev1.Node) Host {
	host := Host{Platform: nodespec.PlatformOf(node)}
	if host.OS != platform.Windows || c.spec.HyperV == nil {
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

// Knows reports whether winfit has facts about a host build, its own or the admin's.
func (c *Config) Knows(host platform.Build) bool {
	_, stated := c.compatibility[host]
	return stated || host.Known()
}

// Compatibility returns which images each host runs under process isolation.
func (c *Config) Compatibility() platform.Compatibility { return c.compatibility }

// vmsOn returns the VMs that a Hyper-V host of a build can boot, newest first.
func (c *Config) vmsOn(host platform.Build) (vms []guest) {
	// The stock handler boots the host's own build, and 23H2 has no images.
	if host != platform.Server23H2 {
		vms = append(vms, guest{build: host})
	}
	for _, g := range c.guests {
		if g.build < host {
			vms = append(vms, g)
		}
	}
	return vms
}

// Runs reports whether a host runs some images together, in a way that an isolation setting allows.
func (c *Config) Runs(host Host, isolation v1alpha1.Isolation, images podimages.Containers) bool {
	if host.OS != platform.Windows {
		return images.AllRun(host.OS, host.Arch, nil)
	}
	if isolation != v1alpha1.IsolationHyperV && images.AllRun(host.OS, host.Arch, c.compatibility.Runs(host.Build)) {
		return true
	}
	if isolation == v1alpha1.IsolationProcess || !host.HyperV {
		return false
	}
	return slices.ContainsFunc(c.vmsOn(host.Build), func(vm guest) bool {
		return images.AllRun(host.OS, host.Arch, []platform.Build{vm.build})
	})
}

// NeedingRebuild returns the containers whose images none of some hosts runs, under an isolation that their pod may use.
// If the pod must have Hyper-V and no host offers it, all are taken to: no rebuild would cure that lack.
func (c *Config) NeedingRebuild(images podimages.Containers, hosts []Host, isolation v1alpha1.Isolation) podimages.Containers {
	offersHyperV := slices.ContainsFunc(hosts, func(host Host) bool { return host.HyperV })
	assumeHyperV := isolation == v1alpha1.IsolationHyperV && !offersHyperV
	return images.Where(func(image podimages.Container) bool {
		return !slices.ContainsFunc(hosts, func(host Host) bool {
			if assumeHyperV {
				host.HyperV = true
			}
			return c.Runs(host, isolation, podimages.Containers{image})
		})
	})
}
