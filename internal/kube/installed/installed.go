// Package installed names the objects of an install, which the chart, the manager and the plugin must agree on.
package installed

// In winfit's namespace.
const (
	Deployment = "winfit"
	Service    = "winfit"
	Lease      = "winfit"
	// Secret holds the certificate that winfit makes, and CertManagerSecret the one that cert-manager does.
	Secret            = "winfit-tls"
	CertManagerSecret = "winfit-cert-manager"
)

// The webhook configurations, and the entries of the first.
const (
	MutatingWebhooks   = "00-winfit"
	ValidatingWebhooks = "winfit"
	PodEntry           = "pods.winfit.io"
	SelfCheckEntry     = "self-check.winfit.io"
)

// NoWorkloadCheck is an annotation of the mutating configuration. It tells that the chart left the validating one out on purpose.
const NoWorkloadCheck = "winfit.io/no-workload-check"

// The ValidatingAdmissionPolicies. Each has a binding of the same name.
const (
	RefusePolicy           = "winfit-refuse"
	RequireIsolationPolicy = "winfit-require-isolation"
)

// ReaderRole is the ClusterRole that lets a team use the plugin.
const ReaderRole = "winfit-reader"
