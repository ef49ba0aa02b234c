package policy_test

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	. "github.com/winfit/winfit/internal/testsupport/fixture"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func drawNodes(t *rapid.T) nodes {
	var all nodes
	for i := range rapid.IntRange(0, 7).Draw(t, "nodes") {
		node := Node(fmt.Sprint(oneOf(t, "platform", "2022", "2025", "2019", "linux", "23h2", "26200", "2025.arm64", "linux.arm64", "windows"), "-", i))
		traits := []Trait{OffersHyperV, Label("zone", "a"), Label("zone", "b"), Taint("os", "Windows"), Cordoned, NotReady, Taint("spot", "yes")}
		for _, n := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(traits)-1), 0, 3, rapid.ID).Draw(t, "traits") {
			traits[n](node)
		}
		all = append(all, node)
	}
	return all
}

func drawPolicy(t *rapid.T) string {
	return strings.Join([]string{
		oneOf(t, "hyperV", "", GuestPolicy, HyperVPolicy, SizesPolicy),
		oneOf(t, "settings", "", "setPodOS: true", "isolation: HyperV", "isolation: Process", "onNoFit: Deny"),
		oneOf(t, "pools", "", "pools: [{build: 2019}]", `pools: [{build: 2025, labels: {hyperv: "yes", zone: a}}]`),
		oneOf(t, "tolerations", "", "classes: {tolerations: [{key: spot, operator: Exists}, {key: os, value: Windows}]}"),
		oneOf(t, "rules", "", "rules: [{name: r, podSelector: {matchLabels: {tier: a}}, isolation: HyperV}, {name: s, isolation: Process}]"),
	}, "\n")
}

func drawNamespace(t *rapid.T) map[string]string {
	return oneOf(t, "namespace", nil, nil, nil, map[string]string{v1alpha1.RequireIsolationLabel: "hyperv"})
}

func drawImage(t *rapid.T) string {
	platforms := rapid.SampledFrom(words{"2022", "2019", "linux", "2025", "2025.arm64", "linux.arm64"})
	if rapid.IntRange(0, 3).Draw(t, "shape") == 3 {
		return "single:" + platforms.Draw(t, "platform")
	}
	return "index:" + strings.Join(rapid.SliceOfNDistinct(platforms, 1, 4, rapid.ID).Draw(t, "platforms"), "_")
}

func drawPod(t *rapid.T, all nodes) *corev1.Pod {
	pod := Pod("", rapid.SliceOfN(rapid.Custom(drawImage), 1, 2).Draw(t, "images")...)
	name := "absent"
	if len(all) > 0 {
		name = oneOf(t, "named", all...).Name
	}
	terms := rapid.SampledFrom(words{
		`{matchExpressions: [{key: zone, operator: In, values: [a]}]}`,
		`{matchExpressions: [{key: zone, operator: DoesNotExist}]}`,
		`{matchExpressions: [{key: node.kubernetes.io/windows-build, operator: NotIn, values: [10.0.26100]}]}`,
		`{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}`,
		`{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [` + name + `]}]}`,
		`{matchFields: [{key: metadata.name, operator: In, values: [` + name + `]}]}`,
		`{}`,
	})
	for _, overlay := range rapid.SliceOfN(rapid.SampledFrom(words{
		"spec: {" + Required(strings.Join(rapid.SliceOfN(terms, 1, 3).Draw(t, "terms"), ", ")) + "}",
		`metadata: {labels: {tier: a}}`, asksHyperV, `spec: {nodeSelector: {zone: a}}`, `spec: {nodeSelector: {kubernetes.io/os: windows}}`,
		`spec: {tolerations: [{operator: Exists}]}`, `spec: {tolerations: [{key: os, value: Windows}]}`, `spec: {os: {name: windows}}`,
		`spec: {nodeName: ` + name + `}`, `spec: {hostNetwork: true}`, `spec: {affinity: {podAntiAffinity: {}}}`,
	}), 0, 3).Draw(t, "overlays") {
		Overlay(pod, overlay)
	}
	return pod
}
