package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Classes configures the generated RuntimeClasses.
type Classes struct {
	// The start of every class's name.
	// +kubebuilder:default=windows
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!self.contains('hyperv')",message="must not contain 'hyperv', which marks the names of Hyper-V classes"
	Prefix string `json:"prefix,omitempty"`
	// The handler of the process-isolation classes.
	// +kubebuilder:default=runhcs-wcow-process
	ProcessHandler Handler `json:"processHandler,omitempty"`
	// Tolerations added to every class.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:XValidation:rule="self.?operator.orValue('') in ['', 'Equal', 'Exists']",message="operator must be Equal or Exists"
	// +kubebuilder:validation:items:XValidation:rule="self.?effect.orValue('') in ['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute']",message="effect must be NoSchedule, PreferNoSchedule or NoExecute"
	// +kubebuilder:validation:items:XValidation:rule="self.?operator.orValue('') == 'Exists' ? self.?value.orValue('') == '' : self.?key.orValue('') != ''",message="operator Exists takes no value, and Equal needs a key"
	// +kubebuilder:validation:items:XValidation:rule="!has(self.tolerationSeconds) || self.?effect.orValue('') == 'NoExecute'",message="tolerationSeconds needs the effect NoExecute"
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// The taints that the class for every Windows node tolerates although no node has them
	// yet. If absent, they are os=windows, os=Windows and node.kubernetes.io/os=windows. [] means none.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:XValidation:rule="self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']",message="effect must be NoSchedule, PreferNoSchedule or NoExecute"
	// +optional
	AssumedTaints []corev1.Taint `json:"assumedTaints,omitzero"`
	// How long a class must be unneeded before it is deleted. A class that an
	// unfinished pod names is kept regardless.
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration in h, m or s, such as 24h"
	RetireAfter *metav1.Duration `json:"retireAfter,omitempty"`
}

// Nodes configures how nodes are read.
type Nodes struct {
	// Keys of the taints that only mark a node's OS. winfit tolerates these for pods. With one of the
	// default keys, the value must say no more than an OS or a release. Letter case does not matter.
	// +kubebuilder:default={"os","kubernetes.io/os","node.kubernetes.io/os","cattle.io/os","windows"}
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	OSTaintKeys []LabelKey `json:"osTaintKeys,omitzero"`
	// Write the build label on Windows nodes that lack it, from their kernel version.
	// +kubebuilder:default=false
	BackfillBuildLabel bool `json:"backfillBuildLabel,omitempty"`
	// A node label that holds a kernel version. Backfill prefers it to the
	// version in the node's status.
	// +kubebuilder:validation:MaxLength=317
	KernelVersionLabel string `json:"kernelVersionLabel,omitempty"`
}

// Pool is a group of nodes that an autoscaler can bring up.
//
// +kubebuilder:validation:XValidation:rule="has(self.build) == (self.?os.orValue('windows') == 'windows')",message="a Windows pool needs a build, and a pool with os: linux takes none"
type Pool struct {
	// The nodes' OS, which is windows if it is absent.
	OS PoolOS `json:"os,omitempty"`
	// The nodes' Windows build. A Linux pool has none.
	// +optional
	Build Build `json:"build,omitzero"`
	// The nodes' labels. kubernetes.io/arch is amd64 unless it is given here.
	Labels Labels `json:"labels,omitempty"`
	// The nodes' taints.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:XValidation:rule="self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']",message="effect must be NoSchedule, PreferNoSchedule or NoExecute"
	Taints []corev1.Taint `json:"taints,omitempty"`
}

// PoolOS is the OS of a pool's nodes.
//
// +kubebuilder:validation:Enum=windows;linux
type PoolOS string

// The operating systems of pools.
const (
	PoolWindows PoolOS = "windows"
	PoolLinux   PoolOS = "linux"
)

// CompatibilityRow says which images a host runs under process isolation.
type CompatibilityRow struct {
	// The host's build.
	Host Build `json:"host"`
	// Every image build that it runs, its own included.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Runs []Build `json:"runs"`
}

// HyperV describes the nodes that offer Hyper-V isolation.
//
// +kubebuilder:validation:XValidation:rule="!has(self.sizes) || self.sizes.all(s, !has(s.handlerSuffix) || (size(self.handler) + size(s.handlerSuffix) <= 63 && (!has(self.guests) || self.guests.all(g, size(g.handler) + size(s.handlerSuffix) <= 63))))",message="a handler with its sizes[].handlerSuffix must not be longer than 63 characters"
type HyperV struct {
	// The labels of the nodes that can run Hyper-V pods, which cannot be
	// detected. {} means every Windows node.
	// +kubebuilder:validation:XValidation:rule="!('node.kubernetes.io/windows-build' in self) || self['node.kubernetes.io/windows-build'].matches('^10[.]0[.][0-9]+$')",message="a build here must be spelt as on the nodes, such as 10.0.20348"
	NodeSelector Labels `json:"nodeSelector"`
	// The handler that runs images of the host's own build.
	// +kubebuilder:default=runhcs-wcow-hypervisor
	Handler Handler `json:"handler,omitempty"`
	// What a pod's VM costs beyond its containers.
	// +kubebuilder:default={cpu: "100m", memory: "512Mi"}
	Overhead *Overhead `json:"overhead,omitempty"`
	// Older builds that these nodes are set up to boot, each once. Experimental.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Guests []Guest `json:"guests,omitempty"`
	// VM sizes. With sizes, each Hyper-V class exists once per size.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Sizes []Size `json:"sizes,omitempty"`
}

// Guest is an older build that Hyper-V nodes can boot as a pod's VM.
type Guest struct {
	// The guest's build.
	Build Build `json:"build"`
	// The handler that boots it.
	Handler Handler `json:"handler"`
	// Append the guest's digest to each image that is an index. Without it
	// containerd picks from the index by the host's build.
	PinDigests bool `json:"pinDigests,omitempty"`
}

// The rules on quantities avoid == and string(), which API servers before 1.34
// price by the size of a whole request. make test-compat shows whether a rule fits.

// Size is a size of utility VM.
type Size struct {
	// The end of the class's name, and the value of the winfit.io/size annotation.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// The VM's processors.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2048
	CPU int32 `json:"cpu"`
	// The VM's memory.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] ? !quantity(self).isLessThan(quantity('1Mi')) : self >= 1048576",message="must be an amount of memory with its unit, such as 2Gi"
	Memory resource.Quantity `json:"memory"`
	// Replaces hyperV.overhead for this size.
	Overhead *Overhead `json:"overhead,omitempty"`
	// Appended to the handler, for nodes that have a runtime per size.
	// +kubebuilder:validation:MaxLength=62
	// +kubebuilder:validation:Pattern=`^([-a-z0-9]*[a-z0-9])?$`
	HandlerSuffix string `json:"handlerSuffix,omitempty"`
}

// Overhead is what the scheduler reserves for a pod's VM.
type Overhead struct {
	// Processor time, such as 100m.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] ? !quantity(self).isLessThan(quantity('0')) : self >= 0",message="must be a quantity that is not negative, such as 100m"
	CPU *resource.Quantity `json:"cpu,omitempty"`
	// Memory, such as 512Mi.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] ? self in ['0'] || !quantity(self).isLessThan(quantity('1Mi')) : self in [0] || self >= 1048576",message="must be 0, or an amount of memory with its unit, such as 512Mi"
	Memory *resource.Quantity `json:"memory,omitempty"`
}
