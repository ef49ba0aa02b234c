package policy

import (
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/winfit/winfit/policy/podspec"
)

// rememberedSplits is far above the number of label sets that a cluster's pods select on.
const rememberedSplits = 128

// nodeSet is a set of nodes with the same key, in name order.
type nodeSet struct {
	*nodeKey
	nodes []*corev1.Node
}

// Group is a set of nodes that one pod cannot tell apart, so that matching one
// of them answers for all. That keeps a decision's cost apart from the cluster's size.
type Group struct {
	Host
	// Sample is one of the nodes.
	Sample *corev1.Node
	// Declared is set for declared pools, which are not nodes yet.
	Declared bool
	// Available is set if the nodes are Ready and not cordoned.
	Available bool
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

// offers reports whether the nodes have all of some extended resources.
func (g *Group) offers(devices ...corev1.ResourceName) bool {
	offered := podspec.OfferedDevices(g.Sample)
	return !slices.ContainsFunc(devices, func(device corev1.ResourceName) bool { return !slices.Contains(offered, device) })
}

// preferEquipped returns the groups that have a pod's extended resources, or all if none has.
func preferEquipped(groups []Group, pod *corev1.Pod) []Group {
	devices := podspec.RequestedDevices(pod)
	if len(devices) == 0 {
		return groups
	}
	equipped := slices.DeleteFunc(slices.Clone(groups), func(g Group) bool { return !g.offers(devices...) })
	if len(equipped) == 0 {
		return groups
	}
	return equipped
}

// Repels returns a lasting taint that keeps the pod off the nodes, or nil.
// Taints that follow a node's state, such as being cordoned, do not count.
func (g *Group) Repels(pod *corev1.Pod) *corev1.Taint { return g.repelsWith(pod, nil) }

// repelsWith counts the tolerations that the pod is about to get.
func (g *Group) repelsWith(pod *corev1.Pod, added []corev1.Toleration) *corev1.Taint {
	for i := range g.Sample.Spec.Taints {
		taint := &g.Sample.Spec.Taints[i]
		if !IsTransient(taint) && podspec.KeepsOff(taint, pod) && !podspec.Tolerates(added, taint) {
			return taint
		}
	}
	return nil
}

// shutsOut reports whether a selector matches none of the nodes that a pod could use, or none of
// the open ones. A declared pool makes up for neither, and always has the labels that winfit selects.
func shutsOut(selector map[string]string, usable []Group) bool {
	matches := labels.ValidatedSetSelector(selector)
	losesAll := func(counts func(Group) bool) bool {
		keeps := func(g Group) bool { return counts(g) && matches.Matches(labels.Set(g.Sample.Labels)) }
		return slices.ContainsFunc(usable, counts) && !slices.ContainsFunc(usable, keeps)
	}
	exists := func(g Group) bool { return !g.Declared }
	isOpen := func(g Group) bool {
		return exists(g) && g.Available && !slices.ContainsFunc(g.Sample.Spec.Taints, func(t corev1.Taint) bool { return IsTransient(&t) })
	}
	return losesAll(exists) || losesAll(isOpen)
}

// closestUnmet returns what keeps a pod off the one of some groups that it comes closest to selecting, or nil.
func closestUnmet(pod *corev1.Pod, groups []Group) *podspec.Constraint {
	var closest []podspec.Constraint
	for _, g := range groups {
		if unmet := podspec.Unmet(pod, g.Sample); closest == nil || len(unmet) < len(closest) {
			closest = unmet
		}
	}
	if len(closest) == 0 {
		return nil
	}
	return &closest[0]
}

// OpenTo reports whether the nodes would take a pod with these tolerations now.
func (g *Group) OpenTo(tolerations ...[]corev1.Toleration) bool {
	for i := range g.Sample.Spec.Taints {
		if !slices.ContainsFunc(tolerations, func(t []corev1.Toleration) bool { return podspec.Tolerates(t, &g.Sample.Spec.Taints[i]) }) {
			return false
		}
	}
	return g.Available
}

// Groups splits all nodes and declared pools as the pod sees them.
func (c *Cluster) Groups(pod *corev1.Pod) []Group {
	keys, named := c.readBy(pod)
	nodeSets := c.split(keys)
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	groups := make([]Group, 0, len(nodeSets)+len(named))
	for _, members := range nodeSets {
		if i := slices.IndexFunc(members.nodes, func(n *corev1.Node) bool { return !named[n.Name] }); i >= 0 {
			group := groupOf(nodeSet{members.nodeKey, members.nodes[i:]}, pod, affinity)
			group.apart = named
			groups = append(groups, group)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		groups = append(groups, groupOf(c.byName[name], pod, affinity))
	}
	return groups
}

// GroupOf returns one node as a group, if the node exists.
func (c *Cluster) GroupOf(name string) (Group, bool) {
	node, exists := c.byName[name]
	if !exists {
		return Group{}, false
	}
	return groupOf(node, &corev1.Pod{}, nodeaffinity.RequiredNodeAffinity{}), true
}

// candidates returns the groups that the pod selects.
func (c *Cluster) candidates(pod *corev1.Pod) []Group {
	var groups []Group
	if name := TiedNode(pod); name == "" {
		groups = c.Groups(pod)
	} else if node, ok := c.byName[name]; ok {
		groups = []Group{groupOf(node, pod, nodeaffinity.GetRequiredNodeAffinity(pod))}
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return !g.Selected })
}

func groupOf(members nodeSet, pod *corev1.Pod, affinity nodeaffinity.RequiredNodeAffinity) Group {
	sample := members.nodes[0]
	// A term that cannot be parsed matches nothing, as in the scheduler.
	matches, _ := affinity.Match(sample)
	named := pod.Spec.NodeName == "" || pod.Spec.NodeName == sample.Name
	return Group{
		Host:      members.host,
		Sample:    sample,
		Declared:  members.declared,
		Available: members.isAvailable(),
		Selected:  matches && named,
		nodes:     members.nodes,
	}
}

// readBy returns the label keys by which a pod tells nodes apart, and the nodes
// that it names. Hostnames count as names: as a key they would give each node a group.
func (c *Cluster) readBy(pod *corev1.Pod) (keys []string, named map[string]bool) {
	name := func(nodes ...string) {
		for _, node := range nodes {
			if _, exists := c.byName[node]; exists {
				if named == nil {
					named = map[string]bool{}
				}
				named[node] = true
			}
		}
	}
	read := func(key string, operator corev1.NodeSelectorOperator, values ...string) {
		comparesNumbers := operator == corev1.NodeSelectorOpGt || operator == corev1.NodeSelectorOpLt
		if key == corev1.LabelHostname && !comparesNumbers {
			for _, hostname := range values {
				name(c.byHostname[hostname]...)
			}
		} else if c.labelKeys[key] {
			keys = append(keys, key)
		}
	}
	name(pod.Spec.NodeName)
	for key, value := range pod.Spec.NodeSelector {
		read(key, corev1.NodeSelectorOpIn, value)
	}
	for _, term := range podspec.RequiredTerms(pod) {
		for _, r := range term.MatchExpressions {
			read(r.Key, r.Operator, r.Values...)
		}
		for _, r := range term.MatchFields {
			name(r.Values...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), named
}

// split divides the node sets further by the values of some labels.
func (c *Cluster) split(keys []string) []nodeSet {
	if len(keys) == 0 {
		return c.nodeSets
	}
	id := strings.Join(keys, ",")
	if remembered, ok := c.splits.Get(id); ok {
		return remembered.([]nodeSet)
	}
	var parts []nodeSet
	var values []byte
	for _, whole := range c.nodeSets {
		positions := map[string]int{}
		for _, node := range whole.nodes {
			values = appendValues(values[:0], node, keys)
			position, seen := positions[string(values)]
			if !seen {
				position = len(parts)
				positions[string(values)] = position
				parts = append(parts, nodeSet{nodeKey: whole.nodeKey})
			}
			parts[position].nodes = append(parts[position].nodes, node)
		}
	}
	c.splits.Add(id, parts)
	return parts
}

func appendValues(text []byte, node *corev1.Node, keys []string) []byte {
	for _, key := range keys {
		if value, ok := node.Labels[key]; ok {
			text = append(append(text, '='), value...)
		}
		text = append(text, ',')
	}
	return text
}
