package live

import (
	"context"
	"time"

	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Admitting returns the cluster as a new pod is to see it, or nil if there is no policy.
func (s *Snapshot) Admitting() *policy.Cluster { return s.admitting }

// SnapshotWith waits briefly for a snapshot that has a node. The DaemonSet controller
// makes a new node's pods as soon as it sees the node, which may be before winfit does.
func (s *Store) SnapshotWith(node string) *Snapshot {
	// In the largest clusters, snapshots can be half a second apart.
	const patience = time.Second
	snapshot := s.Snapshot()
	if node == "" {
		return snapshot
	}
	var timeout <-chan time.Time
	for snapshot != nil && snapshot.Cluster != nil {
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

// Settled returns the cluster to decide by, or nil if the policy has gone. While
// classes change or the view is stale, most pods do as well with selectors alone.
// One that would lose its VM, or be denied, waits until the context ends.
func (s *Store) Settled(ctx context.Context, decide func(*policy.Cluster) policy.Decision) *policy.Cluster {
	for {
		snapshot := s.Snapshot()
		if snapshot.expected == nil || !snapshot.isWorthWaiting(decide) {
			return snapshot.admitting
		}
		select {
		case <-snapshot.outdated:
		case <-ctx.Done():
			// A class in a stale view is most likely still there, and without one the pod is lost anyway.
			return snapshot.inForce.Cluster
		}
	}
}

func (s *Snapshot) isWorthWaiting(decide func(*policy.Cluster) policy.Decision) bool {
	now := decide(s.admitting)
	later := decide(s.expected)
	if s.Stale && now.Refused {
		return true
	}
	return later.Isolation == v1alpha1.IsolationHyperV && !ptr.Equal(now.Pod.Spec.RuntimeClassName, later.Pod.Spec.RuntimeClassName)
}
