package v1alpha1

// ImagePlatforms states what the matching images hold.
type ImagePlatforms struct {
	// A pattern in which * matches any run of characters. It is tried on the
	// image as written and in its full form, such as docker.io/library/x:latest.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Match string `json:"match"`
	// Each is os[/arch][:build], such as linux/arm64 or windows/amd64:ltsc2019.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^(?i)(linux(/[a-z0-9_]+){0,2}|windows(/[a-z0-9_]+){0,2}(:((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?))?)$')",message="must be a platform, such as linux/amd64 or windows/amd64:ltsc2022"
	Platforms []string `json:"platforms"`
}

// Registry says how to reach the images of one host.
type Registry struct {
	// A host as image names spell it, with its port if it has one, or "*".
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:XValidation:rule="self.matches('^([*]|([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|[[][0-9A-Fa-f:]+[]])(:[0-9]{1,5})?)$')",message="must be a host with an optional port, such as registry.example.com:5000, or '*'; leave out the scheme and any path"
	Host string `json:"host"`
	// Ask <mirror>/<repository> instead of the host. The other fields then apply
	// to the mirror.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|[[][0-9A-Fa-f:]+[]])(:[0-9]{1,5})?(/[a-z0-9][-a-z0-9._]*)*/?)?$')",message="must be a host with an optional port and path, such as mirror.example.com/hub; leave out the scheme"
	Mirror string `json:"mirror,omitempty"`
	// Speak HTTP instead of HTTPS.
	PlainHTTP bool `json:"plainHTTP,omitempty"`
	// Certificates to trust beside the system's: PEM, as it is or in base64.
	// +kubebuilder:validation:MaxLength=262144
	CABundle string `json:"caBundle,omitempty"`
	// The name of a pull secret in winfit's namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	PullSecret string `json:"pullSecret,omitempty"`
}
