package cluster

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/nodespec"
)

// IsAdded reports whether a node is one that a Change has added.
func (s *Snapshot) IsAdded(node *corev1.Node) bool {
	_, isAdded := s.added[node.Name]
	return isAdded
}

// Assumptions says what a workload's result takes for granted of the nodes that a Change has added.
func (s *Snapshot) Assumptions(owner *Owner, result *verdict.Result) []string {
	onAdded := result.Where(func(g verdict.Group) bool { return s.IsAdded(g.Sample) })
	sentences := sets.New[string]()
	for _, g := range verdict.Closest(onAdded, verdict.Group.Blockers) {
		future := s.added[g.Sample.Name]
		for _, taint := range future.Renamed {
			if g.IsKeptOffBy(taint.New) {
				sentences.Insert(s.describeRenamed(taint))
			}
		}
		if !g.Fits() {
			continue
		}
		for _, key := range future.Copied {
			if s.Evaluator(owner.Namespace).NeedsLabel(owner.Next, result, future.Node, key) {
				sentences.Insert(fmt.Sprintf("this assumes that the new nodes keep the label %s=%s", key, future.Labels[key]))
			}
		}
	}
	return sets.List(sentences)
}

func (s *Snapshot) describeRenamed(taint nodespec.RenamedTaint) string {
	words := fmt.Sprintf("the taint %s names the old release, and is taken to become %s", taint.Old.ToString(), taint.New.ToString())
	if s.Cluster.Config().IsOSTaint(taint.New) {
		return words
	}
	return words + "; the policy's classes.tolerations can tolerate it"
}
