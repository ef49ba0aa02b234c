// Package v1alpha1 holds the RuntimeClassPolicy API, and the labels,
// annotations and outcomes that winfit reads and writes.
//
// +kubebuilder:object:generate=true
// +groupName=winfit.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Group is winfit's API group.
	Group = "winfit.io"
	// Version is the version of the API in this package.
	Version = "v1alpha1"
	// PolicyKind is the kind of a RuntimeClassPolicy.
	PolicyKind = "RuntimeClassPolicy"
	// PolicyName is the only name that a RuntimeClassPolicy may have.
	PolicyName = "default"
)

// AddToScheme registers this package's types.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: Group, Version: Version}
	scheme.AddKnownTypes(version, &RuntimeClassPolicy{}, &RuntimeClassPolicyList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
