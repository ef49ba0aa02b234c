// Package reason holds the typed results of the decision and the verdict. They
// are data only: the message package makes sentences of them.
//
//	reason.go   the codes, and what reasons share
//	pod.go      what a pod says of itself, and what the API server refuses
//	images.go   what its images hold, and where that runs
//	nodes.go    what keeps it off a node
//	stored.go   what has become of a stored pod
//	choice.go   why winfit chose an OS, or one build
//	classes.go  classes that are someone else's
//	outcome.go  what winfit did, and what it warns of
//	steering.go what the policy's builds, takeOver and migration did
package reason

import (
	"slices"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
)

// Reason is why a pod has its outcome or its verdict.
type Reason interface{ Code() Code }

// Code is the kind of a reason. Scripts read codes, so they may be added but not changed.
type Code string

// The codes of what stands against a pod.
const (
	CodeImageMismatch   Code = "ImageMismatch"
	CodeNotSelected     Code = "NotSelected"
	CodeTainted         Code = "Tainted"
	CodeNodesClosed     Code = "NodesClosed"
	CodeClassMissing    Code = "ClassMissing"
	CodeHandlerMissing  Code = "HandlerMissing"
	CodeVolumeZone      Code = "VolumeZone"
	CodeTooLarge        Code = "TooLarge"
	CodeResourceMissing Code = "ResourceMissing"
	CodeDriverMissing   Code = "DriverMissing"
	CodeDenied          Code = "Denied"
	CodeInvalidPod      Code = "InvalidPod"
)

// The codes of what could not be checked.
const (
	CodeImageUnknown Code = "ImageUnknown"
	CodeBuildUnknown Code = "BuildUnknown"
	CodeClassUnknown Code = "ClassUnknown"
	CodeTooComplex   Code = "TooComplex"
	// CodeNotRunning is for a stored pod that does not run, for a cause that winfit does not know.
	CodeNotRunning Code = "NotRunning"
)

// The codes that only a decision has.
const (
	CodeSkipped Code = "Skipped"
	CodePlaced  Code = "Placed"
	CodeWarning Code = "Warning"
)

// IsDoubt reports whether the code is of something that could not be checked.
func (c Code) IsDoubt() bool {
	return slices.Contains([]Code{CodeImageUnknown, CodeBuildUnknown, CodeClassUnknown, CodeTooComplex, CodeNotRunning}, c)
}

// A reason gets its code by embedding one of these.
type (
	imageMismatch struct{}
	notSelected   struct{}
	classMissing  struct{}
	denied        struct{}
	invalidPod    struct{}
	buildUnknown  struct{}
	placed        struct{}
	warning       struct{}
)

func (imageMismatch) Code() Code { return CodeImageMismatch }
func (notSelected) Code() Code   { return CodeNotSelected }
func (classMissing) Code() Code  { return CodeClassMissing }
func (denied) Code() Code        { return CodeDenied }
func (invalidPod) Code() Code    { return CodeInvalidPod }
func (buildUnknown) Code() Code  { return CodeBuildUnknown }
func (placed) Code() Code        { return CodePlaced }
func (warning) Code() Code       { return CodeWarning }

// Images are those of the containers at fault.
type Images struct {
	Containers podimages.Containers
	// Declared is set if the pod declares its build, and the images were not read.
	Declared DeclaredBuild
}

// DeclaredBuild is the build that a pod claims for all its images. It is zero if the pod claims none.
type DeclaredBuild struct {
	Build platform.Build
	// BySelector is false for the annotation.
	BySelector bool
}

// Inventory is the platforms of a cluster's nodes and declared pools.
type Inventory []platform.Platform

// Of returns those of one OS.
func (i Inventory) Of(os platform.OS) (hosts []platform.Platform) {
	for _, host := range i {
		if host.OS == os {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
