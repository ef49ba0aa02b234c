package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/winfit/winfit/policy/platform"
)

// Kubelet still writes these beside their stable forms, and old manifests select on them.
const (
	LabelOSBeta   = "beta.kubernetes.io/os"
	LabelArchBeta = "beta.kubernetes.io/arch"
)

// NodeOf returns a node with just the labels that kubelet derives from a platform.
func NodeOf(p platform.Platform) *corev1.Node {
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

// PlatformFilter reports whether a pod selects nodes of a platform, whatever their other labels.
type PlatformFilter func(platform.Platform) bool

// SelectedPlatforms returns what the pod says of a node's OS, architecture and
// build: what can be said of a node that does not exist yet.
func SelectedPlatforms(pod *corev1.Pod) PlatformFilter {
	if !HasConstraints(pod) {
		return func(platform.Platform) bool { return true }
	}
	return filterOn(pod, corev1.LabelOSStable, LabelOSBeta, corev1.LabelArchStable, LabelArchBeta, corev1.LabelWindowsBuild)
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
		matches, _ := required.Match(NodeOf(p))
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
	linux = filterOn(pod, corev1.LabelOSStable, LabelOSBeta, corev1.LabelWindowsBuild)(platform.Platform{OS: platform.Linux})
	windows = filterOn(pod, corev1.LabelOSStable, LabelOSBeta)(platform.Platform{OS: platform.Windows})
	return linux, windows
}

// SelectsLinux reports whether the pod's nodeSelector says Linux.
func SelectsLinux(pod *corev1.Pod) bool {
	return pod.Spec.NodeSelector[corev1.LabelOSStable] == string(platform.Linux) ||
		pod.Spec.NodeSelector[LabelOSBeta] == string(platform.Linux)
}
