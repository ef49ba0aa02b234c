package registry

import (
	"cmp"
	"context"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/opencontainers/go-digest"

	"github.com/winfit/winfit/internal/credentials"
)

// fetch contacts the registry, unless it is known to be down or over its quota.
func (r *Resolver) fetch(ctx context.Context, t *target, credential credentials.Credential, previous *cacheEntry) (*cacheEntry, *failure) {
	g, _ := r.gates.ComputeIfAbsent(t.id+t.host, func() (*gate, bool) { return &gate{slots: make(chan struct{}, maxInFlight)}, false })
	quota, _ := r.quotas.ComputeIfAbsent(t.host+" "+credential.Key, func() (*breaker, bool) { return &breaker{}, false })
	paused := func() *failure { return cmp.Or(g.down.check(r.Clock.Now()), quota.check(r.Clock.Now())) }
	if failed := paused(); failed != nil {
		return nil, failed
	}
	logins, err := credential.Logins(ctx)
	if err != nil {
		return nil, failf(noLogin, "%v", err)
	}
	if len(logins) == 0 {
		return nil, failf(noLogin, "%s has no login for it", credential.Source)
	}
	if failed := g.enter(ctx, t.host); failed != nil {
		return nil, failed
	}
	defer g.leave()
	if failed := paused(); failed != nil {
		return nil, failed
	}

	k, failed := r.readWithAny(ctx, t, logins, previous)
	switch {
	case failed != nil && failed.isDown():
		g.down.fail(r.Clock.Now(), failed, failuresBeforePause-1)
	case failed != nil && failed.result == RateLimited:
		quota.fail(r.Clock.Now(), failed, 0)
	default:
		g.down.succeed()
		quota.succeed()
	}
	if r.Observer.Asked != nil {
		r.Observer.Asked(cmp.Or(failed, &failure{result: Found}).result)
	}
	return k, failed
}

func (r *Resolver) readWithAny(ctx context.Context, t *target, logins []authn.AuthConfig, previous *cacheEntry) (*cacheEntry, *failure) {
	var failed *failure
	for _, login := range logins {
		k, err := r.read(ctx, t, login, previous)
		if err == nil {
			return k, nil
		}
		if failed = classify(err, t.host); failed.result != Unauthorized {
			break
		}
	}
	return nil, failed
}

func (r *Resolver) read(ctx context.Context, t *target, login authn.AuthConfig, previous *cacheEntry) (*cacheEntry, error) {
	s, err := openReader(ctx, t, login, r.UserAgent, r.Clock.Now)
	if err != nil {
		return nil, err
	}
	if previous != nil {
		if same, err := s.stillAt(ctx, previous.digest); err != nil || same {
			return &cacheEntry{image: previous.image, digest: previous.digest, checked: r.Clock.Now()}, err
		}
	}
	top, err := s.topManifest(ctx)
	if err != nil {
		return nil, err
	}
	image, err := (&walker{fetch: s.document}).read(ctx, top)
	return &cacheEntry{image: image, digest: digest.FromBytes(top), checked: r.Clock.Now()}, err
}
