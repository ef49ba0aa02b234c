package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Condition types. Ready is always present; each other is present, and True,
// only while something is wrong.
const (
	// ConditionReady is True when every entry of the policy is valid, and every
	// class of the matrix exists as it should.
	ConditionReady = "Ready"
	// ConditionNameClash names classes of the matrix whose names others have taken, or that were handed over and would lose something.
	ConditionNameClash = "NameClash"
	// ConditionNoHyperVNodes means that hyperV.nodeSelector matches no node or pool.
	ConditionNoHyperVNodes = "NoHyperVNodes"
	// ConditionUnlabelledNodes names Windows nodes with no usable build label.
	ConditionUnlabelledNodes = "UnlabelledNodes"
	// ConditionUnknownBuilds names host builds that winfit has no facts about.
	ConditionUnknownBuilds = "UnknownBuilds"
	// ConditionHandlerMissing names Windows nodes that lack the handler of a class that selects them.
	ConditionHandlerMissing = "HandlerMissing"
	// ConditionBuildsUnavailable names each builds.allow of which no build has a node or a declared pool.
	ConditionBuildsUnavailable = "BuildsUnavailable"
	// ConditionPreferenceIgnored names each builds.prefer that its builds.allow leaves out.
	ConditionPreferenceIgnored = "PreferenceIgnored"
	// ConditionPodsNotSeen means that the policy asks for pods which the webhook's filters keep out.
	ConditionPodsNotSeen = "PodsNotSeen"
	// ConditionWebhookUnreachable means that the API server does not get winfit's answers.
	// Its reason is Connection, Certificate or ConfigurationMissing.
	ConditionWebhookUnreachable = "WebhookUnreachable"
	// ConditionRegistriesUnreadable names the hosts whose look-ups keep failing.
	ConditionRegistriesUnreadable = "RegistriesUnreadable"
	// ConditionBackfillFailed means that a node's build label could not be written.
	ConditionBackfillFailed = "BackfillFailed"
	// ConditionEvictionForbidden means that repair.evict is set, but winfit may not evict.
	ConditionEvictionForbidden = "EvictionForbidden"
)

// PolicyStatus is winfit's side of a policy.
type PolicyStatus struct {
	// The generation of the spec that the classes and conditions reflect.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The version of the winfit that wrote this.
	Version string `json:"version,omitempty"`
	// Ready, and one condition for each thing that is wrong.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The matrix: the classes that the nodes and the policy call for.
	// +listType=map
	// +listMapKey=name
	Classes []ClassStatus `json:"classes,omitempty"`
	// The chart's webhook values that are off, so that winfit is not called for such pods: ownClasses, systemNamespaces.
	// +listType=atomic
	WebhookSkips []WebhookSkip `json:"webhookSkips,omitempty"`
	// The number of pods that cannot start where they are.
	// +kubebuilder:default=0
	// +optional
	StrandedPods int32 `json:"strandedPods"`
	// Owners whose pods were evicted lately. A new leader takes up their back-off from here.
	// +listType=map
	// +listMapKey=owner
	Backoffs []Backoff `json:"backoffs,omitempty"`
}

// ClassStatus describes one class of the matrix.
type ClassStatus struct {
	// The RuntimeClass's name.
	Name string `json:"name"`
	// Process or HyperV.
	Isolation Isolation `json:"isolation"`
	// The build of the nodes that it selects; absent if it selects all.
	HostBuild string `json:"hostBuild,omitempty"`
	// The image builds that it runs.
	// +listType=atomic
	ImageBuilds []string `json:"imageBuilds,omitempty"`
	// How many nodes it selects, Ready or not.
	Nodes int32 `json:"nodes"`
}

// Backoff is the eviction history of one owner of pods.
type Backoff struct {
	// The owner's UID.
	Owner types.UID `json:"owner"`
	// How many generations of its pods have been evicted.
	Rounds int32 `json:"rounds"`
	// When the last round began. Pods created since then are replacements.
	Since metav1.Time `json:"since"`
}
