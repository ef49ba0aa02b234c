package policy

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// An autoscaler's template for an empty pool often lacks the build label, so an
// affinity on the build does not keep it from starting the wrong pool. One on a
// label of the pool's own does.

// poolLabels holds, for each key that a declared pool has, the Windows hosts that have each value.
type poolLabels map[string]map[string]sets.Set[platform.Platform]

func indexPoolLabels(config *Config, all []nodeSet) poolLabels {
	index := poolLabels{}
	for _, pool := range config.pools {
		for key := range pool.Labels {
			if !isDerivedLabel(key) {
				index[key] = map[string]sets.Set[platform.Platform]{}
			}
		}
	}
	for key, hostsOf := range index {
		for _, set := range all {
			for _, node := range set.nodes {
				if value, ok := node.Labels[key]; ok && set.host.OS == platform.Windows {
					hostsOf[value] = sets.Insert(orNew(hostsOf[value]), set.host.Platform)
				}
			}
		}
	}
	return index
}

func orNew(hosts sets.Set[platform.Platform]) sets.Set[platform.Platform] {
	if hosts == nil {
		return sets.New[platform.Platform]()
	}
	return hosts
}

// isDerivedLabel is for the labels that say nothing of a pool. Karpenter refuses a requirement on the hostname.
func isDerivedLabel(key string) bool {
	return isPlatformLabel(key) || slices.Contains([]string{podspec.LabelOSBeta, podspec.LabelArchBeta, corev1.LabelHostname}, key)
}

// setsApart returns a key of a pool for which some fitting host has another value, and none has the pool's.
func (index poolLabels) setsApart(pool *corev1.Node, pod *corev1.Pod, fits func(platform.Platform) bool) (key string, ok bool) {
	anyFits := func(hosts sets.Set[platform.Platform]) bool { return slices.ContainsFunc(hosts.UnsortedList(), fits) }
	for _, key := range slices.SortedFunc(maps.Keys(pool.Labels), poolNamesFirst) {
		if anyFits(index[key][pool.Labels[key]]) || asksFor(pod, key, pool.Labels[key]) {
			continue
		}
		for _, hosts := range index[key] {
			if anyFits(hosts) {
				return key, true
			}
		}
	}
	return "", false
}

// poolNamesFirst orders keys, since ruling out a zone or a capacity type also rules out pools that are yet to come.
func poolNamesFirst(a, b string) int {
	rank := func(key string) int {
		if name := strings.ToLower(path.Base(key)); strings.Contains(name, "pool") || strings.Contains(name, "group") {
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

// avoidUnfitPools rules out each declared pool that the pod selects and that cannot run it.
func (w windowsPod) avoidUnfitPools(p *placement) {
	fits := func(host platform.Platform) bool { return w.runsInProcess(host.Arch, host.Build) }
	avoided := map[string][]string{}
	for _, g := range w.candidates {
		if !g.Declared || g.OS != platform.Windows || fits(g.Platform) {
			continue
		}
		for pool := range g.Nodes() {
			if key, ok := w.cluster.poolLabels.setsApart(pool, w.pod, fits); ok {
				avoided[key] = append(avoided[key], pool.Labels[key])
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(avoided)) {
		slices.Sort(avoided[key])
		p.require(key, corev1.NodeSelectorOpNotIn, slices.Compact(avoided[key]))
	}
}

// couldAvoid reports whether avoidUnfitPools could have written a requirement.
func (c *Config) couldAvoid(r corev1.NodeSelectorRequirement) bool {
	ofNoPool := func(value string) bool {
		return !slices.ContainsFunc(c.pools, func(pool *corev1.Node) bool { have, ok := pool.Labels[r.Key]; return ok && have == value })
	}
	return r.Operator == corev1.NodeSelectorOpNotIn && !isDerivedLabel(r.Key) && !slices.ContainsFunc(r.Values, ofNoPool)
}
