package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/winfit/winfit/policy/platform"
)

func requiredSelector(pod *corev1.Pod) *corev1.NodeSelector {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func requiredTerms(pod *corev1.Pod) []corev1.NodeSelectorTerm {
	if required := requiredSelector(pod); required != nil {
		return required.NodeSelectorTerms
	}
	return nil
}

// withTerms returns the affinity with other required node terms, or with none.
func withTerms(affinity *corev1.Affinity, terms []corev1.NodeSelectorTerm) *corev1.Affinity {
	var changed corev1.Affinity
	var nodes corev1.NodeAffinity
	if affinity != nil {
		changed = *affinity
	}
	if changed.NodeAffinity != nil {
		nodes.PreferredDuringSchedulingIgnoredDuringExecution = changed.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	}
	if len(terms) > 0 {
		nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
	}
	changed.NodeAffinity = &nodes
	if len(terms) == 0 && len(nodes.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		changed.NodeAffinity = nil
	}
	if changed == (corev1.Affinity{}) {
		return nil
	}
	return &changed
}

// isEmpty reports whether a term has no requirement. Such a term matches no node.
func isEmpty(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0
}

// TiedNode returns the one node that a pod can use, by its nodeName or by the
// affinity that a DaemonSet's pods get. It returns "" for any other pod.
func TiedNode(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName
	}
	node := ""
	for _, term := range requiredTerms(pod) {
		i := slices.IndexFunc(term.MatchFields, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1
		})
		if i < 0 || node != "" && node != term.MatchFields[i].Values[0] {
			return ""
		}
		node = term.MatchFields[i].Values[0]
	}
	return node
}

// constraintsOn returns the pod's selector and affinity as far as they concern
// some label keys: what can be said of a node that does not exist yet.
func constraintsOn(pod *corev1.Pod, keys ...string) nodeaffinity.RequiredNodeAffinity {
	selector := map[string]string{}
	for _, key := range keys {
		if value, ok := pod.Spec.NodeSelector[key]; ok {
			selector[key] = value
		}
	}
	if requiredSelector(pod) == nil {
		return nodeaffinity.NewRequiredNodeAffinity(selector, nil)
	}
	terms := []corev1.NodeSelectorTerm{{}}
	for _, term := range requiredTerms(pod) {
		kept := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool {
			return !slices.Contains(keys, r.Key)
		})
		if len(kept) == 0 && !isEmpty(term) {
			return nodeaffinity.NewRequiredNodeAffinity(selector, nil)
		}
		terms = append(terms, corev1.NodeSelectorTerm{MatchExpressions: kept})
	}
	return nodeaffinity.NewRequiredNodeAffinity(selector, withTerms(nil, terms))
}

func admits(constraints nodeaffinity.RequiredNodeAffinity, p platform.Platform) bool {
	matches, _ := constraints.Match(nodeOf(p))
	return matches
}

// platformConstraints returns what the pod says of a node's OS, architecture and build.
func platformConstraints(pod *corev1.Pod) nodeaffinity.RequiredNodeAffinity {
	return constraintsOn(pod, corev1.LabelOSStable, labelOSBeta, corev1.LabelArchStable, labelArchBeta, corev1.LabelWindowsBuild)
}

// selectableOS reports which operating systems the selector and affinity leave.
func selectableOS(pod *corev1.Pod) (linux, windows bool) {
	if len(pod.Spec.NodeSelector) == 0 && requiredSelector(pod) == nil {
		return true, true
	}
	// Linux nodes have no build label, so requiring one rules them out.
	linux = admits(constraintsOn(pod, corev1.LabelOSStable, labelOSBeta, corev1.LabelWindowsBuild), platform.Platform{OS: platform.Linux})
	windows = admits(constraintsOn(pod, corev1.LabelOSStable, labelOSBeta), platform.Platform{OS: platform.Windows})
	return linux, windows
}

func selectsLinux(pod *corev1.Pod) bool {
	return pod.Spec.NodeSelector[corev1.LabelOSStable] == string(platform.Linux) ||
		pod.Spec.NodeSelector[labelOSBeta] == string(platform.Linux)
}
