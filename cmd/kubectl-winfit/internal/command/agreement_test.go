package command_test

import (
	"encoding/json"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/audit"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/explain"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/plan"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/draw"
	"github.com/winfit/winfit/test/support/fixture"
)

// drawSavedCluster returns the objects of a --cluster file with one workload.
func drawSavedCluster(t *rapid.T) []*manifest.Object {
	nodes := draw.Nodes(t)
	pod, namespace := draw.Pod(t, nodes), draw.OneOf(t, "namespace", "team", "team", "kube-system")
	text := fixture.Must(json.Marshal(appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: draw.OneOf(t, "kind", "Deployment", "StatefulSet", "DaemonSet")},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "w"},
		Spec:       appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}},
	}))
	text = append(text, fixture.Must(json.Marshal(corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: draw.NamespaceLabels(t)},
	}))...)
	for _, node := range nodes {
		node.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
		text = append(text, fixture.Must(json.Marshal(node))...)
	}
	return fixture.Must(manifest.Parse("drawn", string(text))).Objects
}

func TestExplainAuditAndPlanAgree(t *testing.T) {
	ctx, seen := t.Context(), map[verdict.Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		g, objects, spec := NewWithT(t), drawSavedCluster(t), fixture.Spec(draw.Policy(t))
		state := fixture.Must(cluster.FromFiles(ctx, objects))
		found := fixture.Must(state.AllWorkloads(ctx, ""))
		owners := cluster.Owners(found.Workloads, labels.Everything())
		snapshotOf := func(spec *v1alpha1.PolicySpec) *cluster.Snapshot {
			snapshot := state.WithPolicy(spec, true)
			snapshot.Answers = fixture.Answers(snapshot.Evaluator("").Lookups(found.Workloads[0].Pod))
			return snapshot
		}
		explained := fixture.Must(explain.Explain(snapshotOf(spec), found))
		want := explained.Items[0].Judgement
		seen[want.Verdict]++
		// In Audit mode explain judges what the others would under Enforce, unless the pod is denied as it is.
		if spec.Mode == v1alpha1.ModeAudit && !explained.Items[0].Allowed {
			return
		}
		spec.Mode = v1alpha1.ModeEnforce
		before := snapshotOf(spec)

		audited := audit.Audit(before, owners, time.Time{})
		if listed := append(audited.Items, audited.Unchecked...); want.Verdict == verdict.Starts {
			g.Expect(listed).To(BeEmpty())
		} else {
			g.Expect(listed).To(ConsistOf(HaveField("Judgement", want)))
		}
		after := fixture.Must((&plan.Change{Policy: spec}).Apply(before))
		after.Answers = before.Answers
		planned := plan.Compare(before, after, owners)
		g.Expect(planned.Items).To(ConsistOf(HaveField("Judgement", want)))
		if want.Verdict.IsBad() {
			g.Expect([]bool{explained.Passes(true), audited.Passes(), planned.Passes()}).To(HaveEach(BeFalse()))
		} else if want.Verdict == verdict.Starts {
			g.Expect([]bool{audited.Passes(), planned.Passes()}).To(HaveEach(BeTrue()))
		}
	})
	NewWithT(t).Expect(seen).To(And(HaveLen(4), HaveEach(BeNumerically(">", 10))))
}
