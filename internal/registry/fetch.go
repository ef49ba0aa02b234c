package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/opencontainers/go-digest"

	"github.com/winfit/winfit/internal/credentials"
)

// readTimeout starts once a look-up has passed the gate, so that our own queue never makes a registry seem slow.
const readTimeout = 20 * time.Second

// fetch contacts the registry, unless it is known to be down or over its quota.
func (r *Resolver) fetch(ctx context.Context, t *target, credential credentials.Credential, previous *cacheEntry) (*cacheEntry, *failure) {
	if failed := r.pauses.check(t, credential.Key, r.Clock.Now()); failed != nil {
		return nil, failed
	}
	logins, err := credential.Logins(ctx)
	if err != nil {
		return nil, failf(noLogin, "%v", err)
	}
	if len(logins) == 0 {
		return nil, failf(noLogin, "%s has no login for it", credential.Source)
	}
	e := exchange{target: t, credential: credential.Key, logins: logins, previous: previous}
	e.gate, _ = r.gates.ComputeIfAbsent(t.registry(), func() (*gate, bool) { return newGate(), false })
	for {
		if entry, again, failed := r.try(ctx, e); !again {
			return entry, failed
		}
	}
}

// exchange is what it takes to ask a registry about one image.
type exchange struct {
	*target
	gate       *gate
	credential string
	logins     []authn.AuthConfig
	previous   *cacheEntry
}

// try makes one exchange. It is to be made again if it got a 429 in a crowd, which is now smaller.
func (r *Resolver) try(ctx context.Context, e exchange) (entry *cacheEntry, again bool, failed *failure) {
	ticket, failed := e.gate.enter(ctx, e.target)
	if failed != nil {
		return nil, false, failed
	}
	defer e.gate.leave(ticket)
	if failed := r.pauses.check(e.target, e.credential, r.Clock.Now()); failed != nil {
		return nil, false, failed
	}
	entry, failed = r.readWithAny(e)
	ending := cmp.Or(failed, &failure{result: Found})
	if ending.isOurs {
		return nil, false, failed
	}
	if r.Observer.Asked != nil {
		r.Observer.Asked(ending.result)
	}
	now := r.Clock.Now()
	switch {
	case ending.result == RateLimited && e.gate.shrink(ticket, now) && ending.retryAfter == 0:
		return nil, true, failed
	case ending.result == RateLimited || ending.isDown():
		r.pauses.fail(e.target, e.credential, failed, now)
	default:
		r.pauses.succeed(e.target, e.credential, now)
	}
	return entry, false, failed
}

func (r *Resolver) readWithAny(e exchange) (*cacheEntry, *failure) {
	ctx, cancel := context.WithTimeout(r.lifetime, readTimeout)
	defer cancel()
	var failed *failure
	for _, login := range e.logins {
		entry, err := r.read(ctx, e, login)
		if err == nil {
			return entry, nil
		}
		if failed = classify(err, e.host); !failed.isStatus {
			break
		}
	}
	return nil, failed
}

func (r *Resolver) read(ctx context.Context, e exchange, login authn.AuthConfig) (*cacheEntry, error) {
	s, previous := r.newReader(e.target, e.gate, orasCredential(login)), e.previous
	defer s.close()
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
