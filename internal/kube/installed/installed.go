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
