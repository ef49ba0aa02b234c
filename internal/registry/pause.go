package registry

import (
	"cmp"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// A repository is paused after so many failures in a row, and a registry after so many repositories have failed.
	failuresBeforePause = 3
	firstPause          = 5 * time.Second
	longestPause        = 2 * time.Minute
)

// pauses leaves alone what keeps failing. Each credential has its own, as it has its own rate limit.
type pauses struct {
	mu       sync.Mutex
	breakers *otter.Cache[breakerKey, *breaker]
}

// breakerKey has no repository for a whole registry.
type breakerKey struct{ registry, repository, credential string }

// breaker repeats a failure, without asking, until a retry is due.
type breaker struct {
	failures     int
	repositories sets.Set[string]
	pause        time.Duration
	retryAt      time.Time
	cause        *failure
}

func newPauses() *pauses {
	return &pauses{breakers: otter.Must(&otter.Options[breakerKey, *breaker]{MaximumSize: 2048})}
}

func breakerKeys(t *target, credential string) (repository, registry breakerKey) {
	return breakerKey{t.registry(), t.path, credential}, breakerKey{t.registry(), "", credential}
}

// check returns the failure to repeat, if there is a pause.
func (p *pauses) check(t *target, credential string, now time.Time) *failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	cause := func(key breakerKey) *failure {
		if b, ok := p.breakers.GetIfPresent(key); ok && now.Before(b.retryAt) {
			return b.cause.repeated()
		}
		return nil
	}
	repository, registry := breakerKeys(t, credential)
	return cmp.Or(cause(repository), cause(registry))
}

func (p *pauses) fail(t *target, credential string, cause *failure, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	create := func() (*breaker, bool) { return &breaker{repositories: sets.New[string]()}, false }
	repositoryKey, registryKey := breakerKeys(t, credential)

	repository, _ := p.breakers.ComputeIfAbsent(repositoryKey, create)
	repository.failures++
	if cause.retryAfter > 0 {
		repository.cause = cause
		repository.retryAt = now.Add(cause.retryAfter)
	} else if cause.result == RateLimited || repository.failures >= failuresBeforePause {
		repository.backOff(cause, now)
	}

	// A Retry-After speaks for its repository alone, so the registry's pause is our own, and short.
	registry, _ := p.breakers.ComputeIfAbsent(registryKey, create)
	if registry.repositories.Len() < failuresBeforePause {
		registry.repositories.Insert(t.path)
	}
	if registry.repositories.Len() == failuresBeforePause {
		registry.backOff(cause, now)
	}
}

func (b *breaker) backOff(cause *failure, now time.Time) {
	if !now.Before(b.retryAt) {
		b.pause = min(max(2*b.pause, firstPause), longestPause)
		b.cause = cause
		b.retryAt = now.Add(b.pause)
	}
}

// succeed leaves a pause that the registry asked for: the success was already under way.
func (p *pauses) succeed(t *target, credential string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	repository, registry := breakerKeys(t, credential)
	p.breakers.Invalidate(registry)
	b, ok := p.breakers.GetIfPresent(repository)
	if !ok {
		return
	}
	// A wait that the registry asked for is kept, even if an earlier request succeeds meanwhile.
	if b.cause.retryAfter == 0 || !now.Before(b.retryAt) {
		p.breakers.Invalidate(repository)
	}
}
