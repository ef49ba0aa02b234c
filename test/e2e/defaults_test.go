package e2e

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/registrytest"
)

func TestARolloutFollowsATagThatWasPushedAgain(t *testing.T) {
	const image = "apps/crm:4"
	e := newEnv(t, withControllers(), "", node2019(), node2022())
	e.must(e.registry.Push(image, registrytest.Index(registrytest.WS2019)))
	e.create(deployment("crm", 5, "", image))
	e.Eventually(e.states("crm")).Should(times(5, "Running win-2019 windows-2019"))

	e.must(e.registry.Push(image, registrytest.Index(registrytest.WS2022)))
	// No pod may come meanwhile, or it would bring the cache up to date for the rest.
	e.Consistently(e.states("crm"), registry.DefaultRefreshAfter).Should(HaveLen(5))
	e.kubectl("delete", "pods", "--all", "-n", namespace)
	e.Eventually(e.states("crm")).Should(times(5, "Running win-2022 windows"))
}

func TestSignsOfWindowsReachTheManager(t *testing.T) {
	e := newEnv(t, apiOnly(), "", linuxNode(), node2022())
	e.editNode("win-2022", fixture.Device("example.com/directx"))
	e.Expect(e.classOf(barePod("p", "", imageForAll))()).To(BeEmpty())
	for _, sign := range []string{
		`spec: {containers: [{command: [cmd.exe, /c, dir]}]}`,
		`spec: {containers: [{volumeMounts: [{name: v, mountPath: "C:/data"}]}], volumes: [{name: v, emptyDir: {}}]}`,
		`spec: {containers: [{resources: {limits: {example.com/directx: 1}}}]}`,
	} {
		e.Eventually(e.classOf(barePod("p", sign, imageForAll))).Should(Equal("windows"), sign)
	}
}

func TestNoPodIsRefusedWhileTheOverheadChanges(t *testing.T) {
	e := newEnv(t, apiOnly(), hyperV, node2022().WithHyperV(nil))
	inVM := barePod("in-vm", asksHyperV, image2022)
	e.whileAdmitting(slices.Repeat([]*corev1.Pod{inVM}, 4), func() {
		for _, memory := range []string{"1Gi", "2Gi", "3Gi"} {
			e.setPolicy(`hyperV: {nodeSelector: {example.com/hyperv: "true"}, overhead: {memory: ` + memory + `}}`)
		}
	})
}
