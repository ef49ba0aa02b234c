package podspec

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// DropSelectors takes some label keys out of the nodeSelector of a shallow copy of a pod, and returns what it took.
func DropSelectors(pod *corev1.Pod, drops func(corev1.NodeSelectorRequirement) bool) (dropped map[string]string) {
	kept := map[string]string{}
	dropped = map[string]string{}
	for key, value := range pod.Spec.NodeSelector {
		if drops(Equals(key, value)) {
			dropped[key] = value
		} else {
			kept[key] = value
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	pod.Spec.NodeSelector = kept
	return dropped
}

// DropRequirements does the same for its required node affinity, and returns the keys that it took.
func DropRequirements(pod *corev1.Pod, drops func(corev1.NodeSelectorRequirement) bool) (keys []string) {
	terms := slices.Clone(RequiredTerms(pod))
	matchesAll := false
	for i, term := range terms {
		terms[i].MatchExpressions = nil
		for _, r := range term.MatchExpressions {
			if drops(r) {
				keys = append(keys, r.Key)
			} else {
				terms[i].MatchExpressions = append(terms[i].MatchExpressions, r)
			}
		}
		if IsEmpty(terms[i]) && !IsEmpty(term) {
			matchesAll = true
		}
	}
	if len(keys) == 0 {
		return nil
	}
	// Terms are alternatives, so one that asks for nothing any more lets in every node. Left empty, it would match none.
	if matchesAll {
		terms = nil
	}
	pod.Spec.Affinity = WithTerms(pod.Spec.Affinity, terms)
	slices.Sort(keys)
	return slices.Compact(keys)
}

// DropClass takes its class out of a shallow copy of a pod, with all that the API server merges from it, but for some selectors.
func DropClass(pod *corev1.Pod, class *nodev1.RuntimeClass, spared sets.Set[string]) {
	pod.Spec.RuntimeClassName = nil
	pod.Spec.Overhead = nil
	if class.Scheduling == nil {
		return
	}
	pod.Spec.NodeSelector = maps.Clone(pod.Spec.NodeSelector)
	maps.DeleteFunc(pod.Spec.NodeSelector, func(key, _ string) bool {
		_, ofClass := class.Scheduling.NodeSelector[key]
		return ofClass && !spared.Has(key)
	})
	pod.Spec.Tolerations = slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), func(t corev1.Toleration) bool {
		return AnyCovers(class.Scheduling.Tolerations, t)
	})
}
