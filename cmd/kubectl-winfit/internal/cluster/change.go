package cluster

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Change is what an admin means to do to a cluster.
type Change struct {
	RemoveBuilds, AddBuilds []platform.Build
	// RemoveNodes selects nothing if it is nil.
	RemoveNodes labels.Selector
	// Added describes the added nodes.
	Added nodespec.Description
	// Policy is the one in force afterwards.
	Policy *v1alpha1.PolicySpec
	// Uninstall takes winfit's webhook and admission policies away. Its classes stay.
	Uninstall bool
}

// Apply returns the snapshot after the change.
func (c *Change) Apply(before *Snapshot) (*Snapshot, error) {
	if err := c.checkRemovals(before); err != nil {
		return nil, err
	}
	changed := *before.State
	changed.Nodes = slices.DeleteFunc(slices.Clone(before.Nodes), c.removes)
	added := map[string]nodespec.Future{}
	for _, build := range c.AddBuilds {
		for _, future := range c.successors(c.models(before), build) {
			changed.Nodes = append(changed.Nodes, future.Node)
			added[future.Name] = future
		}
	}
	// Pods that exist name the classes that exist, and those are retired only later.
	changed.Classes = before.Matrix.Over(before.Classes)

	spec := c.Policy.DeepCopy()
	spec.Pools = slices.DeleteFunc(spec.Pools, func(pool v1alpha1.Pool) bool {
		build, _ := platform.ParseBuild(pool.Build.String())
		return slices.Contains(c.RemoveBuilds, build)
	})
	if c.Uninstall {
		spec = WithoutWinfit(spec)
		changed.namespaces = withoutRequiredIsolation(changed.namespaces)
	}
	after := changed.WithPolicy(spec, true)
	after.added = added
	return after, nil
}

func withoutRequiredIsolation(namespaces map[string]*corev1.Namespace) map[string]*corev1.Namespace {
	plain := map[string]*corev1.Namespace{}
	for name, namespace := range namespaces {
		plain[name] = namespace.DeepCopy()
		delete(plain[name].Labels, v1alpha1.RequireIsolationLabel)
	}
	return plain
}

func (c *Change) removes(node *corev1.Node) bool {
	return slices.Contains(c.RemoveBuilds, nodespec.PlatformOf(node).Build) || c.selects(node)
}

func (c *Change) selects(node *corev1.Node) bool {
	return c.RemoveNodes != nil && c.RemoveNodes.Matches(labels.Set(node.Labels))
}

// checkRemovals refuses one that removes nothing: a typing error must not read as "all is well".
func (c *Change) checkRemovals(before *Snapshot) error {
	for _, build := range c.RemoveBuilds {
		if !before.HasBuild(build) {
			return fmt.Errorf("--remove-build: no node or pool has the build %s; kubectl winfit matrix shows those that exist", build)
		}
	}
	if c.RemoveNodes != nil && !slices.ContainsFunc(before.Nodes, c.selects) {
		return fmt.Errorf("--remove-nodes: no node matches %q", c.RemoveNodes)
	}
	return nil
}

// models returns the Windows nodes that the added ones succeed: the removed ones, else all. An empty pool stands for its nodes.
func (c *Change) models(before *Snapshot) []*corev1.Node {
	var present, removed []*corev1.Node
	for _, node := range slices.Concat(before.Nodes, emptyPools(before)) {
		if nodespec.PlatformOf(node).OS != platform.Windows {
			continue
		}
		present = append(present, node)
		if c.removes(node) {
			removed = append(removed, node)
		}
	}
	switch {
	case len(removed) > 0:
		return removed
	case len(present) > 0:
		return present
	default:
		return []*corev1.Node{nodespec.Of(platform.Platform{OS: platform.Windows, Arch: platform.AMD64})}
	}
}

func emptyPools(s *Snapshot) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(s.Cluster.Config().Pools()), func(pool *corev1.Node) bool {
		own := maps.Clone(pool.Labels)
		maps.DeleteFunc(own, func(key, _ string) bool { return key == corev1.LabelHostname || nodespec.IsPlatformLabel(key) })
		return slices.ContainsFunc(s.Nodes, func(node *corev1.Node) bool {
			return nodespec.PlatformOf(node) == nodespec.PlatformOf(pool) && labels.SelectorFromSet(own).Matches(labels.Set(node.Labels))
		})
	})
}

// successors returns one node of a build for each kind among the models, with the size of the largest of that kind.
func (c *Change) successors(models []*corev1.Node, build platform.Build) (nodes []nodespec.Future) {
	byKind := map[string]*corev1.Node{}
	for _, model := range models {
		future := c.Added.Successor(model, build)
		kind := fmt.Sprint(future.Labels, future.Spec.Taints)
		first, seen := byKind[kind]
		if !seen {
			// No real node can have such a name.
			future.Name = fmt.Sprintf("new-%s#%d", build, len(nodes)+1)
			byKind[kind] = future.Node
			nodes = append(nodes, future)
		} else if room := future.Status.Allocatable; room.Memory().Cmp(*first.Status.Allocatable.Memory()) > 0 {
			first.Status.Allocatable = room
		}
	}
	return nodes
}
