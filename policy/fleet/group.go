package fleet

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/podspec"
)

// Group is a set of nodes that one pod cannot tell apart, so that matching one
// of them answers for all. That keeps a decision's cost apart from the cluster's size.
type Group struct {
	compiled.Host
	// Sample is one of the nodes.
	Sample *corev1.Node
	// Declared is set for declared pools, which are not nodes yet.
	Declared bool
	// Selected is set if the pod's selector, affinity and nodeName match the nodes.
	Selected bool

	nodes []*corev1.Node
	// apart names the nodes that the pod singles out. Each is a group of its own.
	apart map[string]bool
}

// Nodes yields the group's nodes, in name order.
func (g *Group) Nodes() iter.Seq[*corev1.Node] {
	return func(yield func(*corev1.Node) bool) {
		for _, node := range g.nodes {
			if !g.apart[node.Name] && !yield(node) {
				return
			}
		}
	}
}

// Names returns the names of the group's nodes, in order. A declared pool has none.
func (g *Group) Names() (names []string) {
	if g.Declared {
		return nil
	}
	for node := range g.Nodes() {
		names = append(names, node.Name)
	}
	return names
}

// Split divides the group by something that differs between its nodes, such as their size.
func (g *Group) Split(test func(*corev1.Node) bool) []Group {
	var passed, failed []*corev1.Node
	for node := range g.Nodes() {
		if test(node) {
			passed = append(passed, node)
		} else {
			failed = append(failed, node)
		}
	}
	var groups []Group
	for _, nodes := range [][]*corev1.Node{passed, failed} {
		if len(nodes) > 0 {
			part := *g
			part.Sample = nodes[0]
			part.nodes = nodes
			groups = append(groups, part)
		}
	}
	return groups
}

// Offers reports whether the nodes have all of some extended resources.
func (g *Group) Offers(devices ...corev1.ResourceName) bool {
	offered := nodespec.Devices(g.Sample)
	return !slices.ContainsFunc(devices, func(device corev1.ResourceName) bool { return !slices.Contains(offered, device) })
}

// UntoleratedTaint returns a lasting taint that keeps a pod off the nodes, or nil. added are
// tolerations that the pod is about to get. Taints that follow a node's state are for IsOpen.
func (g *Group) UntoleratedTaint(pod *corev1.Pod, added ...corev1.Toleration) *corev1.Taint {
	for i := range g.Sample.Spec.Taints {
		taint := &g.Sample.Spec.Taints[i]
		if !nodespec.IsTransient(taint) && podspec.KeepsOff(taint, pod, added...) {
			return taint
		}
	}
	return nil
}
