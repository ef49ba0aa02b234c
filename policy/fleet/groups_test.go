package fleet_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestWhichNodesAPodSelects(t *testing.T) {
	cluster := Cluster("", Node("2022-a", Label(corev1.LabelHostname, "1")), Node("2022-b", Label(corev1.LabelHostname, "5")), Node("2022-c", Label(corev1.LabelHostname, "9")))
	byHostname := func(requirement string) string {
		return Required("{matchExpressions: [{key: kubernetes.io/hostname, " + requirement + "}]}")
	}
	for spec, want := range map[string][]string{
		"nodeName: 2022-b":                           {"2022-b"},
		byHostname(`operator: NotIn, values: ["5"]`): {"2022-a", "2022-c"},
		byHostname(`operator: Gt, values: ["4"]`):    {"2022-b", "2022-c"},
		byHostname(`operator: Lt, values: ["6"]`):    {"2022-a", "2022-b"},
	} {
		var selected []string
		for _, group := range cluster.Groups(Pod("spec: {" + spec + "}")) {
			if group.Selected {
				selected = append(selected, group.Names()...)
			}
		}
		NewWithT(t).Expect(selected).To(ConsistOf(want), spec)
	}
}

func TestTheLabelThatSetsAPoolApart(t *testing.T) {
	is2022 := func(host platform.Platform) bool { return host.Build == platform.Server2022 }
	for name, c := range map[string]struct {
		labels string
		node   *corev1.Node
		key    string
	}{
		"one that a fitting node has with another value": {"{pool: old}", Node("2022", Label("pool", "new")), "pool"},
		"not one that no fitting node has":               {"{pool: old}", Node("2022"), ""},
		"nor the build, which its template may lack":     {"{}", Node("2022"), ""},
		"nor the hostname, which Karpenter refuses":      {"{kubernetes.io/hostname: old}", Node("2022"), ""},
	} {
		cluster := Cluster("pools: [{build: 2019, labels: "+c.labels+"}]", c.node)
		key, _ := cluster.LabelThatSetsApart(cluster.Config().Pools()[0], Pod(""), is2022)
		NewWithT(t).Expect(key).To(Equal(c.key), name)
	}
}

func TestRequirementsThatRuleOutOnlyPools(t *testing.T) {
	cluster := Cluster("pools: [{build: 2019, labels: {pool: old}}]")
	for requirement, want := range map[string]bool{
		"{key: pool, operator: NotIn, values: [old]}":                 true,
		"{key: pool, operator: NotIn, values: [old, pci]}":            false,
		"{key: pool, operator: In, values: [old]}":                    false,
		"{key: kubernetes.io/os, operator: NotIn, values: [windows]}": false,
	} {
		NewWithT(t).Expect(cluster.RulesOutOnlyPools(*Overlay(&corev1.NodeSelectorRequirement{}, requirement))).To(Equal(want), requirement)
	}
}
