package verdict_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
	"github.com/winfit/winfit/test/support/fixture"
)

func TestAPodThatIsTooComplexIsLeftAloneAndNeverPasses(t *testing.T) {
	var nodes []*corev1.Node
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprint("2022-", i))
		nodes = append(nodes, fixture.Node(names[i]))
	}
	evaluator := verdict.Evaluator{Cluster: fixture.Cluster("", nodes...), Namespace: &corev1.Namespace{}, Answers: fixture.Answers([]string{"index:2022"})}
	podWith := func(keys, containers int, hostnames []string) *corev1.Pod {
		pod := fixture.Pod("spec: {nodeSelector: {}}", slices.Repeat([]string{"index:2022"}, containers)...)
		for i := range keys {
			pod.Spec.NodeSelector[fmt.Sprint("key-", i)] = "v"
		}
		if hostnames != nil {
			podspec.Narrow(pod, []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: hostnames}})
		}
		return pod
	}
	for name, c := range map[string]struct {
		pod          *corev1.Pod
		isTooComplex bool
	}{
		"many selector keys":           {podWith(podspec.MostRequirements+1, 1, nil), true},
		"many values":                  {podWith(0, 1, slices.Repeat(names, 21)), true},
		"many containers on each node": {podWith(0, 60, names), true},
		"many containers":              {podWith(0, 60, nil), false},
		"many hostnames":               {podWith(0, 1, names[:500]), false},
	} {
		g := NewWithT(t)
		result := evaluator.Evaluate(workload.New(workload.Deployment, "team", "w", c.pod))
		g.Expect(result.Passes()).To(Equal(!c.isTooComplex), name)
		if c.isTooComplex {
			g.Expect(result.Decision.Outcome).To(Equal(v1alpha1.Skipped), name)
			g.Expect(result.Decision.Warnings).To(ConsistOf(reason.TooComplex{}), name)
		}
	}
	listed := evaluator.Evaluate(workload.New(workload.Deployment, "team", "w", podWith(0, 1, names[:500])))
	NewWithT(t).Expect(verdict.NodeNames(listed.Where(verdict.Group.MayUse))).To(HaveLen(500))
}
