package nodespec_test

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestTheLabelsOfASuccessor(t *testing.T) {
	old := Node("2022")
	maps.Copy(old.Labels, map[string]string{
		"agentpool": "a", "eks.amazonaws.com/nodegroup": "b", "kubernetes.azure.com/os-sku": "Windows", "size": "m5.xlarge", "year": "2019",
		"fleet": "windows-2022", "short": "Win22", "number": "b20348", "serial": "120221", "security-group": "pci", "group": "a",
	})
	labelsOf := func(d nodespec.Description) []string {
		future := d.Successor(old, platform.Server2025)
		NewWithT(t).Expect(nodespec.PlatformOf(future.Node).Build).To(Equal(platform.Server2025))
		return slices.DeleteFunc(slices.Collect(maps.Keys(future.Labels)), nodespec.IsPlatformLabel)
	}
	g := NewWithT(t)
	g.Expect(labelsOf(nodespec.Description{})).To(ConsistOf("size", "year", "serial", "security-group"))
	g.Expect(labelsOf(nodespec.Description{InPlace: true})).To(ConsistOf("size", "year", "serial", "security-group", "group", "agentpool", "eks.amazonaws.com/nodegroup"))

	described := nodespec.Description{Labels: map[string]string{"size": "large", "fleet": "next"}}.Successor(old, platform.Server2025)
	g.Expect(described.Labels).To(And(HaveKeyWithValue("size", "large"), HaveKeyWithValue("fleet", "next")))
	g.Expect(described.Copied).To(ConsistOf("year", "serial", "security-group"))
}

func TestTheTaintsOfASuccessor(t *testing.T) {
	taint := func(key, value string) corev1.Taint {
		return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}
	}
	old := Node("2022", Cordoned, Taint("team", "a"), Taint("db", "yes"), Taint("release", "win2022"))
	future := nodespec.Description{Taints: []corev1.Taint{taint("team", "b")}}.Successor(old, platform.Server2025)
	g := NewWithT(t)
	g.Expect(future.Spec.Taints).To(ConsistOf(taint("team", "b"), taint("db", "yes"), taint("release", "win2025")))
	g.Expect(future.Renamed).To(ConsistOf(nodespec.RenamedTaint{Old: taint("release", "win2022"), New: taint("release", "win2025")}))
}

func TestOnlyKubeletsFormOfTheBuildLabelCounts(t *testing.T) {
	for label, want := range map[string]platform.Build{"10.0.20348": platform.Server2022, "10.0.20348.1": 0, "2022": 0, "": 0} {
		NewWithT(t).Expect(nodespec.PlatformOf(Node("windows", Label(corev1.LabelWindowsBuild, label))).Build).To(Equal(want), label)
	}
}

func TestDevicesAreExtendedResourcesThatANodeHas(t *testing.T) {
	node := Overlay(Node("2022"), `status: {capacity: {cpu: 8, example.com/gpu: 1, example.com/fpga: 0, kubernetes.io/batteries: 1}}`)
	NewWithT(t).Expect(nodespec.Devices(node)).To(ConsistOf(corev1.ResourceName("example.com/gpu")))
}
