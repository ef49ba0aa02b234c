package fleet

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
)

// rememberedSplits is far above the number of label sets that a cluster's pods select on.
const rememberedSplits = 128

// Groups splits all nodes and declared pools as the pod sees them.
func (x *Index) Groups(pod *corev1.Pod) []Group {
	keys, named := x.readBy(pod)
	nodeSets := x.split(keys)
	selection := podspec.SelectionOf(pod)
	groups := make([]Group, 0, len(nodeSets)+len(named))
	for _, members := range nodeSets {
		if i := slices.IndexFunc(members.nodes, func(n *corev1.Node) bool { return !named[n.Name] }); i >= 0 {
			group := groupOf(nodeSet{members.nodeKey, members.nodes[i:]}, selection)
			group.apart = named
			groups = append(groups, group)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		groups = append(groups, groupOf(x.byName[name], selection))
	}
	return groups
}

// mostWork lets a pod of several containers tell each of 5,000 nodes apart.
const mostWork = 500_000

// IsTooComplex reports whether a pod would cost so much to judge that it could hold up others.
func (x *Index) IsTooComplex(pod *corev1.Pod) bool {
	if podspec.SelectsTooMuch(pod) {
		return true
	}
	weight := podspec.Weight(pod)
	// No pod makes more groups than there are nodes, and one that is tied to a node is held against that alone.
	if weight*len(x.byName) <= mostWork || podspec.TiedNode(pod) != "" {
		return false
	}
	keys, named := x.readBy(pod)
	return weight*(len(x.split(keys))+len(named)) > mostWork
}

// GroupOf returns one node as a group, if the node exists.
func (x *Index) GroupOf(name string) (Group, bool) {
	node, exists := x.byName[name]
	if !exists {
		return Group{}, false
	}
	return groupOf(node, podspec.Selection{}), true
}

// SelectedBy returns the groups that the pod selects.
func (x *Index) SelectedBy(pod *corev1.Pod) []Group {
	var groups []Group
	if name := podspec.TiedNode(pod); name == "" {
		groups = x.Groups(pod)
	} else if node, ok := x.byName[name]; ok {
		groups = []Group{groupOf(node, podspec.SelectionOf(pod))}
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return !g.Selected })
}

// Schedulable returns the groups that the scheduler may give a pod, once they are open.
func (x *Index) Schedulable(pod *corev1.Pod) []Group {
	pod = x.WithClassScheduling(pod)
	return slices.DeleteFunc(x.SelectedBy(pod), func(g Group) bool { return g.UntoleratedTaint(pod) != nil })
}

func groupOf(members nodeSet, selection podspec.Selection) Group {
	sample := members.nodes[0]
	return Group{
		Host:     members.host,
		Sample:   sample,
		Declared: members.declared,
		Selected: selection.Matches(sample),
		nodes:    members.nodes,
	}
}

// readBy returns the label keys by which a pod tells nodes apart, and the nodes
// that it names. Hostnames count as names: as a key they would give each node a group.
func (x *Index) readBy(pod *corev1.Pod) (keys []string, named map[string]bool) {
	name := func(nodes ...string) {
		for _, node := range nodes {
			if _, exists := x.byName[node]; exists {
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
				name(x.byHostname[hostname]...)
			}
		} else if x.labelKeys[key] {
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
func (x *Index) split(keys []string) []nodeSet {
	if len(keys) == 0 {
		return x.nodeSets
	}
	id := strings.Join(keys, ",")
	if remembered, ok := x.splits.Get(id); ok {
		return remembered.([]nodeSet)
	}
	var parts []nodeSet
	var values []byte
	for _, whole := range x.nodeSets {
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
	x.splits.Add(id, parts)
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
