package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/registrytest"
)

// whileAdmitting runs a step while some pods are admitted over and over, and fails if one is rejected, or is left without a placement.
func (e *env) whileAdmitting(pods []*corev1.Pod, step func()) {
	ctx, stop := context.WithCancel(e.t.Context())
	var streams sync.WaitGroup
	defer streams.Wait()
	defer stop()
	for _, pod := range pods {
		streams.Go(func() {
			for ctx.Err() == nil {
				if admitted, err := e.admitted(pod); err != nil {
					e.t.Errorf("the pod %s was rejected: %v", pod.Name, err)
				} else if pod.Spec.RuntimeClassName == nil && admitted.Annotations[v1alpha1.OutcomeAnnotation] != string(v1alpha1.Placed) {
					e.t.Errorf("the pod %s was not placed: %v", pod.Name, admitted.Annotations)
				}
			}
		})
	}
	step()
}

func TestNoPodPaysForAnEditOfThePolicy(t *testing.T) {
	e := newEnv(t, apiOnly(), hyperV, node2019(), node2022().WithHyperV(nil))
	inVM := barePod("in-vm", asksHyperV, image2022)
	e.whileAdmitting([]*corev1.Pod{barePod("in-process", "", image2019), inVM}, func() {
		for _, edit := range [][2]string{
			{"prefix: win, retireAfter: 0s", ""},
			{"prefix: win", "handler: other"},
			{"prefix: win", "handler: other, overhead: {memory: 1Gi}"},
			{"processHandler: house", "sizes: [{name: small, cpu: 2, memory: 2Gi}]"},
		} {
			e.setPolicy(fmt.Sprintf(`{classes: {%s}, hyperV: {nodeSelector: {example.com/hyperv: "true"}, %s}}`, edit[0], edit[1]))
		}
	})
	e.Expect(e.classOf(inVM)()).To(Equal("windows-2022-hyperv-small"))
}

func TestNoPodIsRejectedByAViewThatAnOutageLeftStale(t *testing.T) {
	e := newEnv(t, apiOnly(), "", node2019(), node2022())
	pod, age := barePod("p", "", image2019), e.metric("winfit_view_age_seconds")
	e.Eventually(e.classOf(pod)).Should(Equal("windows-2019"))
	e.Eventually(age).Should(BeZero())
	// Without the permission, the view stays stale for as long as the test likes.
	e.faultsExpected = true
	role, _ := e.kubectl("get", "clusterrolebinding", "winfit", "-o", "yaml")
	e.kubectl("delete", "clusterrolebinding", "winfit")
	e.must(e.RestartAPIServer(t.Context(), func() { e.Eventually(age).Should(BeNumerically(">", 2)) }))
	e.kubectl("delete", "runtimeclass", "windows-2019", "windows")
	e.Eventually(func() (*corev1.Pod, error) { return e.admitted(pod) }).Should(HaveField("Spec.Affinity", Not(BeNil())))

	e.whileAdmitting([]*corev1.Pod{pod}, func() {
		e.join(node2025())
		e.kubectl("create", "-f", e.file(role))
		e.Eventually(age).Should(BeZero())
		e.Eventually(e.classes).Should(ContainElements("windows-2019", "windows-2025"))
	})
	e.Eventually(e.classOf(pod)).Should(Equal("windows-2019"))
}

func TestRepairHeedsTheRegistryTheNodeAndABudget(t *testing.T) {
	const repushed, held = "apps/repushed:1", "apps/held:1"
	e := newEnv(t, apiOnly(), "mode: Disabled", node2019(), node2022())
	e.fleet.Stop()
	e.must(e.registry.Push(repushed, registrytest.Single(registrytest.WS2019)))
	e.must(e.registry.Push(held, registrytest.Single(registrytest.WS2022)))
	e.must(e.registry.Push(held, registrytest.Single(registrytest.WS2019)))
	crashing := func(app, image, imageID string) {
		set := &appsv1.ReplicaSet{ObjectMeta: named(app)}
		set.Spec.Selector, set.Spec.Template = templateOf(app, "", image)
		e.create(set)
		pod := barePod(app, fmt.Sprintf("{metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s, uid: %s, controller: true}]}, spec: {nodeName: win-2022}}", app, set.UID), image)
		e.create(pod)
		e.must(e.Client.Status().Update(t.Context(), fixture.Overlay(pod,
			`status: {phase: Running, containerStatuses: [{name: a, imageID: "`+imageID+`", state: {waiting: {reason: CrashLoopBackOff}}}]}`)))
	}
	crashing("guarded", single2019, "")
	crashing("held", held, "apps/held@"+fixture.Must(registrytest.Single(registrytest.WS2022).Digest()).String())
	crashing("repushed", repushed, "")
	crashing("unguarded", single2019, "")
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named("keep-one"), Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1))}}
	budget.Spec.Selector, _ = templateOf("guarded", "")
	e.create(budget)

	e.must(e.manager.Stop())
	e.storePolicy(reportOnly)
	e.startManager()
	e.Eventually(e.status).Should(HaveField("StrandedPods", BeEquivalentTo(3)))
	e.must(e.registry.Push(repushed, registrytest.Single(registrytest.WS2022)))
	e.setPolicy(evicting)
	e.Eventually(e.status).Should(HaveField("StrandedPods", BeEquivalentTo(1)))
	e.Eventually(e.events("EvictionBlocked")).Should(ConsistOf(And(HaveField("Regarding.Name", "guarded"), HaveField("Note", ContainSubstring("keep-one")))))
	e.Expect(e.writes(evictions)()).To(HaveEach(Or(HaveSuffix(" guarded 429"), HaveSuffix(" unguarded 201"))))
	e.Expect(e.pods("unguarded")).To(BeEmpty())
}
