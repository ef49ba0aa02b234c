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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	"pgregory.net/rapid"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/audit"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/doctor"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/explain"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/plan"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/report"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/draw"
	"github.com/winfit/winfit/test/support/fixture"
)

// drawSavedCluster returns a --cluster file with one workload. A Pod is stored, and may be bound to any node.
func drawSavedCluster(t *rapid.T, kinds ...string) *cluster.State {
	nodes := draw.Nodes(t)
	pod := draw.Pod(t, nodes)
	meta := metav1.ObjectMeta{Namespace: draw.OneOf(t, "namespace", "team", "team", "kube-system"), Name: "w"}
	objects := []runtime.Object{&corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: meta.Namespace, Labels: draw.NamespaceLabels(t)},
	}}
	for _, node := range nodes {
		node.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
		objects = append(objects, node)
	}
	if kind := draw.OneOf(t, "kind", kinds...); kind == "Pod" {
		pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: kind}
		pod.Namespace = meta.Namespace
		pod.Name = meta.Name
		pod.Status.Phase = corev1.PodPending
		if len(nodes) > 0 && rapid.Bool().Draw(t, "bound") {
			pod.Spec.NodeName = rapid.SampledFrom(nodes).Draw(t, "node").Name
		}
		objects = append(objects, pod)
	} else {
		objects = append(objects, &appsv1.Deployment{
			TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: kind},
			ObjectMeta: meta,
			Spec:       appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}},
		})
	}
	var text []byte
	for _, object := range objects {
		text = append(text, fixture.Must(json.Marshal(object))...)
	}
	return fixture.Must(cluster.FromFiles(t.Context(), fixture.Must(manifest.Parse("drawn", string(text))).Objects))
}

// drawn is a saved cluster with one workload, and a policy for it.
type drawn struct {
	state  *cluster.State
	found  *manifest.Found
	owners []*cluster.Owner
	spec   *v1alpha1.PolicySpec
}

func drawCase(t *rapid.T, kinds ...string) drawn {
	d := drawn{state: drawSavedCluster(t, kinds...), spec: fixture.Spec(draw.Policy(t))}
	d.found = fixture.Must(d.state.AllWorkloads(t.Context(), ""))
	d.owners = cluster.Owners(d.found.Workloads, labels.Everything())
	return d
}

func (d drawn) snapshot() *cluster.Snapshot {
	snapshot := d.state.WithPolicy(d.spec, true)
	snapshot.Answers = fixture.Answers(snapshot.Evaluator("").Lookups(d.found.Workloads[0].Pod))
	return snapshot
}

func (d drawn) plan(change cluster.Change) *plan.Report {
	before := d.snapshot()
	change.Policy = d.spec
	after := fixture.Must(change.Apply(before))
	after.Answers = before.Answers
	return plan.Compare(before, after, d.owners)
}

func TestExplainAuditAndPlanAgree(t *testing.T) {
	seen := map[verdict.Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		g, d := NewWithT(t), drawCase(t, "Deployment", "StatefulSet", "DaemonSet")
		explained := fixture.Must(explain.Explain(d.snapshot(), d.found))
		want := explained.Items[0].Judgement
		seen[want.Verdict]++
		// In Audit mode explain judges what the others would under Enforce, unless the pod is denied as it is.
		if d.spec.Mode == v1alpha1.ModeAudit && !explained.Items[0].Allowed {
			return
		}
		d.spec.Mode = v1alpha1.ModeEnforce

		audited := audit.Audit(d.snapshot(), d.owners, time.Time{})
		if listed := append(audited.Items, audited.Unchecked...); want.Verdict == verdict.Starts {
			g.Expect(listed).To(BeEmpty())
		} else {
			g.Expect(listed).To(ConsistOf(HaveField("Judgement", want)))
		}
		planned := d.plan(cluster.Change{})
		g.Expect(planned.Items).To(ConsistOf(HaveField("Judgement", want)))
		if want.Verdict.IsBad() {
			g.Expect(explained.Passes(true)).To(BeFalse())
		}
		if !audited.Passes() {
			g.Expect(planned.Passes()).To(BeFalse())
		}
		if want.Verdict != verdict.Unknown {
			g.Expect([]bool{audited.Passes(), planned.Passes()}).To(HaveEach(Equal(want.Verdict == verdict.Starts)))
		}
	})
	NewWithT(t).Expect(seen).To(And(HaveLen(4), HaveEach(BeNumerically(">", 10))))
}

func TestPlanAndReportNameTheSameRebuilds(t *testing.T) {
	withRebuilds := 0
	rapid.Check(t, func(t *rapid.T) {
		d := drawCase(t, "Deployment", "DaemonSet")
		d.spec.Mode = v1alpha1.ModeEnforce
		// A policy may allow no build that is left, and then plan has no nodes to ask about.
		d.spec.Builds = nil
		d.spec.Rules = nil
		today := d.snapshot()
		target := report.Target{Build: draw.OneOf(t, "to", platform.Server2019, platform.Server2022, platform.Server2025)}
		if !today.HasBuild(target.Build) {
			return
		}
		var change cluster.Change
		for _, build := range today.Cluster.Builds() {
			if build != target.Build && today.HasBuild(build) {
				change.RemoveBuilds = append(change.RemoveBuilds, build)
			}
		}
		planned := d.plan(change).Items[0]
		for _, reported := range fixture.Must(report.Build(today, d.owners, target, "")).Items {
			if reported.State == report.Unknown || !planned.Verdict.IsBad() {
				continue
			}
			NewWithT(t).Expect(planned.Rebuild).To(ConsistOf(reported.Rebuild), planned.Message)
			withRebuilds += min(len(planned.Rebuild), 1)
		}
	})
	NewWithT(t).Expect(withRebuilds).To(BeNumerically(">", 10))
}

func TestExplainAuditAndDoctorAgreeOnAStoredPod(t *testing.T) {
	seen := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		g, d := NewWithT(t), drawCase(t, "Pod")
		snapshot := d.snapshot()
		explained := fixture.Must(explain.Explain(snapshot, d.found)).Items[0]
		audited := audit.Audit(snapshot, d.owners, time.Now())
		checker := doctor.Checker{Snapshot: snapshot, API: fake.NewClientset(), Pods: d.owners[0].Pods, ProbeNamespace: "team", Now: time.Now()}

		isStranded := audited.Totals[audit.Stranded] == 1
		seen[isStranded]++
		failsOnPods := And(HaveField("Name", "pods"), HaveField("Status", doctor.Fail))
		if isStranded {
			g.Expect(explained).To(Or(HaveField("Verdict", verdict.WontStart), HaveField("Warnings", ContainElement(ContainSubstring("narrower")))))
			g.Expect(checker.Run(t.Context()).Checks).To(ContainElement(failsOnPods))
		} else {
			g.Expect(checker.Run(t.Context()).Checks).NotTo(ContainElement(failsOnPods))
		}
		if explained.Verdict.IsBad() {
			g.Expect(audited.Passes()).To(BeFalse())
		}
	})
	NewWithT(t).Expect(seen).To(And(HaveLen(2), HaveEach(BeNumerically(">", 10))))
}
