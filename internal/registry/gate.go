package registry

import (
	"context"
	"slices"
	"sync"
	"time"
)

// These are for each registry, so one that hangs delays no other.
const (
	fewestInFlight = 4
	firstInFlight  = 32
	mostInFlight   = 256
	maxQueued      = 1024
	// holdAfter429 is how long a lowered limit stays, before it may grow again.
	holdAfter429 = 5 * time.Second
)

// gate limits the look-ups at one registry. Like TCP's window, the limit
// doubles with each round of replies and halves on a 429. One repository gets
// at most half of it, so that one that hangs leaves room for the rest.
type gate struct {
	mu           sync.Mutex
	limit        int
	heldUntil    time.Time
	inFlight     int
	byRepository map[string]int
	queue        []*ticket
}

// ticket is one look-up's place at a gate.
type ticket struct {
	repository string
	admitted   chan struct{}
	// crowd is how many look-ups were in flight when this one began, itself included.
	crowd int
}

func newGate() *gate { return &gate{limit: firstInFlight, byRepository: map[string]int{}} }

// enter waits for a ticket, which must be given to leave.
func (g *gate) enter(ctx context.Context, t *target) (*ticket, *failure) {
	mine := &ticket{repository: t.path, admitted: make(chan struct{})}
	if !g.join(mine) {
		return nil, busy(Refused, "more than %d look-ups are waiting for %s; try again", maxQueued, t.host)
	}
	select {
	case <-mine.admitted:
		return mine, nil
	case <-ctx.Done():
		g.leave(mine)
		return nil, busy(TimedOut, "other look-ups at %s took all the time; try again", t.host)
	}
}

func (g *gate) join(t *ticket) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.admit(t) {
		return true
	}
	if len(g.queue) == maxQueued {
		return false
	}
	g.queue = append(g.queue, t)
	return true
}

func (g *gate) admit(t *ticket) bool {
	if g.inFlight >= g.limit || g.byRepository[t.repository] >= g.limit/2 {
		return false
	}
	g.inFlight++
	g.byRepository[t.repository]++
	t.crowd = g.inFlight
	close(t.admitted)
	return true
}

func (g *gate) leave(t *ticket) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(g.queue, t); i >= 0 {
		g.queue = slices.Delete(g.queue, i, i+1)
		return
	}
	g.inFlight--
	g.byRepository[t.repository]--
	if g.byRepository[t.repository] == 0 {
		delete(g.byRepository, t.repository)
	}
	g.queue = slices.DeleteFunc(g.queue, g.admit)
}

// grow is for each healthy reply. The limit rises only while look-ups wait for it.
func (g *gate) grow(now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Before(g.heldUntil) {
		return
	}
	if len(g.queue) > 0 && g.limit < mostInFlight {
		g.limit++
		g.queue = slices.DeleteFunc(g.queue, g.admit)
	}
}

// shrink is for a 429. It reports whether there was a crowd that may have caused it.
func (g *gate) shrink(t *ticket, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	crowd := max(t.crowd, g.inFlight)
	if crowd <= fewestInFlight {
		return false
	}
	g.limit = min(g.limit, max(crowd/2, fewestInFlight))
	g.heldUntil = now.Add(holdAfter429)
	return true
}
