package health

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/distribution/reference"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy/text"
)

// The limits keep pods with made-up names from filling memory or the condition.
const (
	maxHosts         = 32
	maxImagesPerHost = 4
	longestReason    = 700
	// forgetAfter is a little over the longest that repair leaves a stuck pod's image alone.
	forgetAfter = 12 * time.Minute
	// roundsPerRetry spares a registry, and an account, once the fault is known.
	roundsPerRetry = 4
)

// FailingImages are images that may be unreadable through their registry's fault.
type FailingImages struct {
	clock clock.PassiveClock

	mu    sync.Mutex
	hosts map[string]*failingHost
}

type failingHost struct {
	images   map[string]credentials.PullSecretRefs
	wantedAt time.Time
	// failedRounds is how long one of the images has kept failing, and why is its error.
	failedRounds int
	why          string
}

// NewFailingImages returns an empty set.
func NewFailingImages(now clock.PassiveClock) *FailingImages {
	return &FailingImages{clock: now, hosts: map[string]*failingHost{}}
}

// Add notes that a pod wanted an image, and may not have got an answer.
func (s *FailingImages) Add(image string, refs credentials.PullSecretRefs) {
	const mostSecrets = 16
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil || len(refs.Secrets) > mostSecrets {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.hosts, s.isForgotten)
	name := reference.Domain(named)
	if s.hosts[name] == nil && len(s.hosts) < maxHosts {
		s.hosts[name] = &failingHost{images: map[string]credentials.PullSecretRefs{}}
	}
	if host := s.hosts[name]; host != nil {
		if _, known := host.images[image]; known || len(host.images) < maxImagesPerHost {
			host.images[image] = refs
		}
		host.wantedAt = s.clock.Now()
	}
}

func (s *FailingImages) isForgotten(_ string, host *failingHost) bool {
	return s.clock.Since(host.wantedAt) > forgetAfter
}

// recheck returns an error only for a fault of the registry, or of the way to it.
type recheck func(ctx context.Context, image string, refs credentials.PullSecretRefs) error

// round tries the images again, and describes each host that has failed several times in a row.
func (s *FailingImages) round(ctx context.Context, try recheck) (failing []string) {
	var tries sync.WaitGroup
	s.mu.Lock()
	maps.DeleteFunc(s.hosts, s.isForgotten)
	for name, host := range s.hosts {
		if host.failedRounds >= failuresInARow && host.failedRounds%roundsPerRetry != 0 {
			host.failedRounds++
			continue
		}
		images := maps.Clone(host.images)
		tries.Go(func() { s.retry(ctx, name, images, try) })
	}
	s.mu.Unlock()
	tries.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.hosts)) {
		if host := s.hosts[name]; host.failedRounds >= failuresInARow {
			failing = append(failing, fmt.Sprintf("%s: %s", name, host.why))
		}
	}
	return failing
}

// retry stops at the first image that still fails.
func (s *FailingImages) retry(ctx context.Context, name string, images map[string]credentials.PullSecretRefs, try recheck) {
	var cured []string
	var failure error
	for _, image := range slices.Sorted(maps.Keys(images)) {
		if err := try(ctx, image, images[image]); err != nil {
			failure = fmt.Errorf("%w (for %s)", err, image)
			break
		}
		cured = append(cured, image)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	host := s.hosts[name]
	if host == nil {
		return
	}
	maps.DeleteFunc(host.images, func(image string, _ credentials.PullSecretRefs) bool { return slices.Contains(cured, image) })
	if failure == nil {
		delete(s.hosts, name)
	} else {
		host.failedRounds++
		host.why = text.Truncate(failure.Error(), longestReason)
	}
}
