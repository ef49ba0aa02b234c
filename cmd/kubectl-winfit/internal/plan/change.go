// Package plan foresees what a change of nodes or of policy does to workloads.
package plan

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Change is what the admin means to do.
type Change struct {
	RemoveBuilds, AddBuilds []platform.Build
	// RemoveNodes selects nothing if it is nil.
	RemoveNodes labels.Selector
	// Policy is the one in force afterwards.
	Policy *v1alpha1.PolicySpec
}

// Apply returns the snapshot after the change.
func (c *Change) Apply(before *cluster.Snapshot) (*cluster.Snapshot, error) {
	config, changed := before.Cluster.Config(), *before.State
	var windows, removed []*corev1.Node
	changed.Nodes = nil
	for _, node := range before.Nodes {
		host := config.HostOf(node)
		gone := slices.Contains(c.RemoveBuilds, host.Build) || c.RemoveNodes != nil && c.RemoveNodes.Matches(labels.Set(node.Labels))
		if !gone {
			changed.Nodes = append(changed.Nodes, node)
		}
		if host.OS == platform.Windows && gone {
			removed = append(removed, node)
		} else if host.OS == platform.Windows {
			windows = append(windows, node)
		}
	}
	if err := c.checkRemovals(before); err != nil {
		return nil, err
	}
	if len(removed) > 0 {
		windows = removed
	}
	for _, build := range c.AddBuilds {
		changed.Nodes = append(changed.Nodes, newNodes(build, windows)...)
	}
	// Pods that exist name the classes that exist, and those are retired only later.
	changed.Classes = before.Matrix.Over(before.Classes)

	spec := c.Policy.DeepCopy()
	spec.Pools = slices.DeleteFunc(spec.Pools, func(pool v1alpha1.Pool) bool {
		build, _ := platform.ParseBuild(pool.Build.String())
		return slices.Contains(c.RemoveBuilds, build)
	})
	return changed.WithPolicy(spec, true), nil
}

// checkRemovals refuses one that removes nothing: a typing error must not read as "all is well".
func (c *Change) checkRemovals(before *cluster.Snapshot) error {
	config := before.Cluster.Config()
	for _, build := range c.RemoveBuilds {
		if !slices.ContainsFunc(slices.Concat(before.Nodes, config.Pools()), func(n *corev1.Node) bool { return config.HostOf(n).Build == build }) {
			return fmt.Errorf("--remove-build: no node or pool has the build %s; kubectl winfit matrix shows those that exist", build)
		}
	}
	if c.RemoveNodes != nil && !slices.ContainsFunc(before.Nodes, func(n *corev1.Node) bool { return c.RemoveNodes.Matches(labels.Set(n.Labels)) }) {
		return fmt.Errorf("--remove-nodes: no node matches %q", c.RemoveNodes)
	}
	return nil
}

// newNodes returns a Ready node of a build for each kind among the models, with
// its labels and lasting taints, so that selectors of pools carry over.
func newNodes(build platform.Build, models []*corev1.Node) []*corev1.Node {
	if len(models) == 0 {
		models = []*corev1.Node{{}}
		models[0].Labels = map[string]string{corev1.LabelOSStable: string(platform.Windows), corev1.LabelArchStable: string(platform.AMD64)}
	}
	var nodes []*corev1.Node
	seen := map[string]bool{}
	for _, model := range models {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
		node.Labels = maps.Clone(model.Labels)
		node.Labels[corev1.LabelWindowsBuild] = build.Version()
		delete(node.Labels, corev1.LabelHostname)
		kind := labels.Set(node.Labels).String()
		for _, taint := range model.Spec.Taints {
			if !policy.IsTransient(&taint) {
				node.Spec.Taints, kind = append(node.Spec.Taints, taint), kind+" "+taint.ToString()
			}
		}
		if !seen[kind] {
			node.Name = fmt.Sprintf("(new-%s-%d)", build, len(nodes)+1)
			seen[kind], nodes = true, append(nodes, node)
		}
	}
	return nodes
}
