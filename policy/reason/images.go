package reason

import (
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
)

// WrongOS is for images that lack the OS that their pod requires.
type WrongOS struct {
	imageMismatch
	Images   Images
	Required RequiredOS
	Cluster  Inventory
}

// MixedOS is for images that share neither Linux nor Windows.
type MixedOS struct {
	imageMismatch
	Images  Images
	Cluster Inventory
}

// NoCommonHost is for images that no conceivable node runs together.
type NoCommonHost struct {
	imageMismatch
	Images  Images
	Cluster Inventory
}

// HostsNotSelected is for a pod whose selector rules out every conceivable node that runs its images.
type HostsNotSelected struct {
	notSelected
	Images  Images
	Cluster Inventory
}

// SelectsUnfit is for a pod whose own constraint leaves out the nodes that run its images.
type SelectsUnfit struct {
	notSelected
	Images     Images
	Constraint podspec.Constraint
}

// Mismatch is for images that some nodes do not run.
type Mismatch struct {
	imageMismatch
	Images Images
	Hosts  []platform.Platform
	// VM is the build of the pod's Hyper-V VM, if it has one.
	VM platform.Build
}

// DebugMismatch is for an ephemeral container that the node of its pod cannot run.
type DebugMismatch struct{ Mismatch }

// GuestEntryNotPulled is for indexes from which containerd would not pull the entry of a guest VM's build.
type GuestEntryNotPulled struct {
	imageMismatch
	Containers podimages.Containers
	Guest      platform.Build
}

// RejectedByKubelet is for a pod that requires another OS than its node's.
type RejectedByKubelet struct {
	imageMismatch
	Required RequiredOS
	Host     platform.Platform
}

// TiedNodeUnfit is for a pod that can use one node only, which does not run it.
type TiedNodeUnfit struct {
	imageMismatch
	Images      Images
	Node        string
	Host        platform.Platform
	NeedsHyperV bool
}

// NoNodeRuns is for images that a node could run, in a cluster that has no such node.
type NoNodeRuns struct {
	Images  Images
	Cluster Inventory
	// Wanted is a host that would run them.
	Wanted platform.Platform
	// Base is what to rebuild on. It is zero if each image runs on some node, or there is no node to rebuild for.
	Base platform.Platform
	// SelectsNone is set if the pod's own selector matches no node either.
	SelectsNone bool
}

// Code implements Reason.
func (r NoNodeRuns) Code() Code {
	if r.SelectsNone || r.Images.Declared.BySelector {
		return CodeNotSelected
	}
	return CodeImageMismatch
}

// NoHyperVSection is for a pod that needs Hyper-V under a policy that has none.
type NoHyperVSection struct{ classMissing }

// ClassUnusable is for a pod that needs a Hyper-V class that winfit cannot inject.
type ClassUnusable struct {
	classMissing
	Name string
}

// ClassNotAllowed is for a pod that needs a Hyper-V class with a toleration that its namespace forbids.
type ClassNotAllowed struct {
	denied
	Name string
}

// NoNodeHasHandler is for a pod that needs a Hyper-V class whose nodes all lack its handler.
type NoNodeHasHandler struct{ HandlerMissing }

// NoHyperVNode is for a pod that needs Hyper-V, where no node has a VM for its images.
type NoHyperVNode struct {
	imageMismatch
	Images Images
	// Hosts are those that offer Hyper-V.
	Hosts   []platform.Platform
	Wanted  platform.Platform
	Cluster Inventory
}

// Unreadable is for images that could not be read.
type Unreadable struct{ Containers podimages.Containers }

// Code implements Reason.
func (Unreadable) Code() Code { return CodeImageUnknown }

// Unlabelled is for a node that does not say what it runs. OS is empty if it does not say even that.
type Unlabelled struct {
	buildUnknown
	OS platform.OS
}

// OpaqueHandler is for a class of which winfit cannot tell what it runs, such as another's Hyper-V class.
type OpaqueHandler struct {
	buildUnknown
	Class string
}

// EntryMissing is for an index that lists the entry which a node would pull, in a registry that lacks it.
type EntryMissing struct {
	imageMismatch
	Containers podimages.Containers
}

// EntriesUnconfirmed warns of indexes whose entries a registry did not answer for.
type EntriesUnconfirmed struct {
	warning
	Containers podimages.Containers
}

// OldManifests warns of images in Docker's schema 1.
type OldManifests struct {
	warning
	Containers podimages.Containers
}

// ForeignLayers warns of copied images whose base layers were left behind.
type ForeignLayers struct {
	warning
	Containers podimages.Containers
}
