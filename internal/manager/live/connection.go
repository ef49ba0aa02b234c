package live

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"
)

// probation is how long a resumed watch must last to be trusted. An API server
// first accepts one that is too old, and then ends it with an error.
const probation = time.Second / 4

// connection knows since when a watch may have missed changes.
type connection struct {
	clock clock.PassiveClock

	mu sync.Mutex
	// trusted is when the open watch counts as current. It is zero if none is open.
	trusted   time.Time
	lost      time.Time
	afterList bool
}

func (c *connection) isCurrent() bool { return !c.trusted.IsZero() && !c.clock.Now().Before(c.trusted) }

func (c *connection) age() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCurrent() {
		return 0
	}
	return c.clock.Since(c.lost)
}

func (c *connection) listed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.afterList = true
	c.lost = c.clock.Now()
}

func (c *connection) opened(events watch.Interface) watch.Interface {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trusted = c.clock.Now()
	if !c.afterList {
		c.trusted = c.trusted.Add(probation)
	}
	c.afterList = false
	return stoppable{events, c}
}

// stoppable tells its connection when the reflector is done with it, which it is however a watch ends.
type stoppable struct {
	watch.Interface
	*connection
}

func (s stoppable) Stop() {
	s.Interface.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isCurrent() {
		s.lost = s.clock.Now()
	}
	s.trusted = time.Time{}
}
