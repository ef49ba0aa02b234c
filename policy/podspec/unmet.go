package podspec

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Origin is where a pod gets a constraint from.
type Origin int

// The origins. Unmet gives only the first three, since a pod does not record the others.
const (
	FromNodeSelector Origin = iota
	FromAffinity
	FromNodeName
	FromClass
	FromNamespace
)

// Constraint is one thing that a pod asks of its node.
type Constraint struct {
	Origin Origin
	// Owner names the class or the namespace.
	Owner string
	// The requirement is empty for an affinity that has only empty terms.
	corev1.NodeSelectorRequirement
}

// Unmet returns the constraints of a pod that a node does not meet. Of the
// affinity it takes the term that comes closest.
func Unmet(pod *corev1.Pod, node *corev1.Node) (unmet []Constraint) {
	if name := pod.Spec.NodeName; name != "" && name != node.Name {
		unmet = append(unmet, Constraint{Origin: FromNodeName, NodeSelectorRequirement: Equals("", name)})
	}
	for key, want := range pod.Spec.NodeSelector {
		if got, ok := node.Labels[key]; !ok || got != want {
			unmet = append(unmet, Constraint{Origin: FromNodeSelector, NodeSelectorRequirement: Equals(key, want)})
		}
	}
	slices.SortFunc(unmet, func(a, b Constraint) int { return cmp.Compare(a.Key, b.Key) })
	if RequiredSelector(pod) == nil {
		return unmet
	}
	closest := []Constraint{{Origin: FromAffinity}}
	found := false
	for _, term := range RequiredTerms(pod) {
		if IsEmpty(term) {
			continue
		}
		if missed := unmetOf(term, node); !found || len(missed) < len(closest) {
			closest = missed
			found = true
		}
	}
	return append(unmet, closest...)
}

// Equals returns a nodeSelector's entry as a requirement.
func Equals(key, value string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
}

func unmetOf(term corev1.NodeSelectorTerm, node *corev1.Node) (unmet []Constraint) {
	check := func(r corev1.NodeSelectorRequirement, alone corev1.NodeSelectorTerm) {
		// One that cannot be parsed matches nothing, as in the scheduler.
		selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{alone}})
		if matches, _ := selector.Match(node); !matches {
			unmet = append(unmet, Constraint{Origin: FromAffinity, NodeSelectorRequirement: r})
		}
	}
	for i, r := range term.MatchExpressions {
		check(r, corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]})
	}
	for i, r := range term.MatchFields {
		check(r, corev1.NodeSelectorTerm{MatchFields: term.MatchFields[i : i+1]})
	}
	return unmet
}
