package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RequiredSelector returns the pod's required node affinity, or nil.
func RequiredSelector(pod *corev1.Pod) *corev1.NodeSelector {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// RequiredTerms returns its terms, of which a node must match one.
func RequiredTerms(pod *corev1.Pod) []corev1.NodeSelectorTerm {
	if required := RequiredSelector(pod); required != nil {
		return required.NodeSelectorTerms
	}
	return nil
}

// WithTerms returns the affinity with other required node terms, or with none.
func WithTerms(affinity *corev1.Affinity, terms []corev1.NodeSelectorTerm) *corev1.Affinity {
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

// IsEmpty reports whether a term has no requirement. Such a term matches no node.
func IsEmpty(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0
}

// TiedNode returns the one node that a pod can use, by its nodeName or by the
// affinity that a DaemonSet's pods get. It returns "" for any other pod.
func TiedNode(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName
	}
	terms := RequiredTerms(pod)
	if len(terms) == 0 {
		return ""
	}
	node := nodeNamedBy(terms[0])
	if slices.ContainsFunc(terms[1:], func(term corev1.NodeSelectorTerm) bool { return nodeNamedBy(term) != node }) {
		return ""
	}
	return node
}

func nodeNamedBy(term corev1.NodeSelectorTerm) string {
	for _, r := range term.MatchFields {
		isName := r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn
		if isName && len(r.Values) == 1 {
			return r.Values[0]
		}
	}
	return ""
}

// TieTo returns the pod with its required terms replaced by one node's name, as the DaemonSet controller does it.
func TieTo(template *corev1.Pod, node string) *corev1.Pod {
	pod := *template
	pod.Spec.Affinity = WithTerms(template.Spec.Affinity, []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
	}}})
	return &pod
}

// Missing returns the requirements that some term of a pod's required affinity lacks.
func Missing(pod *corev1.Pod, wanted []corev1.NodeSelectorRequirement) (missing []corev1.NodeSelectorRequirement) {
	terms := RequiredTerms(pod)
	for _, r := range wanted {
		lacks := func(term corev1.NodeSelectorTerm) bool {
			return !IsEmpty(term) && lastIndex(term.MatchExpressions, r) < 0
		}
		if len(terms) == 0 || slices.ContainsFunc(terms, lacks) {
			missing = append(missing, r)
		}
	}
	return missing
}

// Narrow adds requirements to each term of a shallow copy of a pod, since terms
// are alternatives. It returns those that some term lacked.
func Narrow(pod *corev1.Pod, wanted []corev1.NodeSelectorRequirement) (added []corev1.NodeSelectorRequirement) {
	added = Missing(pod, wanted)
	if len(added) == 0 {
		return nil
	}
	terms := slices.Clone(RequiredTerms(pod))
	for i, term := range terms {
		// An empty term matches no node. With a requirement it would match some.
		if !IsEmpty(term) {
			terms[i].MatchExpressions = slices.Concat(term.MatchExpressions, added)
		}
	}
	if len(terms) == 0 {
		terms = []corev1.NodeSelectorTerm{{MatchExpressions: added}}
	}
	pod.Spec.Affinity = WithTerms(pod.Spec.Affinity, terms)
	return added
}

// Widen takes out of each term of a shallow copy of a pod what Narrow added.
func Widen(pod *corev1.Pod, added corev1.NodeSelectorTerm) {
	if IsEmpty(added) || RequiredSelector(pod) == nil {
		return
	}
	var terms []corev1.NodeSelectorTerm
	for _, term := range RequiredTerms(pod) {
		wider := corev1.NodeSelectorTerm{
			MatchExpressions: without(term.MatchExpressions, added.MatchExpressions),
			MatchFields:      without(term.MatchFields, added.MatchFields),
		}
		if !IsEmpty(wider) || IsEmpty(term) {
			terms = append(terms, wider)
		}
	}
	pod.Spec.Affinity = WithTerms(pod.Spec.Affinity, terms)
}

func without(have, unwanted []corev1.NodeSelectorRequirement) []corev1.NodeSelectorRequirement {
	have = slices.Clone(have)
	for _, r := range unwanted {
		if i := lastIndex(have, r); i >= 0 {
			have = slices.Delete(have, i, i+1)
		}
	}
	return have
}

func lastIndex(requirements []corev1.NodeSelectorRequirement, r corev1.NodeSelectorRequirement) int {
	for i, other := range slices.Backward(requirements) {
		if SameRequirement(other, r) {
			return i
		}
	}
	return -1
}

// SameRequirement reports whether two requirements are spelt alike.
func SameRequirement(a, b corev1.NodeSelectorRequirement) bool {
	return a.Key == b.Key && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
}

// AddedRequirements returns the expressions that Narrow added to a pod.
func AddedRequirements(before, after *corev1.Pod) []corev1.NodeSelectorRequirement {
	was := RequiredTerms(before)
	for i, term := range RequiredTerms(after) {
		if i >= len(was) {
			return term.MatchExpressions
		}
		if own := len(was[i].MatchExpressions); len(term.MatchExpressions) > own {
			return term.MatchExpressions[own:]
		}
	}
	return nil
}
