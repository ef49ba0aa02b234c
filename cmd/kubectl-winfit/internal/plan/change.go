// Package plan foresees what a change of nodes or of policy does to workloads.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Change is what the admin means to do.
type Change struct {
	RemoveBuilds, AddBuilds []platform.Build
	// RemoveNodes selects nothing if it is nil.
	RemoveNodes labels.Selector
	// Labels and Taints describe the added nodes.
	Labels map[string]string
	Taints []corev1.Taint
	// Drops, if set, names further labels of the old nodes that the added ones lack.
	Drops func(key, value string) bool
	// Policy is the one in force afterwards.
	Policy *v1alpha1.PolicySpec
}

// Apply returns the snapshot after the change.
func (c *Change) Apply(before *cluster.Snapshot) (*cluster.Snapshot, error) {
	config := before.Cluster.Config()
	changed := *before.State
	var windows, removed []*corev1.Node
	changed.Nodes = nil
	for _, node := range before.Nodes {
		host := config.HostOf(node)
		gone := slices.Contains(c.RemoveBuilds, host.Build) || c.selects(node)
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
		changed.Nodes = append(changed.Nodes, c.newNodes(build, windows)...)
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

func (c *Change) selects(node *corev1.Node) bool {
	return c.RemoveNodes != nil && c.RemoveNodes.Matches(labels.Set(node.Labels))
}

// checkRemovals refuses one that removes nothing: a typing error must not read as "all is well".
func (c *Change) checkRemovals(before *cluster.Snapshot) error {
	config := before.Cluster.Config()
	for _, build := range c.RemoveBuilds {
		if !slices.ContainsFunc(slices.Concat(before.Nodes, config.Pools()), func(n *corev1.Node) bool { return config.HostOf(n).Build == build }) {
			return fmt.Errorf("--remove-build: no node or pool has the build %s; kubectl winfit matrix shows those that exist", build)
		}
	}
	if c.RemoveNodes != nil && !slices.ContainsFunc(before.Nodes, c.selects) {
		return fmt.Errorf("--remove-nodes: no node matches %q", c.RemoveNodes)
	}
	return nil
}

// isAdded goes by the name, such as new-2025#1, which no real node can have.
func isAdded(node *corev1.Node) bool { return strings.Contains(node.Name, "#") }

// poolLabels name one node, its pool or its OS, so a node of a new pool does not have the old values.
func poolLabels() []string {
	return []string{
		corev1.LabelHostname, "agentpool", "kubernetes.azure.com/agentpool", "kubernetes.azure.com/os-sku", "kubernetes.azure.com/node-image-version",
		"eks.amazonaws.com/nodegroup", "eks.amazonaws.com/nodegroup-image", "alpha.eksctl.io/nodegroup-name",
		"cloud.google.com/gke-nodepool", "cloud.google.com/gke-windows-os-version", "karpenter.sh/nodepool",
	}
}

// newNodes returns a Ready node of a build for each kind among the models. It has
// their other labels, their lasting taints, and the size of the largest.
func (c *Change) newNodes(build platform.Build, models []*corev1.Node) (nodes []*corev1.Node) {
	if len(models) == 0 {
		models = []*corev1.Node{podspec.NodeOf(platform.Platform{OS: platform.Windows, Arch: platform.AMD64})}
	}
	byKind := map[string]*corev1.Node{}
	for _, model := range models {
		node := c.nodeLike(model, build)
		kind := fmt.Sprint(node.Labels, node.Spec.Taints)
		if byKind[kind] == nil {
			node.Name = fmt.Sprintf("new-%s#%d", build, len(nodes)+1)
			byKind[kind] = node
			nodes = append(nodes, node)
		}
		if room := model.Status.Allocatable; room.Memory().Cmp(*byKind[kind].Status.Allocatable.Memory()) > 0 {
			byKind[kind].Status.Allocatable = room
		}
	}
	return nodes
}

func (c *Change) nodeLike(model *corev1.Node, build platform.Build) *corev1.Node {
	node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	node.Labels = maps.Clone(model.Labels)
	for _, key := range poolLabels() {
		delete(node.Labels, key)
	}
	if c.Drops != nil {
		maps.DeleteFunc(node.Labels, c.Drops)
	}
	maps.Copy(node.Labels, c.Labels)
	node.Labels[corev1.LabelWindowsBuild] = build.Version()
	for _, taint := range model.Spec.Taints {
		replaced := slices.ContainsFunc(c.Taints, func(given corev1.Taint) bool { return given.MatchTaint(&taint) })
		if !replaced && !policy.IsTransient(&taint) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	node.Spec.Taints = append(node.Spec.Taints, c.Taints...)
	return node
}
