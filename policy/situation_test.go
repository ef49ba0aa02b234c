package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

type (
	nodes = []*corev1.Node
	words = []string
)

// situation is a pod in a cluster, and what should become of it.
type situation struct {
	policy    string
	namespace map[string]string
	// whitelist is the namespace's tolerationsWhitelist.
	whitelist string
	nodes     nodes
	pod       *corev1.Pod

	outcome v1alpha1.Outcome
	class   string
	// on lists the nodes that the admitted pod may use, unless its spec is unchanged.
	on        words
	unchanged bool
	refused   bool
	// says are parts of the message, and warns a part of a further warning.
	says  words
	warns string
	also  func(*WithT, *corev1.Pod)
}

func mixed() nodes { return NodesOf("linux", "2019", "2022", "2025") }

func check(t *testing.T, situations map[string]situation) {
	t.Helper()
	for name, s := range situations {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			sent := s.pod.DeepCopy()
			namespace := &corev1.Namespace{}
			namespace.Labels, namespace.Annotations = s.namespace, map[string]string{"scheduler.alpha.kubernetes.io/tolerationsWhitelist": s.whitelist}
			examined := Cluster(s.policy, s.nodes...).Examine(s.pod, namespace)
			d := examined.Decide(Answers(examined.Wanted()))

			g.Expect(s.pod).To(Equal(sent), "the argument was modified")
			g.Expect(d.Outcome).To(Equal(s.outcome), d.Message())
			g.Expect(d.Refused).To(Equal(s.refused), d.Message())
			if s.unchanged || s.refused {
				g.Expect(d.Pod.Spec).To(Equal(sent.Spec))
			} else {
				g.Expect(className(d.Pod)).To(Equal(s.class))
				g.Expect(Schedulable(d.Pod, s.nodes)).To(ConsistOf(s.on))
			}
			for _, part := range s.says {
				g.Expect(d.Message()).To(ContainSubstring(part))
			}
			warnings := []any{}
			if s.outcome.NeedsAttention() && !s.refused {
				warnings = append(warnings, d.Message())
			}
			if s.warns != "" {
				warnings = append(warnings, ContainSubstring(s.warns))
			}
			g.Expect(message.Each(d.Warnings)).To(ConsistOf(warnings...))
			if s.also != nil {
				s.also(g, d.Pod)
			}
		})
	}
}

func className(pod *corev1.Pod) string {
	if pod.Spec.RuntimeClassName == nil {
		return ""
	}
	return *pod.Spec.RuntimeClassName
}

// later checks which of some nodes could take the pod if they joined.
func later(joining nodes, takers ...string) func(*WithT, *corev1.Pod) {
	return func(g *WithT, pod *corev1.Pod) { g.Expect(Schedulable(pod, joining)).To(ConsistOf(takers)) }
}

func daemonPod(node string, images ...string) *corev1.Pod {
	return Pod(`{metadata: {ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]}, spec: {`+
		Required(`{matchFields: [{key: metadata.name, operator: In, values: ["`+node+`"]}]}`)+`}}`, images...)
}
