package nodespec

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/platform"
)

// Of returns a node with just the labels that kubelet derives from a platform.
func Of(p platform.Platform) *corev1.Node {
	node := &corev1.Node{}
	node.Labels = map[string]string{
		corev1.LabelOSStable: string(p.OS), LabelOSBeta: string(p.OS),
		corev1.LabelArchStable: string(p.Arch), LabelArchBeta: string(p.Arch),
	}
	if p.Build != 0 {
		node.Labels[corev1.LabelWindowsBuild] = p.Build.Version()
	}
	return node
}

// Description is what an admin says of nodes that do not exist yet.
type Description struct {
	Labels map[string]string
	Taints []corev1.Taint
	// InPlace is set if they replace nodes within their pool, and so keep its name.
	InPlace bool
}

// Node returns such a node of a platform.
func (d Description) Node(p platform.Platform) *corev1.Node {
	node := Of(p)
	node.Labels = labels.Merge(d.Labels, node.Labels)
	node.Spec.Taints = slices.Clone(d.Taints)
	return node
}

// Future is a node that does not exist yet, with what it is only assumed to have.
type Future struct {
	*corev1.Node
	// Copied holds the keys of the labels that come from the old node, in order.
	Copied []string
	// Dropped holds the keys of the old node's labels that it lacks, but for the hostname, which no new node keeps.
	Dropped sets.Set[string]
	// Renamed holds the taints whose values named the old release.
	Renamed []RenamedTaint
}

// RenamedTaint is a taint of an old node, and what it is taken to become.
type RenamedTaint struct{ Old, New corev1.Taint }

// Successor returns the node of a build that would take an old one's place. It has
// the old one's size, and those of its labels and taints that can be counted on.
func (d Description) Successor(old *corev1.Node, build platform.Build) Future {
	was := PlatformOf(old)
	arch := cmp.Or(platform.Arch(d.Labels[corev1.LabelArchStable]), was.Arch)
	future := Future{Node: d.Node(platform.Platform{OS: platform.Windows, Arch: arch, Build: build})}
	future.Status.Allocatable = old.Status.Allocatable
	for _, key := range slices.Sorted(maps.Keys(old.Labels)) {
		if _, described := future.Labels[key]; described {
			continue
		}
		value := old.Labels[key]
		switch {
		case namesNodeOrOS(key):
		case NamesPool(key):
			if d.InPlace {
				future.Labels[key] = value
			}
		case was.Build.Rename(value, build) == value:
			future.Labels[key] = value
			future.Copied = append(future.Copied, key)
		}
	}
	future.Dropped = sets.KeySet(old.Labels).Difference(sets.KeySet(future.Labels)).Delete(corev1.LabelHostname)
	for _, taint := range old.Spec.Taints {
		described := slices.ContainsFunc(d.Taints, func(given corev1.Taint) bool { return given.MatchTaint(&taint) })
		if described || IsTransient(&taint) {
			continue
		}
		next := corev1.Taint{Key: taint.Key, Value: was.Build.Rename(taint.Value, build), Effect: taint.Effect}
		future.Spec.Taints = append(future.Spec.Taints, next)
		if next.Value != taint.Value {
			future.Renamed = append(future.Renamed, RenamedTaint{Old: taint, New: next})
		}
	}
	return future
}
