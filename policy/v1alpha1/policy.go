package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RuntimeClassPolicy says how winfit places pods and which RuntimeClasses it
// generates. A cluster has at most one, named "default".
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=rcp
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="metadata.name must be 'default': a cluster has one policy; use spec.rules to treat some namespaces or pods differently"
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Isolation",type=string,JSONPath=`.spec.isolation`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Stranded",type=integer,JSONPath=`.status.strandedPods`
// +kubebuilder:printcolumn:name="Summary",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RuntimeClassPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the admin wants. An empty spec is a working policy.
	// +kubebuilder:default={}
	Spec PolicySpec `json:"spec,omitzero,omitempty"`
	// What winfit found and did.
	Status PolicyStatus `json:"status,omitzero,omitempty"`
}

// RuntimeClassPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type RuntimeClassPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RuntimeClassPolicy `json:"items"`
}

// PolicySpec is the admin's side of a policy.
//
// +kubebuilder:validation:XValidation:rule="!has(self.hyperV) || self.hyperV.handler != self.classes.processHandler && (!has(self.hyperV.guests) || self.hyperV.guests.all(g, g.handler != self.classes.processHandler))",message="hyperV.handler and hyperV.guests[].handler must differ from classes.processHandler, or pods in Hyper-V classes would get no VM"
type PolicySpec struct {
	// Enforce places pods. Audit annotates and warns, but never changes a pod's
	// spec or denies it. Disabled leaves pods alone.
	// +kubebuilder:default=Enforce
	Mode Mode `json:"mode,omitempty"`
	// Auto uses process isolation where it can, else Hyper-V. A pod can override
	// this with the winfit.io/isolation annotation.
	// +kubebuilder:default=Auto
	Isolation Isolation `json:"isolation,omitempty"`
	// What to do with a pod whose outcome is Waiting or Conflict.
	// +kubebuilder:default=Warn
	OnNoFit Action `json:"onNoFit,omitempty"`
	// What to do with a pod when an image's platforms cannot be read.
	// +kubebuilder:default=Warn
	OnUnresolved Action `json:"onUnresolved,omitempty"`
	// Keep Linux pods off Windows nodes.
	// +kubebuilder:default=true
	PinLinux *bool `json:"pinLinux,omitempty"`
	// Also set spec.os.name on Windows pods, when none of their fields forbids it.
	// +kubebuilder:default=false
	SetPodOS *bool `json:"setPodOS,omitempty"`

	// A move of the Windows pods to another host build.
	Migration *Migration `json:"migration,omitempty"`
	// Which host builds Windows pods go to.
	Builds *Builds `json:"builds,omitempty"`
	// Selectors and classes in old manifests that winfit may remove from their pods.
	TakeOver *TakeOver `json:"takeOver,omitempty"`

	// Exceptions to the settings above. The first rule that matches wins.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Rules []Rule `json:"rules,omitempty"`
	// System namespaces whose pods winfit places too, such as kube-system or
	// "openshift-must-gather-*". This needs the chart's webhook.systemNamespaces.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	IncludeNamespaces []NamespacePattern `json:"includeNamespaces,omitempty"`

	// How RuntimeClasses are generated.
	// +kubebuilder:default={}
	Classes Classes `json:"classes,omitzero,omitempty"`
	// How nodes are read.
	// +kubebuilder:default={}
	Nodes Nodes `json:"nodes,omitzero,omitempty"`
	// Which nodes offer Hyper-V isolation, and how. Without it no pod gets Hyper-V.
	HyperV *HyperV `json:"hyperV,omitempty"`

	// Pools that exist even at zero nodes.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Pools []Pool `json:"pools,omitempty"`
	// Each entry replaces the built-in process-isolation row of one host build.
	// No two may have the same host.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Compatibility []CompatibilityRow `json:"compatibility,omitempty"`
	// Platforms stated by the admin. The first match wins, and no registry is asked.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Images []ImagePlatforms `json:"images,omitempty"`
	// How registries are reached. An exact host wins over "*".
	// +listType=map
	// +listMapKey=host
	// +kubebuilder:validation:MaxItems=64
	Registries []Registry `json:"registries,omitempty"`

	// What to do about pods that cannot start where they are.
	// +kubebuilder:default={}
	Repair Repair `json:"repair,omitzero,omitempty"`
}

// Mode says how far winfit acts on a pod.
//
// +kubebuilder:validation:Enum=Enforce;Audit;Disabled
type Mode string

// The modes.
const (
	ModeEnforce  Mode = "Enforce"
	ModeAudit    Mode = "Audit"
	ModeDisabled Mode = "Disabled"
)

// Isolation is how a Windows pod is kept apart from its host.
//
// +kubebuilder:validation:Enum=Auto;Process;HyperV
type Isolation string

// The isolations. IsolationAuto is a setting only: no pod or class has it.
const (
	IsolationAuto    Isolation = "Auto"
	IsolationProcess Isolation = "Process"
	IsolationHyperV  Isolation = "HyperV"
)

// Action is the answer to a pod that needs attention.
//
// +kubebuilder:validation:Enum=Warn;Deny
type Action string

// The actions.
const (
	ActionWarn Action = "Warn"
	ActionDeny Action = "Deny"
)

// Rule overrides settings for the pods that it selects.
type Rule struct {
	// Shown by kubectl winfit explain.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Selects by the labels of the pod's namespace. Absent, it selects all.
	NamespaceSelector *Selector `json:"namespaceSelector,omitempty"`
	// Selects by the pod's labels. Absent, it selects all.
	PodSelector *Selector `json:"podSelector,omitempty"`
	// Matches only this share of the workloads that the rule selects. The rest go on to later rules.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Percent *int32 `json:"percent,omitempty"`

	// Overrides spec.mode.
	Mode Mode `json:"mode,omitempty"`
	// Overrides spec.isolation.
	Isolation Isolation `json:"isolation,omitempty"`
	// Overrides spec.onNoFit.
	OnNoFit Action `json:"onNoFit,omitempty"`
	// Overrides spec.onUnresolved.
	OnUnresolved Action `json:"onUnresolved,omitempty"`
	// Overrides spec.pinLinux.
	PinLinux *bool `json:"pinLinux,omitempty"`
	// Overrides spec.setPodOS.
	SetPodOS *bool `json:"setPodOS,omitempty"`
	// Replaces the whole of spec.builds.
	Builds *Builds `json:"builds,omitempty"`
	// Replaces the whole of spec.takeOver.
	TakeOver *TakeOver `json:"takeOver,omitempty"`
}

// Repair configures the handling of stranded pods. They are always reported.
type Repair struct {
	// Evict a stranded pod when its owner's next one would start.
	// +kubebuilder:default=true
	Evict *bool `json:"evict,omitempty"`
	// How old a stranded pod must be for the manager to report or evict it.
	// +kubebuilder:default="2m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration in h, m or s, such as 2m"
	After *metav1.Duration `json:"after,omitempty"`
	// The most evictions in a minute, over the whole cluster.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=6000
	MaxPerMinute int32 `json:"maxPerMinute,omitempty"`
}
