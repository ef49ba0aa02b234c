package registry

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/opencontainers/go-digest"

	"github.com/winfit/winfit/internal/credentials"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
)

const (
	// keepStale is how long past its refresh an answer serves while its registry is out.
	keepStale   = 24 * time.Hour
	keepFailure = 10 * time.Second

	cachedBytes    = 8 << 20
	cachedFailures = 2048
)

// cacheKey has the credential, so an answer that took a secret serves only pods that hold it.
type cacheKey struct{ image, credential string }

type cacheEntry struct {
	image      platform.Image
	digest     digest.Digest
	checked    time.Time
	refreshing atomic.Bool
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

func (r *Resolver) isFresh(t *target, k *cacheEntry) bool {
	return t.byDigest || k.checked.After(t.since) && r.Clock.Since(k.checked) < r.RefreshAfter
}

func (r *Resolver) failedLately(t *target, key cacheKey) *failure {
	if recent, ok := r.cache.failures.GetIfPresent(key); ok && recent.route == t.route && r.Clock.Now().Before(recent.until) {
		return recent.cause
	}
	return nil
}

// cached never waits. It serves an old answer, and refreshes it in the background.
func (r *Resolver) cached(t *target, credential credentials.Credential) (platform.Image, bool) {
	key := cacheKey{t.key, credential.Key}
	k, ok := r.cache.answers.GetIfPresent(key)
	if !ok {
		return platform.Image{}, false
	}
	if !r.isFresh(t, k) {
		if !t.since.IsZero() || r.Clock.Since(k.checked) > r.RefreshAfter+keepStale {
			return platform.Image{}, false
		}
		if r.failedLately(t, key) == nil && k.refreshing.CompareAndSwap(false, true) {
			go func() {
				defer k.refreshing.Store(false)
				r.detached(func(ctx context.Context) policy.Answer { return r.attempt(ctx, t, credential) })
			}()
		}
	}
	if r.Observer.CacheHit != nil {
		r.Observer.CacheHit()
	}
	return k.image, true
}

// attempt brings the cache up to date for one image and credential, once at a time.
func (r *Resolver) attempt(ctx context.Context, t *target, credential credentials.Credential) policy.Answer {
	key := cacheKey{t.key, credential.Key}
	answer, _, _ := r.attempts.Do(fmt.Sprint(key, t.since.IsZero()), func() (any, error) { return r.update(ctx, t, credential, key), nil })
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
	k, failed := r.fetch(ctx, t, credential, previous)
	if failed == nil {
		r.cache.answers.Set(key, k)
		return policy.Answer{Image: k.image}
	}
	if !failed.isOurs {
		r.cache.failures.Set(key, recentFailure{cause: failed, route: t.route, until: r.Clock.Now().Add(keepFailure)})
	}
	if !failed.isOutage() {
		r.cache.answers.Invalidate(key)
	}
	return policy.Answer{Err: failed}
}
