package cluster

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
)

// IsAdded reports whether a node is one that a Change has added.
func (s *Snapshot) IsAdded(node *corev1.Node) bool {
	_, isAdded := s.added[node.Name]
	return isAdded
}

// Assumptions says what a workload's result takes for granted of the nodes that a Change has added.
func (s *Snapshot) Assumptions(owner *Owner, result *verdict.Result) []string {
	onAdded := result.Where(func(g verdict.Group) bool { return s.IsAdded(g.Sample) })
	// It does not matter what keeps a workload off them if it has other nodes, unless it is meant for every node.
	needsThem := result.Verdict.IsBad() || owner.Next.Kind.OnEachNode()
	sentences := sets.New[string]()
	for _, g := range verdict.Closest(onAdded, verdict.Group.Blockers) {
		if g.Fits() {
			sentences.Insert(s.whyItFits(owner, result, s.added[g.Sample.Name])...)
		} else if needsThem {
			sentences.Insert(s.whyItDoesNot(owner, g)...)
		}
	}
	return sets.List(sentences)
}

// WhyAddedNodesLack says why the nodes that a Change has added would not get a DaemonSet that Windows nodes have. It is "" if they would.
func (s *Snapshot) WhyAddedNodesLack(owner *Owner, result *verdict.Result) string {
	onAdded := result.Where(func(g verdict.Group) bool { return s.IsAdded(g.Sample) })
	if !owner.Next.Kind.OnEachNode() || len(onAdded) == 0 {
		return ""
	}
	isOnWindows := slices.ContainsFunc(result.Groups, func(g verdict.Group) bool { return g.Fits() && g.OS == platform.Windows })
	if slices.ContainsFunc(onAdded, verdict.Group.MayUse) || !isOnWindows {
		return ""
	}
	return "the new nodes would not get it: " + message.Of(verdict.Closest(onAdded, verdict.Group.Blockers)[0].Reason())
}

func (s *Snapshot) whyItFits(owner *Owner, result *verdict.Result, future nodespec.Future) (sentences []string) {
	for _, key := range future.Copied {
		if s.Evaluator(owner.Namespace).NeedsLabel(owner.Next, result, future.Node, key) {
			sentences = append(sentences, fmt.Sprintf("this assumes that the new nodes keep the label %s=%s", key, future.Labels[key]))
		}
	}
	// takeOver may have taken some of the template's.
	selectedOn := podspec.SelectorKeys(owner.Next.Pod).Intersection(podspec.SelectorKeys(result.Pod))
	for key := range selectedOn.Intersection(future.Dropped) {
		sentences = append(sentences, "this assumes that the new nodes lack the label "+key)
	}
	return sentences
}

func (s *Snapshot) whyItDoesNot(owner *Owner, g verdict.Group) (sentences []string) {
	future := s.added[g.Sample.Name]
	for _, taint := range future.Renamed {
		if g.IsKeptOffBy(taint.New) {
			sentences = append(sentences, s.describeRenamed(owner, taint))
		}
	}
	for _, why := range g.Blockers() {
		unmet, _ := why.(reason.NotSelected)
		if key := unmet.Constraint.Key; future.Dropped.Has(key) {
			sentences = append(sentences, fmt.Sprintf("the new nodes are taken to lack the label %s; if they will have it, say so with --label", key))
		}
	}
	return sentences
}

func (s *Snapshot) describeRenamed(owner *Owner, taint nodespec.RenamedTaint) string {
	words := fmt.Sprintf("the taint %s names the old release, and is taken to become %s", taint.Old.ToString(), taint.New.ToString())
	// A DaemonSet's controller sees only its template.
	if s.Cluster.Config().IsOSTaint(taint.New) || owner.Next.Kind.OnEachNode() {
		return words
	}
	return words + "; the policy's classes.tolerations can tolerate it"
}
