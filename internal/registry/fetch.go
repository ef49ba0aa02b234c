package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/opencontainers/go-digest"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/registry/share"
	"github.com/winfit/winfit/policy/platform"
)

const (
	// readTimeout starts once a look-up has passed the gate, so that our own queue never makes a registry seem slow.
	readTimeout = 20 * time.Second
	// shortestRetry is the wait before a second try, unless Retry-After asks for more.
	shortestRetry = 100 * time.Millisecond
)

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
	entry, failed := r.try(ctx, e)
	if waitForRetry(ctx, failed, t.deadline) {
		entry, failed = r.try(ctx, e)
	}
	r.countTowardsPause(e, failed)
	return entry, failed
}

// waitForRetry reports false at once for a failure that will not pass, and if the registry asks for a longer wait than the pod has.
func waitForRetry(ctx context.Context, failed *failure, deadline time.Time) bool {
	if failed == nil || !failed.mayPass() {
		return false
	}
	if failed.retryAfter > 0 && failed.retryAfter >= time.Until(deadline) {
		return false
	}
	select {
	case <-time.After(max(failed.retryAfter, shortestRetry)):
	case <-ctx.Done():
	}
	return true
}

func (r *Resolver) countTowardsPause(e exchange, failed *failure) {
	switch {
	case failed == nil:
		r.pauses.succeed(e.target, e.credential, r.Clock.Now())
	case failed.isOurs:
	case failed.result == RateLimited, failed.isDown(), failed.hasNoConnection:
		r.pauses.fail(e.target, e.credential, failed, r.Clock.Now())
	default:
		r.pauses.succeed(e.target, e.credential, r.Clock.Now())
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

// try makes one exchange. A 429 that it met in a crowd does not count, since the crowd is then made smaller.
func (r *Resolver) try(ctx context.Context, e exchange) (*cacheEntry, *failure) {
	for {
		place := e.gate.Enter(ctx, e.claim)
		if place == nil {
			return nil, busy(TimedOut, "other look-ups at %s took all the time; try again", e.host)
		}
		entry, crowded, failed := r.exchangeWith(place, e)
		if !crowded {
			return entry, failed
		}
	}
}

func (r *Resolver) exchangeWith(place *share.Place, e exchange) (entry *cacheEntry, crowded bool, failed *failure) {
	defer place.Leave()
	if paused := r.pauses.check(e.target, e.credential, r.Clock.Now()); paused != nil {
		return nil, false, paused
	}
	entry, failed = r.readWithAny(e)
	ending := cmp.Or(failed, &failure{result: Found})
	if r.Observer.Asked != nil && !ending.isOurs {
		r.Observer.Asked(ending.result)
	}
	if ending.result != RateLimited {
		return entry, false, failed
	}
	hadCrowd := e.gate.shrink(place, r.Clock.Now())
	return nil, hadCrowd && ending.retryAfter == 0, failed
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
		failed = classify(err, e.host)
		if !failed.isStatus {
			break
		}
	}
	return nil, failed
}

func (r *Resolver) read(ctx context.Context, e exchange, login authn.AuthConfig) (*cacheEntry, error) {
	reader := r.newReader(e.target, e.gate, orasCredential(login))
	defer reader.close()
	if e.previous != nil {
		current, err := reader.currentDigest(ctx)
		if err != nil {
			return nil, err
		}
		if entry := r.confirm(e, current); entry != nil {
			return entry, nil
		}
	}
	top, current, err := reader.topManifest(ctx)
	if err != nil {
		return nil, err
	}
	if entry := r.confirm(e, current); entry != nil {
		return entry, nil
	}
	w := &walker{fetch: reader.document, isCopy: e.isCopy()}
	if r.ChecksEntry != nil {
		w.check = func(ctx context.Context, entry *platform.Entry) {
			if r.ChecksEntry(entry.Platform) {
				reader.checkEntry(ctx, entry)
			}
		}
	}
	image, err := w.read(ctx, top)
	return &cacheEntry{image: image, digest: current, checked: r.Clock.Now()}, err
}

// confirm returns the previous entry, renewed, if the tag still has its digest. If the tag
// has another, the entry is dropped at once, so that no pod gets it while the new image is read.
func (r *Resolver) confirm(e exchange, current digest.Digest) *cacheEntry {
	if e.previous == nil || current == "" {
		return nil
	}
	if current != e.previous.digest {
		r.cache.answers.Invalidate(cacheKey{e.key, e.credential})
		return nil
	}
	return &cacheEntry{image: e.previous.image, digest: current, checked: r.Clock.Now()}
}
