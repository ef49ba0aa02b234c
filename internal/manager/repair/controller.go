// Package repair finds pods that will never start where they are, reports them
// and, if the policy allows, evicts those whose replacements would start.
//
//	controller.go  the loops of one term as leader
//	summary.go     pods, in little memory
//	tracking.go    which pods are followed, and the state of each
//	judge.go       the work queue's step: judge one pod, and report it
//	scope.go       what a judgement rests on, and which pods a change bears on
//	replicas.go    one judgement for pods that are alike
//	evict.go       whose turn it is to be evicted, and the request
//	safety.go      whether an eviction is safe, and helps
//	owner.go       what a pod's controller would make in its place
//	backoff.go     owners whose replacements were stranded too
//	status.go      the policy's status; events.go writes events
package repair

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
)

const (
	workers = 8
	tick    = time.Second
	// sweepInterval catches what no event tells of, such as a tag that is pushed again.
	sweepInterval = 10 * time.Minute
	// A pod whose images cannot be read is tried again after firstRetry, and then ever less often.
	firstRetry = 5 * time.Second
	// backlogPerTick spreads the cost of a change that bears on very many pods.
	backlogPerTick = 500
)

// Controller runs on the leader.
type Controller struct {
	Store    *live.Store
	Resolver *registry.Resolver
	// API must not be cached.
	API       client.Client
	Clientset kubernetes.Interface
	// Recorder writes the policy's events. Those of pods are written by name, as events.go explains.
	Recorder events.EventRecorder
	// Unresolved, if set, hears of the images of each Pending pod with that outcome, whichever replica admitted it.
	Unresolved    func(image string, refs credentials.PullSecretRefs)
	LookupTimeout time.Duration
	Clock         clock.WithTicker
	Metrics       *metrics.Metrics
	Log           logr.Logger
}

// deps are what the leader reads and does, apart from its API client.
type deps struct {
	snapshot  func() *live.Snapshot
	namespace func(ctx context.Context, name string) (*corev1.Namespace, error)
	eachPod   func(ctx context.Context, fieldSelector string, visit func(*corev1.Pod)) error
	lookup    func(ctx context.Context, since time.Time, config *policy.Config, images []string, refs credentials.PullSecretRefs) policy.Answers
	evict     func(context.Context, *policyv1.Eviction) error
}

// leaderState is what the controller knows during one term as leader.
type leaderState struct {
	*Controller
	deps
	specs *specCache
	// queue holds the pods to judge now, and backlog those that may wait their turn.
	queue   workqueue.TypedRateLimitingInterface[types.NamespacedName]
	backlog workqueue.TypedInterface[types.NamespacedName]

	mu      sync.Mutex
	tracked map[types.NamespacedName]*trackedPod
	// fineAt holds the fingerprint in which some replicas were last found fine.
	fineAt map[replicas]fingerprint
	// compared is the snapshot that every judgement has been held against, and fingerprints is of the latest.
	compared     *live.Snapshot
	fingerprints *fingerprints
	seed         maphash.Seed

	// These belong to the loop that follows the cluster.
	nextSweep time.Time
	// These belong to the loop that evicts.
	evictor
	hadWaitingPods bool
}

func (c *Controller) newLeaderState(d deps) *leaderState {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](firstRetry, sweepInterval)
	return &leaderState{
		Controller: c,
		deps:       d,
		specs:      newSpecCache(),
		seed:       maphash.MakeSeed(),
		tracked:    map[types.NamespacedName]*trackedPod{},
		queue:      workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[types.NamespacedName]{Clock: c.Clock}),
		backlog:    workqueue.NewTyped[types.NamespacedName](),
		fineAt:     map[replicas]fingerprint{},
		// The last leader may have evicted a moment ago.
		evictor: evictor{lastEviction: c.Clock.Now(), jobFailures: lru.New(maxOwners)},
	}
}

func (l *leaderState) stop() {
	l.queue.ShutDown()
	l.backlog.ShutDown()
}

// Run watches, reports and repairs, until the context ends.
func (c *Controller) Run(ctx context.Context) {
	defer c.Metrics.StrandedPods.Set(0)
	defer c.Metrics.WaitingPods.Set(0)
	l := c.newLeaderState(deps{
		snapshot: c.Store.Snapshot, namespace: c.Store.Namespace, eachPod: c.Store.EachPod,
		lookup: c.Resolver.LookupSince, evict: c.requestEviction,
	})
	var loops sync.WaitGroup
	defer loops.Wait()
	defer l.stop()

	hasPolicy := func() bool { return l.snapshot().Policy != nil }
	if !toolscache.WaitForCacheSync(ctx.Done(), hasPolicy) {
		return
	}
	pending := live.NewWatch(c.Store.Pods("status.phase=Pending"), c.Clock, l.keep, l.pendingChanged)
	loops.Go(func() { pending.Run(ctx) })
	for range workers {
		loops.Go(func() {
			for l.judgeNext(ctx) {
			}
		})
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), pending.HasSynced) {
		return
	}
	l.logFault(ctx, l.sweep(ctx))
	loops.Go(func() { l.repeat(ctx, l.follow) })
	l.awaitFirstJudgements(ctx)
	l.repeat(ctx, l.act)
}

// repeat runs a step again after the time that it asks for.
func (l *leaderState) repeat(ctx context.Context, step func(context.Context) (time.Duration, error)) {
	for {
		wait, err := step(ctx)
		l.logFault(ctx, err)
		select {
		case <-l.Clock.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (l *leaderState) logFault(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		l.Metrics.Fault(metrics.Repair)
		l.Log.Error(err, "repairing pods")
	}
}

// awaitFirstJudgements keeps a new leader from reporting that no pod is stranded before it has looked.
func (l *leaderState) awaitFirstJudgements(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	toolscache.WaitForCacheSync(ctx.Done(), func() bool { return l.count(unjudged) == 0 })
}
