package live

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (s *Store) measure(snapshot *Snapshot) {
	nodes := map[platform.Platform]int{}
	classes := map[v1alpha1.Isolation]int{}
	problems := 0
	if snapshot.Cluster != nil {
		for _, group := range snapshot.Cluster.Groups(&corev1.Pod{}) {
			nodes[group.Platform] += len(group.Names())
		}
	}
	for _, class := range snapshot.Classes {
		if classstate.IsManaged(class) {
			classes[compiled.IsolationOf(class.Name)]++
		}
	}
	if snapshot.Policy != nil {
		for _, condition := range snapshot.Policy.Status.Conditions {
			if (condition.Type == v1alpha1.ConditionReady) != (condition.Status == "True") {
				problems++
			}
		}
	}
	s.metrics.Inventory(nodes, classes)
	s.metrics.PolicyProblems.Set(float64(problems))
}
