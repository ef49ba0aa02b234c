package e2e

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

// effects returns what kubectl winfit plan foresees, by workload.
func (e *env) effects(args ...string) map[string]string {
	stdout, stderr, _ := e.plugin(append([]string{"plan", "-o", "json"}, args...)...)
	var report struct {
		Items []struct{ Name, Effect string }
	}
	e.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
	effects := map[string]string{}
	for _, item := range report.Items {
		effects[item.Name] = item.Effect
	}
	return effects
}

func TestAMigrationNeedsNoManifestChange(t *testing.T) {
	e := newEnv(t, withControllers(), "classes: {retireAfter: 1s}", linuxNode(), node2019(), node2022())
	e.create(deployment("shop", 3, "", image2022), deployment("api", 2, "", linuxImage), deployment("crm", 1, "", image2019))
	e.Eventually(e.states("shop")).Should(times(3, "Running win-2022 windows"))
	e.Eventually(e.states("api")).Should(times(2, "Running linux"))
	e.Eventually(e.states("crm")).Should(times(1, "Running win-2019 windows-2019"))
	before, api := e.pods("shop"), e.pods("api")
	e.Expect(e.effects("--remove-build=2019,2022", "--add-build=2025")).To(Equal(map[string]string{"shop": "Moves", "api": "Stays", "crm": "Stranded"}))

	e.join(node2025())
	e.Eventually(e.classOf(barePod("p", "", image2025))).Should(Equal("windows-2025"))
	e.Expect(e.pods("shop")).To(Equal(before), "a new build moves nothing")

	e.kubectl("drain", "win-2019", "win-2022")
	e.Eventually(e.states("shop")).Should(times(3, "Running win-2025 windows"))
	e.Eventually(e.states("crm")).Should(ConsistOf(HavePrefix("Pending")))
	e.Expect(e.pods("api")).To(Equal(api))
	e.must(e.fleet.Leave(t.Context(), "win-2022"))
	e.Eventually(e.classes).Should(ConsistOf("windows", "windows-2019", "windows-2025"))
}

func TestOldImagesMoveIntoGuestVMs(t *testing.T) {
	e := newEnv(t, withControllers(), guests, node2019(), node2025().WithHyperV(map[string]string{"vm-2019": "10.0.17763"}))
	e.create(deployment("crm", 2, "", image2019, single2019), deployment("tenant", 1, asksHyperV, image2025))
	e.Eventually(e.states("crm")).Should(times(2, "Running win-2019 windows-2019"))
	e.Eventually(e.states("tenant")).Should(times(1, "Running win-2025 windows-2025-hyperv"))
	e.Expect(e.effects("--remove-nodes=kubernetes.io/hostname=win-2019")).To(Equal(map[string]string{"crm": "MovesToHyperV", "tenant": "Stays"}))

	e.kubectl("cordon", "win-2019")
	e.Eventually(e.classOf(barePod("p", "", image2019))).Should(Equal("windows-2019-on-2025-hyperv"))
	e.kubectl("drain", "win-2019")
	e.Eventually(e.states("crm")).Should(times(2, "Running win-2025 windows-2019-on-2025-hyperv"))
}

func TestANodeUpgradedInPlace(t *testing.T) {
	e := newEnv(t, withControllers(), "", node2022())
	e.create(deployment("shop", 2, "", image2022))
	e.Eventually(e.states("shop")).Should(times(2, "Running win-2022 windows"))
	before := e.pods("shop")

	upgraded := node2025()
	upgraded.Name = "win-2022"
	e.join(upgraded)
	e.Eventually(e.classOf(barePod("p", "", image2025))).Should(Equal("windows-2025"))
	e.Consistently(e.states("shop")).Should(times(2, "Running win-2022 windows"), "kubelet has no pin to reject them for")
	e.Expect(e.pods("shop")).To(HaveEach(HaveField("UID", BeElementOf(before[0].UID, before[1].UID))))
}

func TestPodsOverflowToANewerBuild(t *testing.T) {
	e := newEnv(t, withControllers(), "", node2019(), node2022())
	e.create(deployment("shop", 2, "spec: {containers: [{resources: {requests: {cpu: 10}}}]}", image2022))
	e.Eventually(e.states("shop")).Should(ConsistOf("Running win-2022 windows", "Pending windows"))
	e.join(node2025())
	e.Eventually(e.states("shop")).Should(ConsistOf("Running win-2022 windows", "Running win-2025 windows"))
}

func TestOneDaemonSetRunsOnEveryBuild(t *testing.T) {
	e := newEnv(t, withControllers(), "", linuxNode(), node2019(), node2022(), node2025())
	e.create(daemonSet("agent", "", imageForAll))
	all := []string{"Running linux", "Running win-2019 windows", "Running win-2022 windows", "Running win-2025 windows"}
	e.Eventually(e.states("agent")).Should(ConsistOf(all))

	t.Log("So does its pod for a node that has only just joined.")
	joining := node2022()
	joining.Name = "late"
	e.join(joining)
	e.Eventually(e.states("agent")).Should(ConsistOf(append(all, "Running late windows")))
}

func TestScaleFromZero(t *testing.T) {
	e := newEnv(t, withControllers(), "", linuxNode(), node2022())
	e.create(deployment("crm", 1, "", image2019))
	e.Eventually(e.pods).WithArguments("crm").Should(ConsistOf(And(
		HaveField("Annotations", HaveKeyWithValue(v1alpha1.OutcomeAnnotation, "Waiting")),
		HaveField("Status.Conditions", ContainElement(HaveField("Reason", corev1.PodReasonUnschedulable))))))

	joining := node2019()
	joining.Taints = []corev1.Taint{{Key: "os", Value: "windows", Effect: corev1.TaintEffectNoSchedule}}
	template := joining.Object()
	delete(template.Labels, corev1.LabelWindowsBuild)
	e.Expect(fixture.Must(nodeaffinity.GetRequiredNodeAffinity(&e.pods("crm")[0]).Match(template))).To(BeTrue())

	e.join(joining)
	e.Eventually(e.states("crm")).Should(times(1, "Running win-2019 windows"))
}
