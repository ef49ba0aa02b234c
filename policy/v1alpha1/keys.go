package v1alpha1

import "slices"

// Labels that people set.
const (
	// SkipLabel, set to "true" on a pod or a namespace, keeps winfit away.
	SkipLabel = "winfit.io/skip"
	// RequireIsolationLabel, set to "hyperv" on a namespace, admits Windows
	// pods there only under Hyper-V.
	RequireIsolationLabel = "winfit.io/require-isolation"
)

// Pod annotations that authors set. Each says that the pod is a Windows pod.
const (
	// ImageBuildAnnotation declares the build of all the pod's images.
	ImageBuildAnnotation = "winfit.io/image-build"
	// IsolationAnnotation is "process" or "hyperv".
	IsolationAnnotation = "winfit.io/isolation"
	// SizeAnnotation names one of the policy's VM sizes, and implies Hyper-V.
	SizeAnnotation = "winfit.io/size"
	// MoveToAnnotation marks the pod for the build of the policy's migration.
	MoveToAnnotation = "winfit.io/move-to"
)

// Pod annotations that winfit writes.
const (
	// OutcomeAnnotation holds an Outcome.
	OutcomeAnnotation = "winfit.io/outcome"
	// MessageAnnotation explains the outcome in one sentence.
	MessageAnnotation = "winfit.io/message"
	// InjectedAnnotation records what winfit added, so that it can be undone.
	InjectedAnnotation = "winfit.io/injected"
	// RefuseAnnotation holds the reason for which an admission policy denies the pod.
	RefuseAnnotation = "winfit.io/refuse"
)

// MoveAnnotation is where kubectl winfit move keeps its record on a workload.
const MoveAnnotation = "winfit.io/move"

// Pod annotations from which hcsshim sizes a Hyper-V pod's VM.
const (
	VMMemoryAnnotation = "io.microsoft.virtualmachine.computetopology.memory.sizeinmb"
	VMCPUAnnotation    = "io.microsoft.virtualmachine.computetopology.processor.count"
)

// Metadata of generated RuntimeClasses.
const (
	// ManagedByLabel has the value ManagedBy on every class that winfit created or was handed.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// ManagedBy is winfit's value of ManagedByLabel.
	ManagedBy = "winfit"
	// CreatedAsAnnotation holds the name of a class that winfit created, so that a copy under another name is not taken for one.
	CreatedAsAnnotation = "winfit.io/created-as"
	// UnneededSinceAnnotation holds the RFC 3339 time at which a class left the matrix.
	UnneededSinceAnnotation = "winfit.io/unneeded-since"
)

// Outcome is what winfit concluded about a pod.
type Outcome string

const (
	// Skipped pods are not winfit's to place. They carry no annotation.
	Skipped Outcome = "Skipped"
	// Conflict means that no node could ever run the pod as written.
	Conflict Outcome = "Conflict"
	// Unresolved means that an image could not be read.
	Unresolved Outcome = "Unresolved"
	// Linux is the outcome of a Linux pod.
	Linux Outcome = "Linux"
	// Waiting means that a node could run the pod, but the cluster has none.
	Waiting Outcome = "Waiting"
	// Placed means that a Windows node or a declared pool fits.
	Placed Outcome = "Placed"
)

// NeedsAttention reports whether a person has something to fix.
func (o Outcome) NeedsAttention() bool {
	return slices.Contains([]Outcome{Conflict, Unresolved, Waiting}, o)
}

// IsPlaced reports whether winfit gave the pod a placement, and has nothing against it.
func (o Outcome) IsPlaced() bool { return o == Linux || o == Placed }
