package registry

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
	"k8s.io/utils/clock"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
)

const (
	// tokenLifetime is the least that a token server may grant. Not every registry answers an expired token with a challenge.
	tokenLifetime    = time.Minute
	cachedTokenBytes = 4 << 20
)

// tokens holds the answers to registries' challenges. The cache that comes with oras has no bound.
type tokens struct {
	clock   clock.PassiveClock
	held    *otter.Cache[string, token]
	fetches singleflight.Group
}

type token struct {
	scheme  auth.Scheme
	value   string
	expires time.Time
}

func newTokens(clock clock.PassiveClock) *tokens {
	const bytesPerToken = 128
	return &tokens{clock: clock, held: otter.Must(&otter.Options[string, token]{
		MaximumWeight: cachedTokenBytes,
		Weigher:       func(key string, t token) uint32 { return uint32(bytesPerToken + len(key) + len(t.value)) },
	})}
}

// tokenCache is the auth.Cache of one login at one repository.
type tokenCache struct {
	*tokens
	host string
	// A password is good for a whole registry, and a bearer token for one repository.
	registryKey, repositoryKey string
}

// of takes the host that is asked, which is not the target's after a redirect.
func (t *tokens) of(target *target, host string, login auth.Credential) tokenCache {
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{target.registry(), host, login.Username, login.Password, login.RefreshToken, login.AccessToken}))
	return tokenCache{tokens: t, host: host, registryKey: string(key[:]), repositoryKey: string(key[:]) + target.path}
}

func (c tokenCache) current() (token, error) {
	for _, key := range []string{c.repositoryKey, c.registryKey} {
		if held, ok := c.held.GetIfPresent(key); ok && c.clock.Now().Before(held.expires) {
			return held, nil
		}
	}
	return token{}, errdef.ErrNotFound
}

func (c tokenCache) GetScheme(context.Context, string) (auth.Scheme, error) {
	held, err := c.current()
	return held.scheme, err
}

func (c tokenCache) GetToken(_ context.Context, _ string, scheme auth.Scheme, _ string) (string, error) {
	if held, err := c.current(); err == nil && held.scheme == scheme {
		return held.value, nil
	}
	return "", errdef.ErrNotFound
}

func (c tokenCache) Set(ctx context.Context, _ string, scheme auth.Scheme, _ string, fetch func(context.Context) (string, error)) (string, error) {
	key := c.repositoryKey
	if scheme == auth.SchemeBasic {
		key = c.registryKey
	}
	value, err, _ := c.fetches.Do(key, func() (any, error) {
		value, err := fetch(ctx)
		if err != nil {
			return "", classifyLogin(err, c.host)
		}
		c.held.Set(key, token{scheme: scheme, value: value, expires: c.clock.Now().Add(tokenLifetime)})
		return value, nil
	})
	return value.(string), err
}

func orasCredential(login authn.AuthConfig) auth.Credential {
	credential := auth.Credential{Username: login.Username, Password: login.Password, RefreshToken: login.IdentityToken, AccessToken: login.RegistryToken}
	if login.Username != "" || login.Password != "" {
		return credential
	}
	if pair, err := base64.StdEncoding.DecodeString(login.Auth); err == nil {
		credential.Username, credential.Password, _ = strings.Cut(string(pair), ":")
	}
	return credential
}
