package injection_test

import (
	"encoding/json"
	"testing"

	jsonapply "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func restored(stored, updated *corev1.Pod) *corev1.Pod {
	operations := injection.Restore(stored, updated)
	if len(operations) == 0 {
		return updated
	}
	patch := Must(jsonapply.DecodePatch(Must(json.Marshal(operations))))
	var pod corev1.Pod
	return Must(&pod, json.Unmarshal(Must(patch.Apply(Must(json.Marshal(updated)))), &pod))
}

func TestAManifestThatIsAppliedAgainKeepsItsPlacement(t *testing.T) {
	const stale = "spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}"
	all := []*corev1.Node{Node("linux"), Node("2022", OffersHyperV, Taint("os", "windows")), Node("2025")}
	for name, c := range map[string]struct {
		policy  string
		written *corev1.Pod
	}{
		"a class":            {"", Pod("", "index:2022")},
		"a selector":         {"", Pod("spec: {nodeSelector: {kubernetes.io/arch: amd64}}", "index:linux")},
		"a toleration":       {"", Pod("spec: {tolerations: [{key: mine, operator: Exists}]}", "index:2022")},
		"an affinity":        {"", Pod("spec: {"+Required("{matchExpressions: [{key: mine, operator: DoesNotExist}]}")+"}", "index:2022_2025")},
		"a digest":           {GuestPolicy, Pod("", "index:2019")},
		"what is taken over": {"takeOver: {selectors: [node.kubernetes.io/windows-build]}", Pod(stale, "index:2022")},
	} {
		g, stored := NewWithT(t), Decide(Cluster(c.policy, all...), c.written, nil).Pod
		g.Expect(stored.Spec).NotTo(Equal(c.written.Spec), name)
		g.Expect(json.Marshal(restored(stored, c.written))).To(MatchJSON(Must(json.Marshal(stored))), name)
		g.Expect(injection.Restore(stored, stored)).To(BeEmpty(), name)
	}
}

func TestAChangeOfTheAuthorsIsLeftToTheAPIServer(t *testing.T) {
	g := NewWithT(t)
	stored := Decide(Cluster(GuestPolicy, Node("2022", OffersHyperV)), Pod("", "index:2019"), nil).Pod
	changed := restored(stored, Pod("spec: {runtimeClassName: mine, nodeSelector: {disk: ssd}}", "index:2022"))
	g.Expect(changed.Spec.RuntimeClassName).To(HaveValue(Equal("mine")))
	g.Expect(changed.Spec.NodeSelector).To(Equal(map[string]string{"disk": "ssd"}))
	g.Expect(changed.Spec.Containers[0].Image).To(Equal("index:2022"))

	delete(stored.Annotations, v1alpha1.InjectedAnnotation)
	g.Expect(injection.Restore(stored, Pod("", "index:2019"))).To(BeEmpty())
}

func TestAQueueMayNarrowAGatedPod(t *testing.T) {
	g := NewWithT(t)
	pool := func(name string) string {
		return Required("{matchExpressions: [{key: pool, operator: In, values: [" + name + "]}]}")
	}
	written := Pod("spec: {schedulingGates: [{name: queue}], nodeSelector: {pool: a}, "+pool("a")+"}", "index:2019")
	stored := Decide(Cluster("takeOver: {selectors: [pool]}", Node("2019")), written, nil).Pod
	g.Expect(stored.Spec.NodeSelector).NotTo(HaveKey("pool"))
	g.Expect(injection.Restore(stored, Overlay(stored.DeepCopy(), "spec: {nodeSelector: {pool: a}, "+pool("gpu")+"}"))).To(BeEmpty())

	applied := restored(stored, Pod("spec: {schedulingGates: [{name: queue}], nodeSelector: {disk: ssd}}", "index:2019"))
	g.Expect(applied.Spec.NodeSelector).To(And(HaveKey("disk"), HaveKey(corev1.LabelWindowsBuild)))
}
