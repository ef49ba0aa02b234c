package registry

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxInFlight and maxQueued are per registry, so one that hangs delays no other.
	maxInFlight = 8
	maxQueued   = 512

	failuresBeforePause = 3
	firstPause          = 5 * time.Second
	longestPause        = 2 * time.Minute
)

// gate limits the look-ups at one registry.
type gate struct {
	slots  chan struct{}
	queued atomic.Int32
	down   breaker
}

func (g *gate) enter(ctx context.Context, host string) *failure {
	defer g.queued.Add(-1)
	if g.queued.Add(1) > maxQueued {
		return failf(Refused, "more than %d look-ups are waiting for %s; try again", maxQueued, host)
	}
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return timedOut(host)
	}
}

func (g *gate) leave() { <-g.slots }

// breaker repeats a failure, without asking, until a retry is due.
type breaker struct {
	mu       sync.Mutex
	failures int
	pause    time.Duration
	retryAt  time.Time
	cause    *failure
}

func (b *breaker) check(now time.Time) *failure {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.Before(b.retryAt) {
		return b.cause
	}
	return nil
}

// fail pauses once there have been more failures in a row than are tolerated,
// or at once if the registry said for how long.
func (b *breaker) fail(now time.Time, cause *failure, tolerated int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures++
	switch {
	case cause.retryAfter > 0:
		b.cause, b.retryAt = cause, now.Add(cause.retryAfter)
	case b.failures > tolerated && !now.Before(b.retryAt):
		b.pause = min(max(2*b.pause, firstPause), longestPause)
		b.cause, b.retryAt = cause, now.Add(b.pause)
	}
}

// succeed leaves a pause that the registry asked for: the success was already under way.
func (b *breaker) succeed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures, b.pause = 0, 0
	if b.cause != nil && b.cause.retryAfter == 0 {
		b.retryAt = time.Time{}
	}
}
