// Package live keeps an indexed snapshot of the cluster, built when something
// that winfit reads has changed and never for a request.
package live

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/metrics"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Snapshot is the cluster at one moment. Nothing in it may be modified.
type Snapshot struct {
	// Policy and Cluster are nil if there is no policy.
	Policy  *v1alpha1.RuntimeClassPolicy
	Cluster *policy.Cluster
	Nodes   []*corev1.Node
	Classes []*nodev1.RuntimeClass

	outdated chan struct{}
}

// Outdated is closed when a newer snapshot exists.
func (v *Snapshot) Outdated() <-chan struct{} { return v.outdated }

// Store follows the cluster.
type Store struct {
	namespace string
	api       client.Reader
	metrics   *metrics.Metrics

	nodes, namespaces, classes, policies toolscache.Store
	synced                               []toolscache.InformerSynced

	changed chan struct{}
	// reindex is set by changes to nodes and classes. A policy's status needs no new index.
	reindex  atomic.Bool
	snapshot atomic.Pointer[Snapshot]
}

// NewStore prepares informers on a cache that was made with CacheOptions. api
// must not be cached. namespace is winfit's own.
func NewStore(ctx context.Context, informers cache.Informers, api client.Reader, namespace string, m *metrics.Metrics) (*Store, error) {
	s := &Store{namespace: namespace, api: api, metrics: m, changed: make(chan struct{}, 1)}
	reindex := func() { s.reindex.Store(true); s.wake() }
	for _, watch := range []struct {
		object   client.Object
		store    *toolscache.Store
		onChange func()
	}{
		{&corev1.Node{}, &s.nodes, reindex},
		{&nodev1.RuntimeClass{}, &s.classes, reindex},
		{&v1alpha1.RuntimeClassPolicy{}, &s.policies, s.wake},
		{&corev1.Namespace{}, &s.namespaces, func() {}},
	} {
		informer, err := informers.GetInformer(ctx, watch.object, cache.BlockUntilSynced(false))
		if err != nil {
			return nil, fmt.Errorf("watching %T (is winfit's CRD installed, and the API server reachable?): %w", watch.object, err)
		}
		registration, err := informer.AddEventHandler(onChange(watch.onChange))
		if err != nil {
			return nil, err
		}
		// The cache's own readers copy each object. Snapshots share them instead.
		*watch.store = informer.(toolscache.SharedInformer).GetStore()
		s.synced = append(s.synced, registration.HasSynced)
	}
	return s, nil
}

func (s *Store) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Start builds a snapshot after each change, until the context ends.
func (s *Store) Start(ctx context.Context) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), s.synced...) {
		return nil
	}
	for {
		began := time.Now()
		s.publish()
		// However fast nodes change, indexing takes at most a tenth of a core.
		select {
		case <-time.After(9 * time.Since(began)):
		case <-ctx.Done():
			return nil
		}
		select {
		case <-s.changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// Snapshot returns the current snapshot, or nil until the caches have synced.
func (s *Store) Snapshot() *Snapshot { return s.snapshot.Load() }

func (s *Store) publish() {
	reindex, previous := s.reindex.Swap(false), s.Snapshot()
	next := &Snapshot{Nodes: listOf[corev1.Node](s.nodes), Classes: listOf[nodev1.RuntimeClass](s.classes), outdated: make(chan struct{})}
	if object, exists, _ := s.policies.GetByKey(v1alpha1.PolicyName); exists {
		next.Policy = object.(*v1alpha1.RuntimeClassPolicy)
		switch {
		case previous == nil || !sameSpec(previous.Policy, next.Policy):
			next.Cluster = policy.NewCluster(policy.CompilePartial(&next.Policy.Spec), s.namespace, next.Nodes, next.Classes)
		case reindex:
			next.Cluster = policy.NewCluster(previous.Cluster.Config(), s.namespace, next.Nodes, next.Classes)
		default:
			next.Cluster = previous.Cluster
		}
	}
	s.measure(next)
	s.snapshot.Store(next)
	if previous != nil {
		close(previous.outdated)
	}
}

func sameSpec(was, is *v1alpha1.RuntimeClassPolicy) bool {
	return was != nil && was.UID == is.UID && was.Generation == is.Generation
}

func listOf[T any](store toolscache.Store) []*T {
	objects := store.List()
	typed := make([]*T, len(objects))
	for i, object := range objects {
		typed[i] = object.(*T)
	}
	return typed
}

func (s *Store) measure(snapshot *Snapshot) {
	nodes, classes, problems := map[platform.Platform]int{}, map[v1alpha1.Isolation]int{}, 0
	if snapshot.Cluster != nil {
		for _, node := range snapshot.Nodes {
			nodes[snapshot.Cluster.Config().HostOf(node).Platform]++
		}
	}
	for _, class := range snapshot.Classes {
		if policy.Owns(class) {
			classes[policy.IsolationOf(class.Name)]++
		}
	}
	if snapshot.Policy != nil {
		for _, condition := range snapshot.Policy.Status.Conditions {
			if (condition.Type == v1alpha1.ConditionReady) != (condition.Status == "True") {
				problems++
			}
		}
	}
	s.metrics.Inventory(nodes, classes)
	s.metrics.PolicyProblems.Set(float64(problems))
}

// Namespace asks the API server if the namespace is newer than the cache. One that does not exist is empty.
func (s *Store) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	if cached, exists, _ := s.namespaces.GetByKey(name); exists {
		return cached.(*corev1.Namespace), nil
	}
	var namespace corev1.Namespace
	if err := s.api.Get(ctx, client.ObjectKey{Name: name}, &namespace); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading namespace %q: %w", name, err)
	}
	return &namespace, nil
}

// SnapshotWith waits briefly for a snapshot that has a node. The DaemonSet controller
// makes a new node's pods as soon as it sees the node, which may be before winfit does.
func (s *Store) SnapshotWith(node string) *Snapshot {
	// In the largest clusters, snapshots can be half a second apart.
	const patience = time.Second
	snapshot := s.Snapshot()
	var timeout <-chan time.Time
	for snapshot != nil && snapshot.Cluster != nil && node != "" {
		if _, exists := snapshot.Cluster.Host(node); exists {
			break
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-snapshot.outdated:
			snapshot = s.Snapshot()
		case <-timeout:
			return snapshot
		}
	}
	return snapshot
}
