package policy

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/classstate"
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

	pinDigests bool
	size       *v1alpha1.Size
}

// Owns reports whether a class has winfit's label.
func Owns(class *nodev1.RuntimeClass) bool { return classstate.IsManaged(class) }

// IsolationOf tells a class's isolation from its name, which is all that an
// admission policy sees of it: Hyper-V if it matches -hyperv(-.+)?$.
func IsolationOf(className string) v1alpha1.Isolation {
	if _, size, _ := strings.Cut(className, "-hyperv-"); size != "" || strings.HasSuffix(className, "-hyperv") {
		return v1alpha1.IsolationHyperV
	}
	return v1alpha1.IsolationProcess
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
	if host.OS != platform.Windows || host.Build == 0 {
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

	addVM := func(name string, handler v1alpha1.Handler, build platform.Build, pinDigests bool) {
		classes = append(classes, c.inEachSize(Class{
			Name:         c.spec.Classes.Prefix + "-" + name + "-hyperv",
			Handler:      string(handler),
			Isolation:    v1alpha1.IsolationHyperV,
			HostBuild:    host.Build,
			ImageBuilds:  []platform.Build{build},
			NodeSelector: labels.Merge(c.spec.HyperV.NodeSelector.Strings(), process.NodeSelector),
			Overhead:     resourcesOf(c.spec.HyperV.Overhead),
			pinDigests:   pinDigests,
		})...)
	}
	// The stock handler boots the host's own build, and 23H2 has no images.
	if host.Build != platform.Server23H2 {
		addVM(hostName, c.spec.HyperV.Handler, host.Build, false)
	}
	for _, g := range c.guests {
		if g.build < host.Build {
			addVM(strings.ToLower(g.build.String())+"-on-"+hostName, g.Handler, g.build, g.PinDigests)
		}
	}
	return classes
}

func (c *Config) inEachSize(class Class) []Class {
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
		classes[i].size = size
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

func (c *Class) isGuest() bool {
	return c.Isolation == v1alpha1.IsolationHyperV && !slices.Contains(c.ImageBuilds, c.HostBuild)
}
