package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/test/support/install"
)

// drawPods stores pods at random, each bare or with a ReplicaSet of its own name. No controller or scheduler acts on them.
func (e *env) drawPods(random *rand.Rand, prefix string, count int) {
	oneOf := func(values ...string) string { return values[random.IntN(len(values))] }
	selector := func() string {
		return oneOf("", "", "spec: {nodeSelector: {pool: old}}", "spec: {nodeSelector: {pool: gone}}", "spec: {nodeSelector: {zone: gone}}",
			"spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}", "spec: {os: {name: windows}}")
	}
	for i := range count {
		name := fmt.Sprint(prefix, "-", i)
		image := oneOf(linuxImage, image2019, single2019, image2022, image2022, image2025, imageForAll, "apps/missing:1")
		written := selector()
		pod := barePod(name, written, image)
		pod.Spec.NodeName = oneOf("", "", "", "", "linux", "win-2019", "win-2022")
		if random.IntN(4) > 0 {
			set := &appsv1.ReplicaSet{ObjectMeta: named(name)}
			set.Spec.Selector, set.Spec.Template = templateOf(name, oneOf(written, written, selector()), image)
			e.create(set)
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
		}
		e.create(pod)
	}
}

func TestAuditExplainDoctorAndRepairFindTheSameStrandedPods(t *testing.T) {
	t.Parallel()
	for seed, closed := range []string{"win-2019", "win-2022"} {
		t.Run(closed, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			old := node2019()
			old.Labels = map[string]string{"pool": "old"}
			e := newEnv(t, apiOnly(), reportOnly+"\nbuilds: {allow: [2019, 2022]}", linuxNode(), old, node2022())
			e.fleet.Stop()
			e.drawPods(random, "seen", 60)
			e.must(e.manager.Stop())
			e.drawPods(random, "unseen", 60)
			e.kubectl("cordon", closed)
			e.join(node2025())
			e.storePolicy(reportOnly + "\ntakeOver: {selectors: [pool, node.kubernetes.io/windows-build]}")
			e.kubectl("delete", "events", "--all", "-n", namespace)
			e.startManager()
			e.must(install.AwaitPolicy(t.Context(), e.Cluster))

			audited := e.strandedByAudit()
			e.Expect(len(audited)).To(BeNumerically(">", 25))
			e.Expect(e.strandedByExplain()).To(ConsistOf(audited))
			e.doctorFinds(fmt.Sprintf("pods fail: %d pods, such as .*: stranded", len(audited)))
			e.Eventually(e.status).Should(HaveField("StrandedPods", BeEquivalentTo(len(audited))))
			e.Eventually(func() (reported []string) {
				for _, event := range e.events("Stranded")() {
					reported = append(reported, event.Regarding.Name)
				}
				return reported
			}).Should(ConsistOf(audited))
		})
	}
}

func (e *env) strandedByAudit() (names []string) {
	var report struct{ Items []struct{ Name, Risk string } }
	stdout, stderr, _ := e.plugin("audit", "-n", namespace, "-o", "json")
	e.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
	for _, item := range report.Items {
		if item.Risk == "Stranded" {
			names = append(names, item.Name)
		}
	}
	return names
}

// strandedByExplain goes by the words of the three kinds, since explain has other faults to tell of too.
func (e *env) strandedByExplain() (names []string) {
	var report struct {
		Items []struct {
			Name        string
			Warnings    []string
			Reasons     []struct{ Message string }
			PresentNode *struct{ CanRun bool }
		}
	}
	stdout, stderr, _ := e.plugin("explain", "pods", "-n", namespace, "-o", "json")
	e.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
	for _, item := range report.Items {
		words := fmt.Sprint(item.Reasons, item.Warnings)
		isMisplaced := item.PresentNode != nil && !item.PresentNode.CanRun
		if isMisplaced || strings.Contains(words, "no open node takes the pod as it is stored") || strings.Contains(words, "narrower than a new pod's") {
			names = append(names, item.Name)
		}
	}
	return names
}
