package podspec

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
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

// Equals returns a nodeSelector's entry as a requirement.
func Equals(key, value string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
}

// Selection is a pod's nodeName, nodeSelector and required affinity, parsed once to be held against many nodes.
type Selection struct {
	nodeName string
	selector map[string]string
	keys     []string
	// terms leaves out those that are empty, which match nothing.
	terms       [][]requirement
	hasAffinity bool
}

type requirement struct {
	corev1.NodeSelectorRequirement
	isMetBy func(*corev1.Node) bool
}

// SelectionOf parses a pod's.
func SelectionOf(pod *corev1.Pod) Selection {
	selector := pod.Spec.NodeSelector
	s := Selection{nodeName: pod.Spec.NodeName, selector: selector, keys: slices.Sorted(maps.Keys(selector)), hasAffinity: RequiredSelector(pod) != nil}
	for _, term := range RequiredTerms(pod) {
		var parsed []requirement
		for i, r := range term.MatchExpressions {
			parsed = append(parsed, parse(r, corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]}))
		}
		for i, r := range term.MatchFields {
			parsed = append(parsed, parse(r, corev1.NodeSelectorTerm{MatchFields: term.MatchFields[i : i+1]}))
		}
		if len(parsed) > 0 {
			s.terms = append(s.terms, parsed)
		}
	}
	return s
}

// parse takes a requirement, and a term that holds only that.
func parse(r corev1.NodeSelectorRequirement, alone corev1.NodeSelectorTerm) requirement {
	const longList = 16
	selector, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{alone}})
	// One that cannot be parsed matches nothing, as in the scheduler.
	if err != nil {
		return requirement{r, func(*corev1.Node) bool { return false }}
	}
	if len(r.Values) < longList {
		return requirement{r, selector.Match}
	}
	// Only In and NotIn take a list. The scheduler's matcher would search it for each node, which is quadratic for hostnames.
	values := sets.New(r.Values...)
	return requirement{r, func(node *corev1.Node) bool {
		value, hasLabel := node.Labels[r.Key]
		isListed := hasLabel && values.Has(value)
		return isListed == (r.Operator == corev1.NodeSelectorOpIn)
	}}
}

func (s Selection) namesAnother(node *corev1.Node) bool {
	return s.nodeName != "" && s.nodeName != node.Name
}

func (s Selection) hasLabel(node *corev1.Node, key string) bool {
	value, ok := node.Labels[key]
	return ok && value == s.selector[key]
}

// Matches reports whether a node meets it all.
func (s Selection) Matches(node *corev1.Node) bool {
	if s.namesAnother(node) || slices.ContainsFunc(s.keys, func(key string) bool { return !s.hasLabel(node, key) }) {
		return false
	}
	isUnmet := func(r requirement) bool { return !r.isMetBy(node) }
	return !s.hasAffinity || slices.ContainsFunc(s.terms, func(term []requirement) bool { return !slices.ContainsFunc(term, isUnmet) })
}

// mostUnmet is more than a person would read, and bounds what is kept for each group of nodes.
const mostUnmet = 8

// Unmet returns the first few constraints that a node does not meet. Of the affinity it takes the term that comes closest.
func (s Selection) Unmet(node *corev1.Node) (unmet []Constraint) {
	if s.namesAnother(node) {
		unmet = append(unmet, Constraint{Origin: FromNodeName, NodeSelectorRequirement: Equals("", s.nodeName)})
	}
	for _, key := range s.keys {
		if len(unmet) < mostUnmet && !s.hasLabel(node, key) {
			unmet = append(unmet, Constraint{Origin: FromNodeSelector, NodeSelectorRequirement: Equals(key, s.selector[key])})
		}
	}
	if !s.hasAffinity {
		return unmet
	}
	closest := []Constraint{{Origin: FromAffinity}}
	for i, term := range s.terms {
		if missed := unmetOf(term, node); i == 0 || len(missed) < len(closest) {
			closest = missed
		}
	}
	return append(unmet, closest...)
}

func unmetOf(term []requirement, node *corev1.Node) (unmet []Constraint) {
	for _, r := range term {
		if len(unmet) < mostUnmet && !r.isMetBy(node) {
			unmet = append(unmet, Constraint{Origin: FromAffinity, NodeSelectorRequirement: r.NodeSelectorRequirement})
		}
	}
	return unmet
}
