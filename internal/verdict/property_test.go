package verdict_test

import (
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
	"github.com/winfit/winfit/test/support/draw"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestMain(m *testing.M) {
	draw.Seed(1500)
	os.Exit(m.Run())
}

func drawCase(t *rapid.T) (nodes, verdict.Evaluator, workload.Workload) {
	all := draw.Nodes(t)
	pod := Overlay(draw.Pod(t, all), draw.OneOf(t, "skip", "", "", "", `spec: {runtimeClassName: house}`, `metadata: {labels: {winfit.io/skip: "true"}}`))
	e := evaluatorOf(draw.Policy(t), all, pod)
	e.Namespace.Labels = draw.NamespaceLabels(t)
	return all, e, workload.New(draw.OneOf(t, "kind", workload.Deployment, workload.Deployment, workload.DaemonSet), "team", "w", pod)
}

func TestTheVerdictIsThatOfTheSchedulersFiltersAndContainerd(t *testing.T) {
	seen := map[verdict.Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		all, e, w := drawCase(t)
		r := e.Evaluate(w)
		said := message.All(r.Reasons)
		seen[r.Verdict]++
		g.Expect(said == "").To(Equal(r.Verdict == verdict.Starts))
		if w.Kind == workload.DaemonSet || r.Denial != nil || len(r.Where(func(g verdict.Group) bool { return g.Declared && g.MayUse() })) > 0 {
			return
		}
		var starts, fails, startsNow bool
		for _, node := range all {
			if len(Schedulable(r.Pod, nodes{node})) > 0 {
				ok := Starts(node, HandlerOf(e.Cluster, r.Pod), r.Pod)
				isOpen := !node.Spec.Unschedulable && node.Status.Conditions[0].Status == corev1.ConditionTrue
				starts, fails, startsNow = starts || ok, fails || !ok, startsNow || ok && isOpen
			}
		}
		switch r.Verdict {
		case verdict.Starts:
			g.Expect(starts && !fails).To(BeTrue())
		case verdict.MayNotStart:
			g.Expect(fails).To(BeTrue(), said)
		case verdict.WontStart:
			refused := slices.ContainsFunc(r.Reasons, func(why reason.Reason) bool { return why.Code() == reason.CodeDenied })
			g.Expect(startsNow && !refused).To(BeFalse(), said)
		}
	})
	NewWithT(t).Expect(seen).To(And(HaveLen(4), HaveEach(BeNumerically(">", 20))))
}

func TestPinningTwiceChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, e, w := drawCase(t)
		w.Pod = Patched(w.Pod, injection.Patch(w.Pod, e.Pin(w).Pod))
		e.Answers = Answers(e.Lookups(w.Pod))
		NewWithT(t).Expect(injection.Patch(w.Pod, e.Pin(w).Pod)).To(BeEmpty())
	})
}
