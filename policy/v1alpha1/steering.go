package v1alpha1

// Builds steers Windows pods between host builds. It does not apply to a pod
// that is tied to a node, as a DaemonSet's is.
type Builds struct {
	// The host builds that pods may use. Absent, all.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Allow []Build `json:"allow,omitempty"`
	// The host build that pods go to first, if it is allowed and runs their images.
	Prefer *Build `json:"prefer,omitempty"`
}

// TakeOver names what winfit may remove from a Windows pod, if it can then place the pod itself.
type TakeOver struct {
	// Labels to remove from the pod's nodeSelector and required node affinity. A key takes any
	// value. key=value takes only that one, and in an affinity an In that lists no other.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Selectors []TakenLabel `json:"selectors,omitempty"`
	// RuntimeClasses with the process handler, to remove with their selectors,
	// tolerations and overhead. This needs the chart's webhook.ownClasses.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Classes []ClassName `json:"classes,omitempty"`
}

// Migration moves Windows pods to one host build, a workload at a time. It applies to the pods that builds applies to.
type Migration struct {
	// The build to move to. A pod goes there once it is marked, as kubectl winfit move does, or has no other node.
	To Build `json:"to"`
	// As spec.takeOver, but only for the pods that move.
	TakeOver *TakeOver `json:"takeOver,omitempty"`
}

// TakenLabel is the key of a label, or key=value.
//
// +kubebuilder:validation:MaxLength=381
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$`
type TakenLabel string

// ClassName is the name of a RuntimeClass.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
type ClassName string

// NamespacePattern is the name of a namespace, in which * stands for any text.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[-*a-z0-9]+$`
type NamespacePattern string

// WebhookSkip is a kind of pod for which the API server does not call winfit, unless a value of the chart asks for it.
type WebhookSkip string

// The kinds, each named for its value under the chart's webhook.
const (
	SkipsOwnClasses       WebhookSkip = "ownClasses"
	SkipsSystemNamespaces WebhookSkip = "systemNamespaces"
)
