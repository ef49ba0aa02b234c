package fleet

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// An autoscaler's template for an empty pool often lacks the build label, so an
// affinity on the build does not keep it from starting the wrong pool. One on a
// label of the pool's own does.

// poolLabels holds, for each key that a declared pool has, the Windows hosts that have each value.
type poolLabels map[string]map[string][]platform.Platform

func indexPoolLabels(pools []*corev1.Node, all []nodeSet) poolLabels {
	index := poolLabels{}
	for _, pool := range pools {
		for key := range pool.Labels {
			// Karpenter refuses a requirement on the hostname.
			if !nodespec.IsPlatformLabel(key) && key != corev1.LabelHostname {
				index[key] = map[string][]platform.Platform{}
			}
		}
	}
	for _, set := range all {
		if set.host.OS != platform.Windows {
			continue
		}
		for _, node := range set.nodes {
			index.add(node, set.host.Platform)
		}
	}
	return index
}

func (index poolLabels) add(node *corev1.Node, host platform.Platform) {
	for key, hostsOf := range index {
		if value, ok := node.Labels[key]; ok && !slices.Contains(hostsOf[value], host) {
			hostsOf[value] = append(hostsOf[value], host)
		}
	}
}

// LabelThatSetsApart returns a key of a pool for which some fitting host has another value, and none has the pool's.
func (x *Index) LabelThatSetsApart(pool *corev1.Node, pod *corev1.Pod, fits func(platform.Platform) bool) (key string, ok bool) {
	for _, key := range slices.SortedFunc(maps.Keys(pool.Labels), poolNamesFirst) {
		value := pool.Labels[key]
		if slices.ContainsFunc(x.poolLabels[key][value], fits) || asksFor(pod, key, value) {
			continue
		}
		for _, hosts := range x.poolLabels[key] {
			if slices.ContainsFunc(hosts, fits) {
				return key, true
			}
		}
	}
	return "", false
}

// poolNamesFirst orders keys, since ruling out a zone or a capacity type also rules out pools that are yet to come.
func poolNamesFirst(a, b string) int {
	rank := func(key string) int {
		if nodespec.NamesPool(key) {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// asksFor reports whether a pod requires just that value, so that ruling it out would leave it no node for good.
func asksFor(pod *corev1.Pod, key, value string) bool {
	if own, ok := pod.Spec.NodeSelector[key]; ok {
		return own == value
	}
	return slices.ContainsFunc(podspec.RequiredTerms(pod), func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return podspec.SameRequirement(r, podspec.Equals(key, value))
		})
	})
}

// RulesOutOnlyPools reports whether a requirement could have been written to keep a pod off declared pools.
func (x *Index) RulesOutOnlyPools(r corev1.NodeSelectorRequirement) bool {
	if r.Operator != corev1.NodeSelectorOpNotIn || x.poolLabels[r.Key] == nil {
		return false
	}
	values := sets.New[string]()
	for _, pool := range x.config.Pools() {
		if value, ok := pool.Labels[r.Key]; ok {
			values.Insert(value)
		}
	}
	return values.HasAll(r.Values...)
}
