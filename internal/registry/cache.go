package registry

import (
	"context"
	"fmt"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/opencontainers/go-digest"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
)

const (
	// DefaultRefreshAfter is shorter than it takes to push a tag again and restart its workload.
	DefaultRefreshAfter = 2 * time.Second

	// keepStale is how long past its refresh an answer serves while its registry is out.
	keepStale = 24 * time.Hour
	// keepFailure is the longest that a failure is repeated without asking.
	keepFailure = 10 * time.Second

	cachedBytes    = 8 << 20
	cachedFailures = 2048
)

// cacheKey has the credential, so an answer that took a secret serves only pods that hold it.
type cacheKey struct{ image, credential string }

type cacheEntry struct {
	image   platform.Image
	digest  digest.Digest
	checked time.Time
}

type recentFailure struct {
	cause *failure
	// route is replaced when the registries of the policy change, which may be the cure.
	route *route
	until time.Time
}

// cache keeps failures apart, so that a flood of bad names evicts no answer.
type cache struct {
	answers  *otter.Cache[cacheKey, *cacheEntry]
	failures *otter.Cache[cacheKey, recentFailure]
}

func newCache() cache {
	const bytesPerImage, bytesPerEntry = 384, 160
	return cache{
		answers: otter.Must(&otter.Options[cacheKey, *cacheEntry]{
			MaximumWeight: cachedBytes,
			Weigher: func(key cacheKey, k *cacheEntry) uint32 {
				return uint32(bytesPerImage + len(key.image) + bytesPerEntry*len(k.image.Entries))
			},
		}),
		failures: otter.Must(&otter.Options[cacheKey, recentFailure]{MaximumSize: cachedFailures}),
	}
}

// isFresh reports whether an entry may serve with no request.
func (r *Resolver) isFresh(t *target, entry *cacheEntry) bool {
	switch {
	case t.byDigest:
		return true
	case t.since.IsZero():
		return r.Clock.Since(entry.checked) < r.RefreshAfter
	default:
		return entry.checked.After(t.since)
	}
}

// freshAnswer never waits.
func (r *Resolver) freshAnswer(t *target, credential credentials.Credential) (policy.Answer, bool) {
	entry, ok := r.cache.answers.GetIfPresent(cacheKey{t.key, credential.Key})
	if !ok || !r.isFresh(t, entry) {
		return policy.Answer{}, false
	}
	return r.hit(entry), true
}

// lastGood returns the entry that may serve if its registry does not answer, or nil.
func (r *Resolver) lastGood(t *target, credential credentials.Credential) *cacheEntry {
	entry, ok := r.cache.answers.GetIfPresent(cacheKey{t.key, credential.Key})
	if !ok || !t.since.IsZero() {
		return nil
	}
	if r.Clock.Since(entry.checked) > r.RefreshAfter+keepStale {
		return nil
	}
	return entry
}

func (r *Resolver) hit(entry *cacheEntry) policy.Answer {
	if r.Observer.CacheHit != nil {
		r.Observer.CacheHit()
	}
	return policy.Answer{Image: entry.image}
}

// attempt brings the cache up to date for one image and credential, once at a time.
func (r *Resolver) attempt(ctx context.Context, t *target, credential credentials.Credential) policy.Answer {
	key := cacheKey{t.key, credential.Key}
	answer, _, _ := r.attempts.Do(fmt.Sprint(key, t.since.IsZero()), func() (any, error) {
		return r.update(ctx, t, credential, key), nil
	})
	return answer.(policy.Answer)
}

func (r *Resolver) update(ctx context.Context, t *target, credential credentials.Credential, key cacheKey) policy.Answer {
	previous, _ := r.cache.answers.GetIfPresent(key)
	if previous != nil && r.isFresh(t, previous) {
		return policy.Answer{Image: previous.image}
	}
	if failed := r.failedLately(t, key); failed != nil {
		return policy.Answer{Err: failed}
	}
	entry, failed := r.fetch(ctx, t, credential, previous)
	if failed == nil {
		r.cache.answers.Set(key, entry)
		return policy.Answer{Image: entry.image}
	}
	r.rememberFailure(t, key, failed)
	if failed.erasesAnswer {
		r.cache.answers.Invalidate(key)
	}
	return policy.Answer{Err: failed}
}

func (r *Resolver) failedLately(t *target, key cacheKey) *failure {
	recent, ok := r.cache.failures.GetIfPresent(key)
	if !ok || recent.route != t.route {
		return nil
	}
	if r.Clock.Now().Before(recent.until) {
		return recent.cause
	}
	return nil
}

// rememberFailure keeps it no longer than an answer, since the tag may be pushed at any moment.
func (r *Resolver) rememberFailure(t *target, key cacheKey, failed *failure) {
	if failed.isOurs {
		return
	}
	keep := min(r.RefreshAfter, keepFailure)
	if failed.result == Unauthorized || failed.result == noLogin {
		// A wrong password that is tried too often can lock its account.
		keep = keepFailure
	}
	r.cache.failures.Set(key, recentFailure{cause: failed, route: t.route, until: r.Clock.Now().Add(keep)})
}
