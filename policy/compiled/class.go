package compiled

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Class is a RuntimeClass that a policy calls for, less its tolerations, which
// depend on the nodes.
type Class struct {
	Name      string
	Handler   string
	Isolation v1alpha1.Isolation
	// HostBuild is zero for the generic class, which selects every Windows node.
	HostBuild platform.Build
	// ImageBuilds are the builds that it runs: under Hyper-V, just the VM's.
	ImageBuilds  []platform.Build
	NodeSelector map[string]string
	Overhead     corev1.ResourceList

	// PinDigests is set for a guest whose images get the digests of their entries.
	PinDigests bool
	// Size is nil unless the policy has sizes of VM.
	Size *v1alpha1.Size
}

// IsolationOf tells a class's isolation from its name, which is all that an
// admission policy sees of it: Hyper-V if it matches -hyperv(-.+)?$.
func IsolationOf(className string) v1alpha1.Isolation {
	if _, size, _ := strings.Cut(className, "-hyperv-"); size != "" || strings.HasSuffix(className, "-hyperv") {
		return v1alpha1.IsolationHyperV
	}
	return v1alpha1.IsolationProcess
}

// IsolationOfPod is IsolationOf for a pod's class. With no class, a node uses process isolation.
func IsolationOfPod(pod *corev1.Pod) v1alpha1.Isolation {
	return IsolationOf(ptr.Deref(pod.Spec.RuntimeClassName, ""))
}

// GenericClass returns the class that selects every Windows node.
func (c *Config) GenericClass() Class {
	return Class{
		Name:         c.spec.Classes.Prefix,
		Handler:      string(c.spec.Classes.ProcessHandler),
		Isolation:    v1alpha1.IsolationProcess,
		NodeSelector: map[string]string{corev1.LabelOSStable: string(platform.Windows)},
	}
}

// ClassesOf returns the classes particular to a host, in order of preference:
// process isolation, then Hyper-V from the newest VM build and the smallest size.
func (c *Config) ClassesOf(host Host) []Class {
	if host.Build == 0 {
		return nil
	}
	hostName := strings.ToLower(host.Build.String())
	if host.Arch != platform.AMD64 {
		hostName += "-" + string(host.Arch)
	}
	process := c.GenericClass()
	process.Name += "-" + hostName
	process.HostBuild = host.Build
	process.ImageBuilds = c.compatibility.Runs(host.Build)
	process.NodeSelector[corev1.LabelArchStable] = string(host.Arch)
	process.NodeSelector[corev1.LabelWindowsBuild] = host.Build.Version()
	classes := []Class{process}
	if !host.HyperV || c.spec.HyperV == nil {
		return classes
	}

	for _, vm := range c.vmsOn(host.Build) {
		name := hostName
		if vm.build != host.Build {
			name = strings.ToLower(vm.build.String()) + "-on-" + hostName
		}
		classes = append(classes, c.InEachSize(Class{
			Name:         c.spec.Classes.Prefix + "-" + name + "-hyperv",
			Handler:      string(cmp.Or(vm.Handler, c.spec.HyperV.Handler)),
			Isolation:    v1alpha1.IsolationHyperV,
			HostBuild:    host.Build,
			ImageBuilds:  []platform.Build{vm.build},
			NodeSelector: labels.Merge(c.spec.HyperV.NodeSelector.Strings(), process.NodeSelector),
			Overhead:     resourcesOf(c.spec.HyperV.Overhead),
			PinDigests:   vm.PinDigests,
		})...)
	}
	return classes
}

// InEachSize returns a Hyper-V class once for each size of VM, or as it is if the policy has none.
func (c *Config) InEachSize(class Class) []Class {
	if len(c.sizes) == 0 {
		return []Class{class}
	}
	classes := make([]Class, len(c.sizes))
	for i := range c.sizes {
		size := &c.sizes[i]
		classes[i] = class
		classes[i].Name += "-" + size.Name
		classes[i].Handler += size.HandlerSuffix
		classes[i].Overhead = resourcesOf(cmp.Or(size.Overhead, c.spec.HyperV.Overhead))
		classes[i].Size = size
	}
	return classes
}

func resourcesOf(overhead *v1alpha1.Overhead) corev1.ResourceList {
	resources := corev1.ResourceList{}
	if overhead.CPU != nil {
		resources[corev1.ResourceCPU] = *overhead.CPU
	}
	if overhead.Memory != nil {
		resources[corev1.ResourceMemory] = *overhead.Memory
	}
	return resources
}

// IsGuest reports whether the class boots an older build than its host's.
func (c *Class) IsGuest() bool {
	return c.Isolation == v1alpha1.IsolationHyperV && !slices.Contains(c.ImageBuilds, c.HostBuild)
}
