package registry

import (
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// failuresBeforePause counts a repository's failures in a row, a project's repositories that fail, and a host's projects that answer 429.
	failuresBeforePause = 3
	firstPause          = 5 * time.Second
	longestPause        = 2 * time.Minute
)

// pauses leaves alone what keeps failing, and no more than that. Each credential has its own, as it has its own rate limit.
type pauses struct {
	mu       sync.Mutex
	breakers *otter.Cache[scope, *breaker]
}

// scope is a repository, a project if it has none, or a whole host if it has neither.
type scope struct{ registry, project, repository, credential string }

// breaker repeats a failure, without asking, until a retry is due.
type breaker struct {
	// failures are those of the scope itself, and failedParts name the repositories or the projects in it that have failed.
	failures    int
	failedParts sets.Set[string]
	pause       time.Duration
	retryAt     time.Time
	cause       *failure
}

func newPauses() *pauses {
	return &pauses{breakers: otter.Must(&otter.Options[scope, *breaker]{MaximumSize: 2048})}
}

func scopesOf(t *target, credential string) (repository, project, host scope) {
	host = scope{registry: t.registry(), credential: credential}
	project = host
	project.project = t.project
	repository = project
	repository.repository = t.path
	return repository, project, host
}

// check returns the failure to repeat, if there is a pause.
func (p *pauses) check(t *target, credential string, now time.Time) *failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	repository, project, host := scopesOf(t, credential)
	for _, s := range []scope{repository, project, host} {
		if b, ok := p.breakers.GetIfPresent(s); ok && now.Before(b.retryAt) {
			return b.cause.repeated()
		}
	}
	return nil
}

func (p *pauses) of(s scope) *breaker {
	b, _ := p.breakers.ComputeIfAbsent(s, func() (*breaker, bool) { return &breaker{failedParts: sets.New[string]()}, false })
	return b
}

func (p *pauses) fail(t *target, credential string, cause *failure, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	repository, project, host := scopesOf(t, credential)
	if cause.hasNoConnection {
		p.of(host).fail(cause, now)
		return
	}
	switch b := p.of(repository); {
	case cause.retryAfter > 0:
		// A Retry-After speaks for its repository alone, so any wider pause is our own, and short.
		b.cause = cause
		b.retryAt = now.Add(cause.retryAfter)
	case cause.result == RateLimited:
		b.backOff(cause, now)
	default:
		b.fail(cause, now)
	}
	p.of(project).failIn(t.path, cause, now)
	if cause.result == RateLimited {
		p.of(host).failIn(t.project, cause, now)
	}
}

func (b *breaker) fail(cause *failure, now time.Time) {
	b.failures++
	if b.failures >= failuresBeforePause {
		b.backOff(cause, now)
	}
}

func (b *breaker) failIn(part string, cause *failure, now time.Time) {
	if b.failedParts.Len() < failuresBeforePause {
		b.failedParts.Insert(part)
	}
	if b.failedParts.Len() == failuresBeforePause {
		b.backOff(cause, now)
	}
}

func (b *breaker) backOff(cause *failure, now time.Time) {
	if !now.Before(b.retryAt) {
		b.pause = min(max(2*b.pause, firstPause), longestPause)
		b.cause = cause
		b.retryAt = now.Add(b.pause)
	}
}

func (p *pauses) succeed(t *target, credential string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	repository, project, host := scopesOf(t, credential)
	p.breakers.Invalidate(host)
	p.breakers.Invalidate(project)
	b, ok := p.breakers.GetIfPresent(repository)
	if !ok {
		return
	}
	// A wait that the registry asked for is kept, even if an earlier request succeeds meanwhile.
	if !now.Before(b.retryAt) || b.cause.retryAfter == 0 {
		p.breakers.Invalidate(repository)
	}
}
