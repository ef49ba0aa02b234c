// Package share keeps any one tenant from taking all of something that every look-up needs.
package share

import (
	"context"
	"slices"
	"sync"
)

// Claim says whom a place is for. A field that is empty counts for nobody.
type Claim struct{ Repository, Project, Namespace string }

// holder is a repository, a project or a namespace. It may take a place while it holds
// fewer than so many times the places that are free, so it always leaves some to the rest.
type holder struct {
	name  string
	times int
}

// holders give one repository at most a half of a pool, one project three quarters, and one namespace seven eighths.
// So what hangs at one level leaves room for its neighbours at the next. Holders that compete come to equal shares.
func (c Claim) holders() [3]holder {
	return [...]holder{{c.Repository, 1}, {c.Project, 3}, {c.Namespace, 7}}
}

// Pool is a number of places. It is safe for concurrent use.
type Pool struct {
	mu       sync.Mutex
	size     int
	taken    int
	byHolder map[holder]int
	queue    []*Place
}

// Place is one claim's, from when it is asked for until Leave.
type Place struct {
	pool     *Pool
	claim    Claim
	admitted chan struct{}
	// Crowd is how many places were taken once this one was.
	Crowd int
}

// NewPool returns one with all its places free.
func NewPool(size int) *Pool { return &Pool{size: size, byHolder: map[holder]int{}} }

func (p *Pool) newPlace(claim Claim) *Place {
	return &Place{pool: p, claim: claim, admitted: make(chan struct{})}
}

// TryEnter returns nil if the claim would have to wait.
func (p *Pool) TryEnter(claim Claim) *Place {
	p.mu.Lock()
	defer p.mu.Unlock()
	if place := p.newPlace(claim); p.admit(place) {
		return place
	}
	return nil
}

// Enter waits for a place, and returns nil if the context ends first.
func (p *Pool) Enter(ctx context.Context, claim Claim) *Place {
	place := p.newPlace(claim)
	if p.admitOrQueue(place) {
		return place
	}
	select {
	case <-place.admitted:
		return place
	case <-ctx.Done():
		place.Leave()
		return nil
	}
}

func (p *Pool) admitOrQueue(place *Place) (admitted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.admit(place) {
		return true
	}
	p.queue = append(p.queue, place)
	return false
}

func (p *Pool) admit(place *Place) bool {
	free := p.size - p.taken
	if free <= 0 {
		return false
	}
	for _, h := range place.claim.holders() {
		if h.name != "" && p.byHolder[h] >= h.times*free {
			return false
		}
	}
	p.count(place.claim, 1)
	place.Crowd = p.taken
	close(place.admitted)
	return true
}

func (p *Pool) count(claim Claim, change int) {
	p.taken += change
	for _, h := range claim.holders() {
		p.byHolder[h] += change
		if p.byHolder[h] == 0 {
			delete(p.byHolder, h)
		}
	}
}

// Leave frees the place.
func (place *Place) Leave() {
	p := place.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-place.admitted:
		p.count(place.claim, -1)
		p.queue = slices.DeleteFunc(p.queue, p.admit)
	default:
		p.queue = slices.DeleteFunc(p.queue, func(other *Place) bool { return other == place })
	}
}

// Load is a pool at one moment.
type Load struct{ Size, Taken, Waiting int }

// Load returns the present one.
func (p *Pool) Load() Load {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Load{Size: p.size, Taken: p.taken, Waiting: len(p.queue)}
}

// Resize takes no place away from its holder.
func (p *Pool) Resize(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size = size
	p.queue = slices.DeleteFunc(p.queue, p.admit)
}
