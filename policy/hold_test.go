package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

// withReplacedAffinity returns a pod as a later webhook leaves it.
func withReplacedAffinity(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.Affinity = nil
	return Overlay(pod, "spec: {"+Required(`{matchExpressions: [{key: spot, operator: DoesNotExist}]}`)+"}")
}

func TestAPodWhoseAffinityIsReplacedIsHeldByItsSelector(t *testing.T) {
	joining := NodesOf("2019-new", "2022-new", "2025-new", "linux-new", "linux.arm64-new")
	for name, c := range map[string]struct {
		policy, image string
		nodes         nodes
		// takers are the nodes among joining that could take the pod.
		takers words
	}{
		"the most open nodes":            {"", "index:2022", nodes{Node("2019"), Node("2022-a"), Node("2022-b"), Node("2025-a"), Node("2025-b", Cordoned), Node("2025-c", Cordoned)}, words{"2022-new"}},
		"that it may use":                {"", "index:2022", nodes{Node("2022"), Node("2025-a", Taint("team", "a")), Node("2025-b", Taint("team", "a"))}, words{"2022-new"}},
		"the newest of equals":           {"", "index:2022", mixed(), words{"2025-new"}},
		"the preferred build":            {"builds: {prefer: 2022}", "index:2022", NodesOf("2022", "2025-a", "2025-b"), words{"2022-new"}},
		"unless it has no node":          {"builds: {prefer: 2025}", "index:2022", NodesOf("2022"), words{"2022-new"}},
		"nodes that are only closed":     {"", "index:2022", nodes{Node("2022", NotReady)}, words{"2022-new"}},
		"a declared pool":                {"pools: [{build: 2022}]", "index:2022", nodes{Node("2025", Cordoned)}, words{"2022-new"}},
		"no node: the newest that fits":  {"", "index:2022", NodesOf("2019"), words{"2025-new"}},
		"or the newest that is allowed":  {"builds: {allow: [2019, 2022]}", "index:2022", NodesOf("2019", "2025"), words{"2022-new"}},
		"or the preferred":               {"builds: {prefer: 2022}", "index:2022", NodesOf("2019"), words{"2022-new"}},
		"or none, if none is allowed":    {"builds: {allow: [2019]}", "index:2022", mixed(), nil},
		"a Linux pod, to its processors": {"", "index:linux.arm64", NodesOf("linux", "linux.arm64"), words{"linux.arm64-new"}},
		"even if no node has them":       {"", "index:linux.arm64", NodesOf("linux"), words{"linux.arm64-new"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, cluster := NewWithT(t), Cluster(c.policy, c.nodes...)
			first := Decide(cluster, Pod("", c.image), nil)
			second := Decide(cluster, withReplacedAffinity(first.Pod), nil)
			stored := withReplacedAffinity(second.Pod)
			g.Expect(second.Outcome).To(Equal(first.Outcome))
			g.Expect(second.Message()).To(ContainSubstring("another webhook replaced"))
			g.Expect(Schedulable(stored, joining)).To(ConsistOf(c.takers))
			g.Expect(stored.Annotations[InjectedAnnotation]).To(ContainSubstring(`"held":true`))
			g.Expect(cluster.Undo(stored).Spec.NodeSelector).To(BeEmpty())
			g.Expect(Decide(cluster, second.Pod, nil).Pod.Spec.NodeSelector).To(Equal(second.Pod.Spec.NodeSelector), "a further call changes nothing")
		})
	}
}

func TestOnlyALostAffinityHoldsAPod(t *testing.T) {
	first := Decide(Cluster("", mixed()...), Pod("", "index:2022"), nil).Pod
	withTerm, narrowed := first.DeepCopy(), first.DeepCopy()
	required := podspec.RequiredSelector(withTerm)
	required.NodeSelectorTerms = append(required.NodeSelectorTerms, podspec.RequiredTerms(withReplacedAffinity(first))...)
	podspec.Narrow(narrowed, []corev1.NodeSelectorRequirement{{Key: "spot", Operator: corev1.NodeSelectorOpDoesNotExist}})
	check(t, map[string]situation{
		"a term without it": {nodes: mixed(), pod: withTerm, outcome: Placed, class: "windows", on: words{"2025"}},
		"more requirements": {nodes: mixed(), pod: narrowed, outcome: Placed, class: "windows", on: words{"2022", "2025"}},
	})
}
