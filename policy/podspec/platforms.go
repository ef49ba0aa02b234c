package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
)

// PlatformFilter reports whether a pod selects nodes of a platform, whatever their other labels.
type PlatformFilter func(platform.Platform) bool

// SelectedPlatforms returns what the pod says of a node's OS, architecture and
// build: what can be said of a node that does not exist yet.
func SelectedPlatforms(pod *corev1.Pod) PlatformFilter {
	if !HasConstraints(pod) {
		return func(platform.Platform) bool { return true }
	}
	return filterOn(pod, corev1.LabelOSStable, nodespec.LabelOSBeta, corev1.LabelArchStable, nodespec.LabelArchBeta, corev1.LabelWindowsBuild)
}

// filterOn heeds the pod's selector and affinity only as far as they concern some label keys.
func filterOn(pod *corev1.Pod, keys ...string) PlatformFilter {
	selector := map[string]string{}
	for _, key := range keys {
		if value, ok := pod.Spec.NodeSelector[key]; ok {
			selector[key] = value
		}
	}
	required := nodeaffinity.NewRequiredNodeAffinity(selector, affinityOn(pod, keys))
	return func(p platform.Platform) bool {
		matches, _ := required.Match(nodespec.Of(p))
		return matches
	}
}

// affinityOn returns nil if some term says nothing of the keys.
func affinityOn(pod *corev1.Pod, keys []string) *corev1.Affinity {
	if RequiredSelector(pod) == nil {
		return nil
	}
	terms := []corev1.NodeSelectorTerm{{}}
	for _, term := range RequiredTerms(pod) {
		kept := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool {
			return !slices.Contains(keys, r.Key)
		})
		if len(kept) == 0 && !IsEmpty(term) {
			return nil
		}
		terms = append(terms, corev1.NodeSelectorTerm{MatchExpressions: kept})
	}
	return WithTerms(nil, terms)
}

// HasConstraints reports whether the pod has a node selector or a required node affinity.
func HasConstraints(pod *corev1.Pod) bool {
	return len(pod.Spec.NodeSelector) > 0 || RequiredSelector(pod) != nil
}

// SelectableOS reports which operating systems the selector and affinity leave.
func SelectableOS(pod *corev1.Pod) (linux, windows bool) {
	if !HasConstraints(pod) {
		return true, true
	}
	// Linux nodes have no build label, so requiring one rules them out.
	linux = filterOn(pod, corev1.LabelOSStable, nodespec.LabelOSBeta, corev1.LabelWindowsBuild)(platform.Platform{OS: platform.Linux})
	windows = filterOn(pod, corev1.LabelOSStable, nodespec.LabelOSBeta)(platform.Platform{OS: platform.Windows})
	return linux, windows
}

// SelectsLinux reports whether the pod's nodeSelector says Linux.
func SelectsLinux(pod *corev1.Pod) bool {
	return pod.Spec.NodeSelector[corev1.LabelOSStable] == string(platform.Linux) ||
		pod.Spec.NodeSelector[nodespec.LabelOSBeta] == string(platform.Linux)
}

// SelectorKeys returns the label keys of the pod's node selector and required affinity.
func SelectorKeys(pod *corev1.Pod) sets.Set[string] {
	keys := sets.KeySet(pod.Spec.NodeSelector)
	for _, term := range RequiredTerms(pod) {
		for _, requirement := range term.MatchExpressions {
			keys.Insert(requirement.Key)
		}
	}
	return keys
}
