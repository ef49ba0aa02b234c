package runtimeclasses_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/runtimeclasses"
	. "github.com/winfit/winfit/test/support/fixture"
)

func compute(spec string, nodes ...*corev1.Node) runtimeclasses.Matrix {
	return runtimeclasses.Compute(Config(spec), nodes)
}

func summary(matrix runtimeclasses.Matrix) (lines []string) {
	for _, entry := range matrix.Entries {
		lines = append(lines, fmt.Sprint(entry.Name, " ", entry.Handler, " ", entry.Nodes))
	}
	return lines
}

func TestWhichClassesExist(t *testing.T) {
	g := NewWithT(t)
	g.Expect(summary(compute("", Node("linux")))).To(HaveExactElements("windows runhcs-wcow-process 0"))
	g.Expect(summary(compute(GuestPolicy+"\npools: [{build: 2019, labels: {hyperv: 'yes'}}]", Node("2022"), Node("2022-b", OffersHyperV), Node("23h2", OffersHyperV), Node("2025.arm64")))).To(HaveExactElements(
		"windows runhcs-wcow-process 4",
		"windows-2019 runhcs-wcow-process 0",
		"windows-2019-hyperv runhcs-wcow-hypervisor 0",
		"windows-2019-on-2022-hyperv vm-2019 1",
		"windows-2019-on-23h2-hyperv vm-2019 1",
		"windows-2022 runhcs-wcow-process 2",
		"windows-2022-hyperv runhcs-wcow-hypervisor 1",
		"windows-2025-arm64 runhcs-wcow-process 1",
		"windows-23h2 runhcs-wcow-process 1",
	))
	g.Expect(summary(compute(SizesPolicy+"\nclasses: {prefix: w, processHandler: p}", Node("2022", OffersHyperV)))).To(HaveExactElements(
		"w p 1", "w-2022 p 1", "w-2022-hyperv-big runhcs-wcow-hypervisor-big 1", "w-2022-hyperv-tiny runhcs-wcow-hypervisor 1",
	))
}

// Clusters keep these objects, and a change here rewrites them all.
func TestAClassInFull(t *testing.T) {
	matrix := compute(HyperVPolicy+"\nclasses: {tolerations: [{key: windows, operator: Exists}]}",
		Node("2022", OffersHyperV, Taint("os", "win"), Taint("windows", "covered"), Taint("spot", "yes")), Node("2019", Taint("os", "other")))
	NewWithT(t).Expect(yaml.Marshal(matrix.Entries[3].Object())).To(MatchYAML(`
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: windows-2022-hyperv, labels: {app.kubernetes.io/managed-by: winfit}}
handler: runhcs-wcow-hypervisor
overhead: {podFixed: {cpu: 100m, memory: 512Mi}}
scheduling:
  nodeSelector: {kubernetes.io/os: windows, kubernetes.io/arch: amd64, node.kubernetes.io/windows-build: 10.0.20348, hyperv: "yes"}
  tolerations: [{key: windows, operator: Exists}, {key: os, operator: Equal, value: win, effect: NoSchedule}]`))
}

func TestANodesStateAndOrderChangeNothing(t *testing.T) {
	a, b := Taint("os", "a"), Taint("os", "b")
	NewWithT(t).Expect(compute("", Node("2022-b", b, NotReady), Node("2022-a", a, Cordoned))).To(Equal(compute("", Node("2022-a", a), Node("2022-b", b))))
}

func TestWhatIsNoticed(t *testing.T) {
	g := NewWithT(t)
	matrix := compute(HyperVPolicy+"\ncompatibility: [{host: 26300, runs: [2025]}]", Node("windows"), Node("26200"), Node("26300"), Node("linux", OffersHyperV))
	g.Expect(matrix.Unlabelled).To(ConsistOf("windows"))
	g.Expect(matrix.UnknownBuilds).To(ConsistOf(platform.Build(26200)))
	g.Expect(matrix.NoHyperVNodes).To(BeTrue())
}

func TestNodesThatLackAHandlerAreNamed(t *testing.T) {
	matrix := compute(HyperVPolicy, Node("2022-a", OffersHyperV, Handlers("runhcs-wcow-process")), Node("2022-b", Docker), Node("2022-c"), Node("linux", Handlers("runc")))
	NewWithT(t).Expect(matrix.HandlerMissing).To(Equal(map[string][]string{"runhcs-wcow-hypervisor": {"2022-a"}, "runhcs-wcow-process": {"2022-b"}}))
}
