//go:build autoscaler

package e2e

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/simnode"
)

const (
	ws2019 = simnode.WS2019
	ws2022 = simnode.WS2022
	ws2025 = simnode.WS2025
)

func TestKarpenterStartsTheRightBuildsFromZero(t *testing.T) {
	k := newEnv(t, withControllers(), "").startKarpenter()
	k.pool("old", ws2019, "")
	k.pool("present", ws2022, "")
	k.pool("new", ws2025, "")
	var want []any
	// Each pod fills a machine, and the 2019 ones are the cheapest.
	for _, app := range []struct{ name, image, build string }{{"shop", image2022, ws2022}, {"portal", image2025, ws2025}, {"crm", image2019, ws2019}} {
		k.create(deployment(app.name, 1, requests("2"), app.image))
		host := Equal("Running " + app.build)
		machine := ofBuild(app.build)
		if app.build == ws2022 {
			host, machine = Or(host, Equal("Running "+ws2025)), Or(machine, ofBuild(ws2025))
		}
		k.Eventually(k.hostsOf(app.name)).Should(ConsistOf(host))
		want = append(want, machine)
	}
	k.Expect(k.started()).To(ConsistOf(want...))
}

func TestKarpenterDriftsAPoolFrom2022To2025(t *testing.T) {
	k := newEnv(t, withControllers(), "").startKarpenter()
	k.pool("windows", ws2022, "")
	k.create(deployment("shop", 1, requests("2"), image2022))
	k.Eventually(k.hostsOf("shop")).Should(times(1, "Running "+ws2022))
	// This pod is made while every node is 2022, so a pin to that build would hold its node for good.
	k.kubectl("scale", "-n", namespace, "deploy/shop", "--replicas=2")
	k.Eventually(k.hostsOf("shop")).Should(times(2, "Running "+ws2022))

	k.nodeClass("windows", ws2025)
	k.Eventually(k.hostsOf("shop")).Should(times(2, "Running "+ws2025))
	k.Eventually(func() string {
		builds, _ := k.kubectl("get", "nodes", "-L", corev1.LabelWindowsBuild)
		return builds
	}).ShouldNot(ContainSubstring(ws2022))
	k.Expect(k.started()).To(ConsistOf(ofBuild(ws2022), ofBuild(ws2022), ofBuild(ws2025), ofBuild(ws2025)))
}

func TestKarpenterOverflowsFromAPoolAtItsLimit(t *testing.T) {
	k := newEnv(t, withControllers(), "").startKarpenter()
	k.pool("old", ws2019, "")
	k.pool("present", ws2022, "limits: {cpu: 2}")
	k.create(deployment("shop", 1, requests("2"), image2022))
	k.Eventually(k.hostsOf("shop")).Should(times(1, "Running "+ws2022))

	k.pool("new", ws2025, "")
	k.kubectl("scale", "-n", namespace, "deploy/shop", "--replicas=2")
	k.Eventually(k.hostsOf("shop")).Should(ConsistOf("Running "+ws2022, "Running "+ws2025))
	k.Expect(k.started()).To(ConsistOf(ofBuild(ws2022), ofBuild(ws2025)))
}

func TestKarpenterIsNotStalledByAnUnlabelledNode(t *testing.T) {
	e := newEnv(t, withControllers(), "", node2019())
	e.editNode("win-2019", func(node *corev1.Node) {
		delete(node.Labels, corev1.LabelWindowsBuild)
		node.Spec.ProviderID = "static://win-2019"
	})
	e.Eventually(e.status).Should(haveCondition("UnlabelledNodes", "win-2019"))
	k := e.startKarpenter()
	k.pool("old", ws2019, "")
	k.pool("present", ws2022, "")
	k.create(deployment("shop", 1, requests("1"), image2022))
	k.Eventually(k.hostsOf("shop")).Should(times(1, "Running "+ws2022))
	k.Expect(k.started()).To(ConsistOf(ofBuild(ws2022)))
}

func TestKarpenterStartsNoCheaperARM64NodeForAnAMD64Image(t *testing.T) {
	k := newEnv(t, withControllers(), "").startKarpenter()
	k.pool("linux", "", "")
	k.create(deployment("api", 1, requests("2"), linuxImage))
	k.Eventually(k.hostsOf("api")).Should(times(1, "Running amd64"))
	k.Expect(k.started()).To(ConsistOf("linux-amd64-2cpu"))

	t.Log("A pod that winfit skips gets the cheaper one.")
	k.create(fixture.Overlay(deployment("skipped", 1, requests("2"), linuxImage), `spec: {template: {metadata: {labels: {winfit.io/skip: "true"}}}}`))
	k.Eventually(k.started).Should(ContainElement("linux-arm64-2cpu"))
}

func TestKarpenterCountsADaemonSetForTheFirstNodeOfANewBuild(t *testing.T) {
	e := newEnv(t, withControllers(), "", node2022())
	e.editNode("win-2022", func(node *corev1.Node) { node.Spec.ProviderID = "static://win-2022" })
	e.create(daemonSet("logs", requests("1"), image2022))
	e.Eventually(e.states("logs")).Should(ConsistOf(HavePrefix("Running win-2022")))

	// Karpenter takes that pod as the DaemonSet's model. Without it, two CPUs would hold the app.
	k := e.startKarpenter()
	k.pool("new", ws2025, "")
	k.create(deployment("portal", 1, requests("2"), image2025))
	k.Eventually(k.hostsOf("portal")).Should(times(1, "Running "+ws2025))
	k.Eventually(k.hostsOf("logs")).Should(ConsistOf("Running "+ws2022, "Running "+ws2025))
	k.Expect(k.started()).To(ConsistOf("windows" + ws2025 + "-amd64-8cpu"))
}
