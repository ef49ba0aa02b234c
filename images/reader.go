// Package images reads the platforms of images from their registries, for a program that uses the policy package.
package images

import (
	"context"
	"net"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy"
)

// Reader looks images up as the manager does: through the policy's registries,
// from a cache, and never at a loopback or link-local address that the policy
// does not name. It is safe for concurrent use.
type Reader struct{ resolver *registry.Resolver }

// NewReader returns one that must be closed. It logs in with a keychain, which may be nil.
func NewReader(keychain authn.Keychain) *Reader {
	return &Reader{registry.New(registry.Options{
		Network:      registry.Network{Guarded: true, Proxy: http.ProxyFromEnvironment, Resolve: net.DefaultResolver.LookupNetIP},
		Credentials:  credentials.Finder{Docker: keychain},
		RefreshAfter: registry.DefaultRefreshAfter,
		Clock:        clock.RealClock{},
		UserAgent:    "winfit/" + version.String(),
	})}
}

// Read has an answer for each image, at the latest when the context ends.
func (r *Reader) Read(ctx context.Context, config *policy.Config, images []string) policy.Answers {
	return r.resolver.Lookup(ctx, config, images, credentials.PullSecretRefs{})
}

// Close ends the look-ups under way.
func (r *Reader) Close() { r.resolver.Close() }
