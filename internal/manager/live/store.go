// Package live keeps an indexed snapshot of the cluster, built when something
// that winfit reads has changed and never for a request.
//
//	sources.go     the kinds that are read
//	list.go        lists, a bounded page at a time
//	watch.go       a part of each object of a kind, kept current
//	connection.go  the age of a watch
//	trim.go        the parts of nodes and namespaces that are kept
//	store.go       the watches, and a new snapshot after each change
//	snapshot.go    a snapshot, and which policy and classes are in force in it
//	admit.go       which snapshot a new pod gets
//	inventory.go   a snapshot as metrics
package live

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	// staleAfter lets a watch that merely timed out be resumed unnoticed.
	staleAfter = 600 * time.Millisecond
	// checkInterval is how often the store looks for what no event tells of: a lost watch, or the end of a wait.
	checkInterval = 100 * time.Millisecond
)

// Store follows the cluster.
type Store struct {
	namespace string
	api       client.Reader
	pods      Source
	metrics   *metrics.Metrics

	nodes      *Watch[*corev1.Node, corev1.Node]
	namespaces *Watch[*corev1.Namespace, corev1.Namespace]
	classes    *Watch[*nodev1.RuntimeClass, nodev1.RuntimeClass]
	policies   *Watch[*v1alpha1.RuntimeClassPolicy, v1alpha1.RuntimeClassPolicy]

	nodesChanged, othersChanged signal
	snapshot                    atomic.Pointer[Snapshot]
}

// signal wakes one waiter, however often it is sent.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func signalling[T any](s signal) func(types.NamespacedName, *T, *T) {
	return func(types.NamespacedName, *T, *T) { s.send() }
}

func whole[T any](object *T) *T { return object }

// NewStore returns one that has yet to be started. api must not be cached. namespace is winfit's own.
func NewStore(sources Sources, api client.Reader, namespace string, m *metrics.Metrics) *Store {
	s := &Store{namespace: namespace, api: api, pods: sources.Pods, metrics: m, nodesChanged: make(signal, 1), othersChanged: make(signal, 1)}
	now := clock.RealClock{}
	s.nodes = NewWatch(sources.Nodes, now, TrimNode, func(_ types.NamespacedName, was, is *corev1.Node) {
		if !alike(was, is) {
			s.nodesChanged.send()
		}
	})
	s.namespaces = NewWatch(sources.Namespaces, now, trimNamespace, func(_ types.NamespacedName, was, is *corev1.Namespace) {
		if was == nil || is == nil {
			return
		}
		// Snapshots hold no namespaces, but a new one tells repair to look again.
		if was.ResourceVersion != is.ResourceVersion {
			s.othersChanged.send()
		}
	})
	s.classes = NewWatch(sources.Classes, now, whole[nodev1.RuntimeClass], signalling[nodev1.RuntimeClass](s.othersChanged))
	s.policies = NewWatch(sources.Policies, now, whole[v1alpha1.RuntimeClassPolicy], signalling[v1alpha1.RuntimeClassPolicy](s.othersChanged))
	return s
}

// Start builds a snapshot after each change, until the context ends.
func (s *Store) Start(ctx context.Context) error {
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, run := range []func(context.Context){s.nodes.Run, s.namespaces.Run, s.classes.Run, s.policies.Run} {
		watches.Go(func() { run(ctx) })
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), s.nodes.HasSynced, s.namespaces.HasSynced, s.classes.HasSynced, s.policies.HasSynced) {
		return nil
	}
	s.publish(true)
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	nodesChanged := s.nodesChanged
	rested := (<-chan time.Time)(nil)
	for {
		select {
		case <-s.othersChanged:
			s.publish(false)
		case <-nodesChanged:
			// However fast nodes change, indexing takes at most a tenth of a core.
			began := time.Now()
			s.publish(true)
			nodesChanged = nil
			rested = time.After(9 * time.Since(began))
		case <-rested:
			nodesChanged = s.nodesChanged
		case now := <-check.C:
			s.metrics.ViewAge.Set(max(s.age(), s.namespaces.Age()).Seconds())
			if current := s.Snapshot(); current.Stale != s.isStale() || current.hasExpired(now) {
				s.publish(false)
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Store) age() time.Duration { return max(s.nodes.Age(), s.classes.Age(), s.policies.Age()) }

func (s *Store) isStale() bool { return s.age() > staleAfter }

// Snapshot returns the current snapshot, or nil until the watches have synced.
func (s *Store) Snapshot() *Snapshot { return s.snapshot.Load() }

func (s *Store) publish(nodesChanged bool) {
	previous := s.Snapshot()
	if previous == nil {
		previous = NewSnapshot(Facts{}, s.namespace)
	}
	// The age is read first, so that what follows is at least that current.
	facts := Facts{Stale: s.isStale(), Nodes: previous.Nodes}
	facts.Policy = s.policies.Get(types.NamespacedName{Name: v1alpha1.PolicyName})
	facts.Classes = s.classes.list()
	isEdited := facts.Policy != nil && !sameSpec(previous.Policy, facts.Policy)
	if isEdited || previous.Stale {
		nodesChanged = true
	}
	if nodesChanged {
		facts.Nodes = s.nodes.list()
	}
	next := previous.next(facts, s.namespace, nodesChanged, time.Now())
	s.measure(next)
	s.snapshot.Store(next)
	close(previous.outdated)
}

// Namespace asks the API server if the namespace may be newer than the view. One that does not exist is empty.
func (s *Store) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	known := s.namespaces.Get(types.NamespacedName{Name: name})
	if known != nil && s.namespaces.Age() <= staleAfter {
		return known, nil
	}
	if known != nil {
		// The API server may be out of reach, and the pod's images need time too.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	var namespace corev1.Namespace
	switch err := s.api.Get(ctx, client.ObjectKey{Name: name}, &namespace); {
	case client.IgnoreNotFound(err) == nil:
		return &namespace, nil
	case known != nil:
		return known, nil
	default:
		return nil, fmt.Errorf("reading namespace %q: %w", name, err)
	}
}

// Pods returns the source of those that match a field selector.
func (s *Store) Pods(fieldSelector string) Source {
	pods := s.pods
	pods.FieldSelector = fieldSelector
	return pods
}

// EachPod visits the pods that match a field selector. winfit keeps no cache of
// all pods, which would dwarf the rest of its memory.
func (s *Store) EachPod(ctx context.Context, fieldSelector string, visit func(*corev1.Pod)) error {
	_, err := s.Pods(fieldSelector).each(ctx, func(pod runtime.Object) { visit(pod.(*corev1.Pod)) })
	return err
}
