package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Before 1.34 an API server prices a CEL rule on an int-or-string as if the value
// filled a whole request, and refuses the CRD if a rule reads all of a Build. So
// the pattern checks strings, and the rule checks numbers and adds a readable
// message for the usual slips in a string.

// Build is a Windows build as people type it, quoted or not: 10.0.20348,
// 10.0.20348.2340, 20348, 2022 and ltsc2022 are the same.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:Pattern=`^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$`
// +kubebuilder:validation:XValidation:rule="type(self) in [string] ? (self in ['2016', '2019', '2022', '2025', '1709', '1803', '1809', '1903', '1909', '2004', '20h2', '20H2', '23h2', '23H2'] || size(self) == 5 && self >= '1' && self < ':' || size(self) >= 10 && self.startsWith('10.0.') || size(self) == 8 && self.charAt(1) in ['t', 'T'] && (self.endsWith('2016') || self.endsWith('2019') || self.endsWith('2022') || self.endsWith('2025'))) : (self in [2016, 2019, 2022, 2025, 1709, 1803, 1809, 1903, 1909, 2004] || self >= 10000 && self <= 99999)",message="must be a Windows build, such as ltsc2022, 2022, 20348 or 10.0.20348"
type Build struct {
	intstr.IntOrString `json:",inline"`
}

// Handler is the name of a runtime in containerd's configuration.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type Handler string

// LabelKey is the key of a label or a taint.
//
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
type LabelKey string

// LabelValue is the value of a label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// Labels is a set of labels.
//
// +kubebuilder:validation:MaxProperties=32
// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))",message="every key must be a label key, such as example.com/pool"
type Labels map[string]LabelValue

// Strings returns the labels as Kubernetes objects hold them.
func (l Labels) Strings() map[string]string {
	labels := make(map[string]string, len(l))
	for key, value := range l {
		labels[key] = string(value)
	}
	return labels
}

// Selector is a Kubernetes label selector, with the bounds that let the API
// server check it.
//
// +structType=atomic
type Selector struct {
	// Labels that must all be present.
	MatchLabels Labels `json:"matchLabels,omitempty"`
	// Requirements that must all hold.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	MatchExpressions []Requirement `json:"matchExpressions,omitempty"`
}

// Requirement is one condition on a label.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="values must be given for In and NotIn, and left out for Exists and DoesNotExist"
type Requirement struct {
	// The label's key.
	Key LabelKey `json:"key"`
	// How the label relates to the values.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`
	// The values for In and NotIn.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Values []LabelValue `json:"values,omitempty"`
}
