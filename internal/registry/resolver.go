// Package registry reads the platforms of images, with a deadline, a cache and
// limits that keep one bad registry from delaying any other pod.
package registry

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/registry/share"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
)

const (
	// longestWait is how long a look-up may wait for credentials and its turn, even after its pod has been answered.
	longestWait = 30 * time.Second
	maxImages   = 128
	// maxRunning bounds the look-ups of all registries together.
	maxRunning = 4096
)

// Options configure a Resolver.
type Options struct {
	Network     Network
	Credentials credentials.Finder
	// RefreshAfter is the age at which a tag's answer is checked before it is used.
	RefreshAfter time.Duration
	Clock        clock.PassiveClock
	UserAgent    string
	Observer     Observer
	// ChecksEntry, if set, picks the entries of an index that are worth a request each, to see that they are really there.
	ChecksEntry func(platform.Platform) bool
}

// Observer hears what a Resolver does. Any of its functions may be nil.
type Observer struct {
	CacheHit func()
	// Asked is called for each exchange with a registry.
	Asked func(Result)
	// Unreadable is called for each image that a pod wanted, and that its registry did not give.
	Unreadable func(image string, refs credentials.PullSecretRefs)
	Fault      func(error)
}

// Resolver looks up images. It is safe for concurrent use.
type Resolver struct {
	Options
	// lifetime ends at Close. Look-ups run under it, not under their requests.
	lifetime context.Context //nolint:containedctx // see above
	cancel   context.CancelFunc

	routesMu sync.Mutex
	config   *policy.Config
	routes   *routes

	// searches is by image and refs, and attempts by image and credential.
	searches, attempts singleflight.Group
	running            *share.Pool
	cache              cache
	gates              *otter.Cache[string, *gate]
	pauses             *pauses
	tokens             *tokens
	largeReaders       *share.Pool
}

// New returns a Resolver, which must be closed.
func New(options Options) *Resolver {
	r := &Resolver{
		Options:      options,
		cache:        newCache(),
		gates:        otter.Must(&otter.Options[string, *gate]{MaximumSize: 1024}),
		pauses:       newPauses(),
		tokens:       newTokens(options.Clock),
		largeReaders: share.NewPool(maxLargeReaders),
		running:      share.NewPool(maxRunning),
	}
	r.lifetime, r.cancel = context.WithCancel(context.Background())
	return r
}

// Close ends the look-ups under way.
func (r *Resolver) Close() {
	r.cancel()
	r.routesMu.Lock()
	defer r.routesMu.Unlock()
	if r.routes != nil {
		for _, route := range r.routes.byHost {
			route.transports.close()
		}
	}
}

func (r *Resolver) routesOf(config *policy.Config) *routes {
	r.routesMu.Lock()
	defer r.routesMu.Unlock()
	if r.config == config {
		return r.routes
	}
	if r.routes == nil || !slices.Equal(r.routes.source, config.Spec().Registries) {
		r.routes = newRoutes(config.Spec().Registries, r.Network)
	}
	r.config = config
	return r.routes
}

// Lookup reads images in parallel, and has an answer for each when the context ends.
func (r *Resolver) Lookup(ctx context.Context, config *policy.Config, images []string, refs credentials.PullSecretRefs) policy.Answers {
	return r.LookupSince(ctx, time.Time{}, config, images, refs)
}

func (r *Resolver) observed(answers policy.Answers, refs credentials.PullSecretRefs) policy.Answers {
	for image, answer := range answers {
		if r.Observer.Unreadable != nil && isRegistrysFault(answer.Err) {
			r.Observer.Unreadable(image, refs)
		}
	}
	return answers
}

// Recheck is a look-up that no pod waits for. It returns an error only for a fault of the registry, or of the way to it.
func (r *Resolver) Recheck(ctx context.Context, config *policy.Config, image string, refs credentials.PullSecretRefs) error {
	images := config.Lookups(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: image}}}})
	if err := r.lookup(ctx, time.Time{}, config, images, refs)[image].Err; isRegistrysFault(err) {
		return err
	}
	return nil
}

// LookupSince is Lookup for a caller that sets its own limit to an answer's age. It asks the registry
// about each tag that has not been checked since some time, and no older answer serves if that fails.
func (r *Resolver) LookupSince(ctx context.Context, since time.Time, config *policy.Config, images []string, refs credentials.PullSecretRefs) policy.Answers {
	return r.observed(r.lookup(ctx, since, config, images, refs), refs)
}

func (r *Resolver) lookup(ctx context.Context, since time.Time, config *policy.Config, images []string, refs credentials.PullSecretRefs) policy.Answers {
	type search struct {
		image, host string
		done        <-chan singleflight.Result
	}
	var searches []search
	routes := r.routesOf(config)
	answers := make(policy.Answers, len(images))
	for i, image := range images {
		if i >= maxImages {
			answers[image] = policy.Answer{Err: overLimit(fmt.Sprintf("more than %d other images in its pod", maxImages))}
			continue
		}
		shared, invalid := routes.target(image)
		if invalid != nil {
			answers[image] = policy.Answer{Err: invalid}
			continue
		}
		t := *shared
		t.claim.Namespace = refs.Namespace
		t.since = since
		t.deadline = deadlineOf(ctx)
		if answer, ok := r.freshAnswer(&t, credentials.Anonymous()); ok {
			answers[image] = answer
			continue
		}
		searches = append(searches, search{image, t.host, r.startSearch(t, refs)})
	}
	for _, s := range searches {
		answers[s.image] = await(ctx, s.done, s.host)
	}
	return answers
}

func deadlineOf(ctx context.Context) time.Time {
	latest := time.Now().Add(longestWait)
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(latest) {
		return deadline
	}
	return latest
}

// startSearch joins the search of an identical pod, if one is under way.
func (r *Resolver) startSearch(t target, refs credentials.PullSecretRefs) <-chan singleflight.Result {
	return r.searches.DoChan(fmt.Sprint(t.key, t.since.IsZero(), t.PullSecret, refs), func() (any, error) {
		return r.detached(&t, func(ctx context.Context) policy.Answer { return r.search(ctx, &t, refs) }), nil
	})
}

func await(ctx context.Context, done <-chan singleflight.Result, host string) policy.Answer {
	select {
	case result := <-done:
		return result.Val.(policy.Answer)
	case <-ctx.Done():
		// The answer may have come while another image used up the time.
		if len(done) > 0 {
			return (<-done).Val.(policy.Answer)
		}
		return policy.Answer{Err: timedOut(host)}
	}
}

// detached runs work that outlives its request. A panic there must not end the process.
func (r *Resolver) detached(t *target, work func(context.Context) policy.Answer) (answer policy.Answer) {
	place := r.running.TryEnter(t.claim)
	if place == nil {
		return policy.Answer{Err: busy(Refused, "too many look-ups of its namespace or its project are under way; try again")}
	}
	defer place.Leave()
	defer func() {
		if cause := recover(); cause != nil {
			answer = policy.Answer{Err: failf(Invalid, "winfit failed while reading it; please report this")}
			if r.Observer.Fault != nil {
				r.Observer.Fault(fmt.Errorf("panic in a look-up: %v", cause))
			}
		}
	}()
	ctx, cancel := context.WithTimeout(r.lifetime, longestWait)
	defer cancel()
	return work(ctx)
}
