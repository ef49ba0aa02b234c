package policy_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestOnlyAValueThatSaysNoMoreThanAnOSMakesAnOSTaint(t *testing.T) {
	g, config := NewWithT(t), Config("nodes: {osTaintKeys: [OS, sku]}")
	for _, value := range strings.Fields("True Windows linux win 2022 windows-ltsc2022 Win1809 win19 win1909 23H2 windows_server_2025 20348 10.0.17763 Windows.2019") {
		g.Expect(config.IsOSTaint(corev1.Taint{Key: "os", Value: value})).To(BeTrue(), value)
	}
	for _, value := range strings.Fields("2025-untested patching false true-ish windows-gpu windows2 19 winter 2023 ltsc") {
		g.Expect(config.IsOSTaint(corev1.Taint{Key: "os", Value: value})).To(BeFalse(), value)
		g.Expect(config.IsOSTaint(corev1.Taint{Key: "sku", Value: value})).To(BeTrue(), "a key that the admin added")
	}
	g.Expect(config.IsOSTaint(corev1.Taint{Key: "os"})).To(BeTrue())
	g.Expect(config.IsOSTaint(corev1.Taint{Key: "windows"})).To(BeFalse(), "the admin left that key out")
}

func TestAFenceIsNotClimbed(t *testing.T) {
	fenced := nodes{Node("2022", Taint("os", "windows")), Node("2025", Taint("windows", "2025-untested")), Node("linux", Taint("os", "patching"))}
	check(t, map[string]situation{
		"on Windows": {nodes: fenced, pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}},
		"on Linux":   {nodes: fenced, pod: Pod("", "index:linux"), outcome: Linux, warns: "os=patching"},
		"unless the policy tolerates it": {
			policy: "classes: {tolerations: [{key: windows, operator: Exists}]}", nodes: fenced, pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025"},
		},
	})
}
