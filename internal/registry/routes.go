package registry

import (
	"cmp"
	"crypto/sha256"
	_ "crypto/sha512" // digests may use it
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/maypok86/otter/v2"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/registry/share"
	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	maxNameLength = 1024
	// dockerHubAPI is where containerd asks for docker.io's images.
	dockerHubAPI = "registry-1.docker.io"
)

// routes is the policy's registries, ready for use.
type routes struct {
	source []v1alpha1.Registry
	byHost map[string]*route
	// named holds host:port of each host and mirror that the policy names.
	named []string
	// parsed spares a warm look-up the regular expressions of a name.
	parsed *otter.Cache[string, *target]
}

type route struct {
	v1alpha1.Registry
	// id changes with the settings, so that a corrected policy takes effect at once.
	id         string
	transports transports
	err        *failure
}

// target is where an image is asked for.
type target struct {
	*route
	// host is the one contacted, and path the repository there.
	host, path string
	// project is the first segment of the path in the image's name.
	project string
	// origin is the host in the image's name. It differs from host behind a mirror.
	origin string
	// reference is a tag, or a digest if byDigest.
	reference string
	byDigest  bool
	key       string
	// claim is whose share of each limit the look-up takes.
	claim share.Claim
	// since is set for a look-up that only a later answer may serve.
	since time.Time
	// deadline is when the pod that began the look-up stops waiting.
	deadline time.Time
}

// registry is what fails or is healthy as one. Behind a mirror, each origin is one of its own.
func (t *target) registry() string { return t.id + t.host + " " + t.origin }

// url tells a mirror the origin as containerd does, which Spegel requires.
func (t *target) url(path string) string {
	address := schemeOf(t.Registry) + "://" + t.apiHost() + "/v2/" + t.path + "/" + path
	if t.origin == t.host {
		return address
	}
	return address + "?ns=" + url.QueryEscape(t.origin)
}

// isCopy reports whether the image is read from another place than the two that publish images with foreign layers.
func (t *target) isCopy() bool {
	return t.host != credentials.DockerHub && t.host != "mcr.microsoft.com"
}

func (t *target) repository() string { return t.host + "/" + t.path }

func newRoutes(registries []v1alpha1.Registry, network Network) *routes {
	r := &routes{source: registries, byHost: map[string]*route{}, parsed: otter.Must(&otter.Options[string, *target]{MaximumSize: 2048})}
	for _, registry := range registries {
		mirror, _, _ := strings.Cut(registry.Mirror, "/")
		for _, host := range []string{registry.Host, mirror} {
			if host != "" && host != "*" {
				r.named = append(r.named, hostPort(&url.URL{Scheme: schemeOf(registry), Host: host}))
			}
		}
	}
	for _, registry := range append(slices.Clip(registries), v1alpha1.Registry{Host: "*"}) {
		if host := credentials.CanonicalHost(registry.Host); r.byHost[host] == nil {
			r.byHost[host] = newRoute(registry, r.named, network)
		}
	}
	return r
}

func newRoute(registry v1alpha1.Registry, named []string, network Network) *route {
	id := sha256.Sum256(fmt.Appendln(nil, registry.Host, registry.PlainHTTP, registry.CABundle))
	r := &route{Registry: registry, id: string(id[:8])}
	roots, ok := rootsWith(registry.CABundle)
	if !ok {
		r.err = failf(Untrusted, "the policy's caBundle for %s holds no certificate; paste the CA's PEM there", registry.Host)
	}
	r.transports = newTransports(roots, named, network)
	return r
}

// rootsWith returns nil, the system's roots, for an empty bundle.
func rootsWith(bundle string) (*x509.CertPool, bool) {
	if bundle == "" {
		return nil, true
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	// Kubernetes' own caBundle fields are base64, so people write both forms.
	pem, err := base64.StdEncoding.DecodeString(strings.TrimSpace(bundle))
	if err != nil {
		pem = []byte(bundle)
	}
	return roots, roots.AppendCertsFromPEM(pem)
}

func schemeOf(registry v1alpha1.Registry) string {
	if registry.PlainHTTP {
		return "http"
	}
	return "https"
}

func (r *routes) target(image string) (*target, *failure) {
	t, ok := r.parsed.GetIfPresent(image)
	if !ok {
		if len(image) > maxNameLength {
			return nil, failf(Invalid, "its name is longer than %d characters", maxNameLength)
		}
		named, err := reference.ParseDockerRef(image)
		if err != nil {
			return nil, failf(Invalid, "it is not a valid image name; write it like registry.example.com/team/app:1.0, in lower case, with no placeholder")
		}
		t = r.targetOf(named)
		r.parsed.Set(image, t)
	}
	return t, t.err
}

func (r *routes) targetOf(named reference.Named) *target {
	host := credentials.CanonicalHost(reference.Domain(named))
	t := &target{route: cmp.Or(r.byHost[host], r.byHost["*"]), host: host, origin: host, path: reference.Path(named)}
	t.project, _, _ = strings.Cut(t.path, "/")
	t.claim = share.Claim{Repository: host + "/" + t.path, Project: host + "/" + t.project}
	if t.Mirror != "" {
		mirror, prefix, _ := strings.Cut(strings.TrimSuffix(t.Mirror, "/"), "/")
		t.host = credentials.CanonicalHost(mirror)
		t.path = strings.TrimPrefix(prefix+"/"+t.path, "/")
	}
	switch named := named.(type) {
	case reference.Digested:
		t.reference = named.Digest().String()
		t.byDigest = true
	case reference.Tagged:
		t.reference = named.Tag()
	}
	t.key = t.registry() + "/" + t.path + ":" + t.reference
	return t
}

func (t *target) apiHost() string {
	if t.host == credentials.DockerHub {
		return dockerHubAPI
	}
	return t.host
}
