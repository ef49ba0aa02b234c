package registry

import (
	"sync"
	"time"

	"github.com/winfit/winfit/internal/registry/share"
)

// These are for each registry, so one that hangs delays no other.
const (
	fewestInFlight = 4
	firstInFlight  = 48
	mostInFlight   = 384
	// holdAfter429 is how long a lowered limit stays, before it may grow again.
	holdAfter429 = 5 * time.Second
)

// gate limits the look-ups at one registry. Like TCP's window, the limit
// doubles with each round of replies and halves on a 429.
type gate struct {
	*share.Pool

	mu        sync.Mutex
	heldUntil time.Time
}

func newGate() *gate { return &gate{Pool: share.NewPool(firstInFlight)} }

// grow is for each healthy reply. The limit rises only while look-ups wait for it.
func (g *gate) grow(now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Before(g.heldUntil) {
		return
	}
	if load := g.Load(); load.Waiting > 0 && load.Size < mostInFlight {
		g.Resize(load.Size + 1)
	}
}

// shrink is for a 429. It reports whether there was a crowd that may have caused it.
func (g *gate) shrink(place *share.Place, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	load := g.Load()
	crowd := max(place.Crowd, load.Taken)
	if crowd <= fewestInFlight {
		return false
	}
	g.Resize(min(load.Size, max(crowd/2, fewestInFlight)))
	g.heldUntil = now.Add(holdAfter429)
	return true
}
