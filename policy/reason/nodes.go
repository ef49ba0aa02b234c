package reason

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/winfit/winfit/policy/podspec"
)

// NotSelected is for nodes that one of the pod's own constraints leaves out.
type NotSelected struct {
	notSelected
	Constraint podspec.Constraint
}

// TiedNodeNotSelected is for a pod whose selector rules out the one node that it can use.
type TiedNodeNotSelected struct {
	notSelected
	Node string
}

// TiedNodeMissing is for a pod tied to a node that does not exist, or does not say its OS.
type TiedNodeMissing struct {
	notSelected
	Node string
}

// RuledOut is for nodes that winfit's placement leaves out, though nothing is known against the images there.
type RuledOut struct {
	imageMismatch
	Class    string
	Declared DeclaredBuild
	// Stored is set if the placement is one that a stored pod was given.
	Stored bool
	// NotAllowed is set if the policy's builds.allow leaves the nodes out.
	NotAllowed bool
	// Migration is set if it is the policy's migration that does.
	Migration Migration
}

// Tainted is for nodes with a lasting taint that the pod does not tolerate.
type Tainted struct{ Taint corev1.Taint }

// Code implements Reason.
func (Tainted) Code() Code { return CodeTainted }

// Closed is for nodes that are cordoned, not Ready or otherwise take no pod for now.
type Closed struct {
	// Taint is the key of the one that closes them, if they are not merely cordoned or not Ready.
	Taint string
}

// Code implements Reason.
func (Closed) Code() Code { return CodeNodesClosed }

// TooLarge is for nodes that have less of a resource than the pod requests.
type TooLarge struct {
	Resource corev1.ResourceName
	Request  resource.Quantity
}

// Code implements Reason.
func (TooLarge) Code() Code { return CodeTooLarge }

// ResourceMissing is for nodes that have none of an extended resource that the pod requests.
type ResourceMissing struct{ Resource corev1.ResourceName }

// Code implements Reason.
func (ResourceMissing) Code() Code { return CodeResourceMissing }

// DriverMissing is for nodes that lack the CSI driver of a bound volume.
type DriverMissing struct{ Claim, Driver string }

// Code implements Reason.
func (DriverMissing) Code() Code { return CodeDriverMissing }

// LinuxFileSystem warns of a Windows pod's bound volume.
type LinuxFileSystem struct {
	warning
	Claim, FileSystem string
}

// VolumeElsewhere is for nodes that a bound volume's node affinity leaves out.
type VolumeElsewhere struct {
	Claim, Volume string
	Requirement   corev1.NodeSelectorRequirement
}

// Code implements Reason.
func (VolumeElsewhere) Code() Code { return CodeVolumeZone }

// HandlerMissing is for nodes whose container runtime lacks the handler of the pod's class.
type HandlerMissing struct{ Class, Handler string }

// Code implements Reason.
func (HandlerMissing) Code() Code { return CodeHandlerMissing }

// StaysPending is for a node on which a DaemonSet wants a pod that cannot be scheduled there.
type StaysPending struct{ Obstacle Reason }

// Code implements Reason.
func (r StaysPending) Code() Code { return r.Obstacle.Code() }

// NoNodeYet is for a declared pool, where a DaemonSet has no pod until there is a node.
type NoNodeYet struct{ notSelected }

// DaemonSetMisses is for nodes that a DaemonSet selects and could run on, but for an OS taint.
type DaemonSetMisses struct {
	Taint corev1.Taint
	Nodes []string
}

// Code implements Reason.
func (DaemonSetMisses) Code() Code { return CodeTainted }

// Fails is for nodes that a workload's pods go to, or are meant for, and do not start on.
type Fails struct {
	Cause Reason
	Nodes []string
	Fix   Fix
}

// Code implements Reason.
func (r Fails) Code() Code { return r.Cause.Code() }

// KeptOff is for nodes that could run a workload, but for an obstacle.
type KeptOff struct {
	Obstacle Reason
	Nodes    []string
}

// Code implements Reason.
func (r KeptOff) Code() Code { return r.Obstacle.Code() }

// Fix is what would keep a pod off the nodes where it fails.
type Fix struct {
	Action Action
	// Declared goes with CorrectDeclaredBuild.
	Declared DeclaredBuild
	// Template goes with SetInTemplate. It holds just the fields to set.
	Template *corev1.PodSpec
	// IsBare is set for a stored pod that nothing would replace, and IsOfJob for one whose deletion counts as a failure.
	IsBare, IsOfJob bool
	// Because goes with FixNewPod.
	Because []Reason
}

// Action is the kind of a Fix.
type Action int

// The actions.
const (
	// SeeOtherReasons is for a failure whose fix another reason names.
	SeeOtherReasons Action = iota
	AddSelector
	PinTemplate
	SetInTemplate
	RemoveClass
	CorrectDeclaredBuild
	PinDigests
	ConfigureHandler
	Enforce
	PinOrEnforce
	ReplacePod
	EnforceAndReplacePod
	// ReplaceFromTemplate is for a pod that is held by something which its template does not have.
	ReplaceFromTemplate
	FixNewPod
)

// PinWouldDrop is for a DaemonSet that one placement would take off a node where it runs.
type PinWouldDrop struct {
	notSelected
	Node string
}
