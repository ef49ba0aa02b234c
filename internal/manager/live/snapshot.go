package live

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

const (
	// longestHold is how long an edit of the policy waits for its classes. It outlasts a change of leader.
	longestHold = 30 * time.Second
	// settleTime is how long a changed class is not injected. The API server checks a pod against its own cache, which may lag behind winfit's.
	settleTime = time.Second
)

// Facts are what a Snapshot is made of.
type Facts struct {
	// Policy is nil if there is none.
	Policy  *v1alpha1.RuntimeClassPolicy
	Nodes   []*corev1.Node
	Classes []*nodev1.RuntimeClass
	// Stale is set while a watch is not connected, so that any of these may have changed.
	Stale bool
}

// Snapshot is the cluster at one moment. Nothing in it may be modified.
type Snapshot struct {
	Facts
	// Index is that of the stored policy. It is zero if there is none.
	Index
	// inForce is that of the policy that pods are admitted by: an earlier one, until heldUntil or until the new one's classes exist.
	inForce   Index
	heldUntil time.Time
	// settlesAt holds, by name, when each class that has just changed or gone may be injected again.
	settlesAt map[string]time.Time
	// admitting is inForce with the classes that are safe to inject. expected has
	// them as they are about to be, and is nil if that is no different.
	admitting, expected *policy.Cluster

	outdated chan struct{}
}

// Index is what follows from one policy and the nodes.
type Index struct {
	Cluster *policy.Cluster
	Matrix  *runtimeclasses.Matrix
}

// Outdated is closed when a newer snapshot exists.
func (s *Snapshot) Outdated() <-chan struct{} { return s.outdated }

// IsInForce reports whether pods are admitted by the stored policy.
func (s *Snapshot) IsInForce() bool { return s.heldUntil.IsZero() }

// HasCurrentPolicy reports whether the controllers may act. A stale view could undo a newer policy's work.
func (s *Snapshot) HasCurrentPolicy() bool { return s.Policy != nil && !s.Stale }

// IsSettling reports whether some class has changed so lately that no pod gets it yet.
func (s *Snapshot) IsSettling() bool { return len(s.settlesAt) > 0 }

// hasExpired reports whether a hold or a class's wait has ended, which no event tells of.
func (s *Snapshot) hasExpired(now time.Time) bool {
	for _, end := range s.settlesAt {
		if !now.Before(end) {
			return true
		}
	}
	return !s.IsInForce() && now.After(s.heldUntil)
}

// NewSnapshot indexes some facts, for a winfit that runs in a namespace.
func NewSnapshot(facts Facts, namespace string) *Snapshot {
	return (&Snapshot{}).next(facts, namespace, true, time.Time{})
}

// next reuses what it can, since only indexing the nodes is costly.
func (s *Snapshot) next(facts Facts, namespace string, nodesChanged bool, now time.Time) *Snapshot {
	next := &Snapshot{Facts: facts, outdated: make(chan struct{})}
	if facts.Policy == nil {
		return next
	}
	skips := facts.Policy.Status.WebhookSkips
	index := func(config *policy.Config) Index {
		return Index{policy.NewCluster(config, namespace, facts.Nodes, facts.Classes).WithSkips(skips), new(runtimeclasses.Compute(config, facts.Nodes))}
	}
	update := func(previous Index) Index {
		if nodesChanged {
			return index(previous.Cluster.Config())
		}
		return Index{previous.Cluster.WithClasses(facts.Classes).WithSkips(skips), previous.Matrix}
	}
	heldUntil := s.heldUntil
	if sameSpec(s.Policy, facts.Policy) {
		next.Index = update(s.Index)
	} else {
		next.Index = index(compiled.New(&facts.Policy.Spec))
		if s.Policy != nil && heldUntil.IsZero() {
			heldUntil = now.Add(longestHold)
		}
	}
	next.inForce = next.Index
	if now.Before(heldUntil) && next.addsMissingClass(s.inForce.Matrix) {
		next.inForce = update(s.inForce)
		next.heldUntil = heldUntil
	}
	next.settleClasses(s, now)
	next.chooseClasses()
	return next
}

func sameSpec(was, is *v1alpha1.RuntimeClassPolicy) bool {
	if was == nil {
		return false
	}
	return was.UID == is.UID && was.Generation == is.Generation
}

// StateOf compares an entry of a matrix with the class of its name.
func (s *Snapshot) StateOf(entry *runtimeclasses.Entry) classstate.State {
	return entry.StateOf(s.Cluster.RuntimeClassNamed(entry.Name))
}

func (s *Snapshot) addsMissingClass(earlier *runtimeclasses.Matrix) bool {
	return slices.ContainsFunc(s.Matrix.Entries, func(entry runtimeclasses.Entry) bool {
		return s.StateOf(&entry) == classstate.Missing && !earlier.Has(entry.Name)
	})
}

func (s *Snapshot) settleClasses(previous *Snapshot, now time.Time) {
	s.settlesAt = map[string]time.Time{}
	for name, end := range previous.settlesAt {
		if now.Before(end) {
			s.settlesAt[name] = end
		}
	}
	for _, was := range previous.Classes {
		if !classstate.IsManaged(was) {
			continue
		}
		if is := s.Cluster.RuntimeClassNamed(was.Name); is == nil || !classstate.AdmitAlike(was, is) {
			s.settlesAt[was.Name] = now.Add(settleTime)
		}
	}
}

func (s *Snapshot) chooseClasses() {
	s.admitting = s.inForce.Cluster
	isOnItsWay := func(entry runtimeclasses.Entry) bool {
		state := s.StateOf(&entry)
		return state == classstate.Missing || state.NeedsReplacing()
	}
	isUnsure := s.Stale || s.IsSettling()
	if isUnsure || slices.ContainsFunc(s.inForce.Matrix.Entries, isOnItsWay) {
		s.expected = s.inForce.Cluster.WithClasses(s.inForce.Matrix.Over(s.Classes))
	}
	if isUnsure {
		s.admitting = s.inForce.Cluster.WithClasses(s.withUnsureClassesDeleted())
	}
}

// withUnsureClassesDeleted marks those that the API server may know differently. They are still known, and no pod is given one.
func (s *Snapshot) withUnsureClassesDeleted() []*nodev1.RuntimeClass {
	classes := slices.Clone(s.Classes)
	for i, class := range classes {
		if _, settling := s.settlesAt[class.Name]; settling || s.Stale {
			classes[i] = new(*class)
			classes[i].DeletionTimestamp = &metav1.Time{}
		}
	}
	return classes
}
