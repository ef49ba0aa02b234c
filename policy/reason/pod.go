package reason

import (
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// OSField is a part of a pod that can require an OS.
type OSField int

// The fields.
const (
	InAnnotation OSField = iota
	InSelector
	InSpecOS
	InHostProcess
	InPodLabel
	InTiedNode
	// InClass is a RuntimeClass with the process handler.
	InClass
	// InTakenOver is a selector or a class that winfit has removed.
	InTakenOver
)

// RequiredOS is an OS that a pod requires, and how.
type RequiredOS struct {
	OS    platform.OS
	Field OSField
	// Name is that of the annotation, the node or the class.
	Name string
}

// TwoSystems is for a pod whose fields require both Linux and Windows.
type TwoSystems struct {
	invalidPod
	First, Second RequiredOS
}

// BadOS is for a field that names neither Linux nor Windows.
type BadOS struct {
	invalidPod
	Required RequiredOS
}

// BadOSSelector is for a selector that leaves no OS. Key is empty if an affinity is at fault.
type BadOSSelector struct {
	notSelected
	Key, Value string
}

// BadBuildSelector is for a build that is not spelt as kubelet spells it.
type BadBuildSelector struct {
	notSelected
	Value string
	Like  platform.Build
}

// BadBuildAnnotation is for a winfit.io/image-build that cannot be read.
type BadBuildAnnotation struct {
	invalidPod
	Value string
}

// BadIsolation is for a winfit.io/isolation that cannot be read.
type BadIsolation struct {
	invalidPod
	Value string
}

// SizeWithoutVM is for a pod that asks for a VM size and for process isolation.
type SizeWithoutVM struct{ invalidPod }

// BadSize is for a VM size that the policy lacks.
type BadSize struct {
	invalidPod
	Value string
	Sizes []string
}

// SharesHost is for a HostProcess or hostNetwork pod that asks for Hyper-V.
type SharesHost struct{ invalidPod }

// PodLevelResources is for a Windows pod with spec.resources.
type PodLevelResources struct{ invalidPod }

// Flawed is for a pod that breaks a rule of Kubernetes or of Windows.
type Flawed struct {
	invalidPod
	Flaw podspec.Flaw
}

// VMSize is a utility VM's size, in the units of hcsshim's annotations.
type VMSize struct {
	// Name is empty for what a pod needs.
	Name            string
	CPUs, Mebibytes int64
}

// NoVMHolds is for a pod that is larger than every VM size.
type NoVMHolds struct{ Need, Largest VMSize }

// Code implements Reason.
func (NoVMHolds) Code() Code { return CodeTooLarge }

// Denied is for a pod that one of winfit's admission policies denies.
type Denied struct {
	denied
	// Cause is what the admission policy says.
	Cause Reason
}

// Marked is for a pod that has the annotation winfit.io/refuse, whose words the denial repeats.
type Marked struct {
	denied
	Words string
}

// HyperVRequired is for a pod that its namespace's winfit.io/require-isolation keeps out.
type HyperVRequired struct{ denied }

// SelectorClash is for a nodeSelector that a class or a namespace gives another value. The API server refuses the pod.
type SelectorClash struct {
	denied
	Imposed podspec.Constraint
	Own     string
}

// TolerationNotAllowed is for a pod with a toleration that its namespace forbids.
type TolerationNotAllowed struct {
	denied
	Key string
}

// ClassMissing is for a pod that names a class that does not exist.
type ClassMissing struct {
	classMissing
	Name string
}

// ClassUnknown is for a pod that names a class, where the classes could not be read.
type ClassUnknown struct{ Name string }

// Code implements Reason.
func (ClassUnknown) Code() Code { return CodeClassUnknown }

// UnknownField warns of a field of a pod's spec that Kubernetes does not know, such as a misspelt one.
type UnknownField struct {
	warning
	Path string
}

// WindowsUnderKnative warns of a Windows image in a kind of Knative's.
type WindowsUnderKnative struct{ warning }
