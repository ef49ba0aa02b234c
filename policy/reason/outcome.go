package reason

import (
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// SkipCause is why winfit leaves a pod alone.
type SkipCause int

// The causes.
const (
	MirrorPod SkipCause = iota
	PodLabelled
	NamespaceLabelled
	SystemNamespace
	ModeDisabled
	OwnClass
	SelectsLinux
)

// Skipped is for a pod that winfit leaves alone.
type Skipped struct {
	Cause     SkipCause
	Namespace string
	// Unseen is set if the policy asks for the pod, and the webhook's filters keep it out.
	Unseen v1alpha1.WebhookSkip
}

// Code implements Reason.
func (Skipped) Code() Code { return CodeSkipped }

// OnLinux is for a Linux pod.
type OnLinux struct {
	placed
	// Unchanged is zero if it is kept off Windows.
	Unchanged WhyUnchanged
	// Avoided are the architectures that it is kept off too.
	Avoided []platform.Arch
}

// WhyUnchanged is why a Linux pod gets no placement.
type WhyUnchanged int

// The causes.
const (
	PinLinuxOff WhyUnchanged = iota + 1
	DaemonSetPod
	OSInDoubt
	FollowsPod
)

// OnWindows is for a pod that a Windows node or a declared pool fits.
type OnWindows struct {
	placed
	Hosts []platform.Platform
	// VM is the build of its Hyper-V VM, if it has one.
	VM    platform.Build
	Class string
	// Closed is set if no such node takes the pod now.
	Closed bool
	// Preferred is the build that it goes to first, if there is one.
	Preferred platform.Build
	// Unread is set if the pod's nodeSelector states its build, so that its images played no part.
	Unread bool
}

// Unresolved is for a pod that was decided without some of its images.
type Unresolved struct {
	Unreadable
	// OS is what the rest made certain, if anything.
	OS platform.OS
	// Waiting is set if the rest already fits no node.
	Waiting Reason
	// KeepsPins is set if takeOver names something of the pod's, and has to wait for the images.
	KeepsPins bool
	// KeepsEarlier is set if it stays as an earlier call placed it.
	KeepsEarlier bool
	Cluster      Inventory
}

// LacksHyperV is for a pod that must have Hyper-V, and so is refused.
type LacksHyperV struct{ Reason }

// AuditOnly is for a decision that Audit mode did not apply.
type AuditOnly struct{ Reason }

// NoBuildNamed warns of Windows images that name no build.
type NoBuildNamed struct {
	warning
	Containers podimages.Containers
}

// MistypedRequirement warns of a winfit.io/require-isolation that requires nothing.
type MistypedRequirement struct {
	warning
	Value string
}

// VMTooSmall warns of a VM size that the pod asks for and outgrows.
type VMTooSmall struct {
	warning
	Need, Size VMSize
}

// DigestNotPinned warns of an index from which containerd would not pull a guest's entry.
type DigestNotPinned struct {
	warning
	Containers podimages.Containers
	Guest      platform.Build
	// Wanted is set if the policy asks for digests.
	Wanted bool
}

// IndexHidesEntries warns of an index that lacks os.version or platforms, so that containerd pulls only its first entry.
type IndexHidesEntries struct {
	warning
	Containers podimages.Containers
}

// AsksForOS warns of a pod whose images hold both systems, and that selects no node that it could use.
type AsksForOS struct{ warning }

// OldIsolationAnnotation warns of the annotation that asked Docker for Hyper-V.
type OldIsolationAnnotation struct {
	warning
	Key string
}

// PodOSNotSet warns of a field that keeps setPodOS from a pod.
type PodOSNotSet struct {
	warning
	Field string
}

// TooManyAnnotations warns of a pod that has no room for winfit's record.
type TooManyAnnotations struct{ warning }

// TooComplex is for a pod that winfit leaves alone, since judging it could hold up others.
type TooComplex struct{}

// Code implements Reason.
func (TooComplex) Code() Code { return CodeTooComplex }
