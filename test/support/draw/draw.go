// Package draw makes random nodes, policies and pods for property tests.
package draw

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

// Device is the extended resource that some nodes have, and some pods request.
const Device = "example.com/directx"

// Seed fixes what is drawn, for a TestMain. To explore, pass -rapid.seed=0 -rapid.checks=100000.
func Seed(checks int) {
	for name, value := range map[string]string{"rapid.seed": "20348", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		fixture.Must(name, flag.Set(name, value))
	}
}

// OneOf draws one of some values.
func OneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// Nodes draws a fleet.
func Nodes(t *rapid.T) (all []*corev1.Node) {
	traits := []fixture.Trait{
		fixture.OffersHyperV, fixture.Label("zone", "a"), fixture.Label("zone", "b"),
		fixture.Taint("os", "Windows"), fixture.Cordoned, fixture.NotReady, fixture.Taint("spot", "yes"),
		fixture.OffersHyperV, fixture.Virtual, fixture.Docker, fixture.Handlers("runhcs-wcow-process"),
		fixture.OffersHyperV, fixture.Device(Device), fixture.Taint("os", "Win1809"), fixture.Taint("os", "patching"),
	}
	for i := range rapid.IntRange(0, 7).Draw(t, "nodes") {
		node := fixture.Node(fmt.Sprint(OneOf(t, "platform", "2022", "2025", "2019", "linux", "23h2", "26200", "2025.arm64", "linux.arm64", "windows"), "-", i))
		for _, n := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(traits)-1), 0, 3, rapid.ID).Draw(t, "traits") {
			traits[n](node)
		}
		// A node may have a key only once.
		node.Spec.Taints = slices.CompactFunc(slices.SortedFunc(slices.Values(node.Spec.Taints), byKey), func(a, b corev1.Taint) bool { return a.Key == b.Key })
		all = append(all, node)
	}
	return all
}

func byKey(a, b corev1.Taint) int { return cmp.Compare(a.Key, b.Key) }

// Policy draws a spec in YAML.
func Policy(t *rapid.T) string {
	return strings.Join([]string{
		OneOf(t, "hyperV", "", fixture.GuestPolicy, fixture.HyperVPolicy, fixture.SizesPolicy),
		OneOf(t, "settings", "", "setPodOS: true", "isolation: HyperV", "isolation: Process", "onNoFit: Deny", "onUnresolved: Deny", "mode: Audit"),
		OneOf(t, "pools", "", "pools: [{build: 2019}]", `pools: [{build: 2025, labels: {hyperv: "yes", zone: a}}]`,
			"pools: [{os: linux}, {build: 2019, labels: {zone: b}}]"),
		OneOf(t, "tolerations", "", "classes: {tolerations: [{key: spot, operator: Exists}, {key: os, value: Windows}]}"),
		OneOf(t, "rules", "", "rules: [{name: r, podSelector: {matchLabels: {tier: a}}, isolation: HyperV}, {name: s, isolation: Process}]",
			"rules: [{name: r, percent: 50, builds: {allow: [2025]}}, {name: s, percent: 100, builds: {prefer: 2022}}]"),
		OneOf(t, "builds", "", "", "builds: {allow: [2019, 2022]}", "builds: {prefer: 2025}", "builds: {allow: [2022], prefer: 2025}"),
		OneOf(t, "takeOver", "", "", "takeOver: {selectors: [zone, node.kubernetes.io/windows-build], classes: [house]}"),
		OneOf(t, "migration", "", "", "migration: {to: 2025}", "migration: {to: 2025, takeOver: {selectors: [zone, node.kubernetes.io/windows-build]}}"),
	}, "\n")
}

// NamespaceLabels draws those of a pod's namespace.
func NamespaceLabels(t *rapid.T) map[string]string {
	return OneOf(t, "namespace", nil, nil, nil, map[string]string{v1alpha1.RequireIsolationLabel: "hyperv"})
}

// Image draws a name for fixture.Answers.
func Image(t *rapid.T) string {
	platforms := rapid.SampledFrom([]string{"2022", "2019", "linux", "2025", "2025.arm64", "linux.arm64", "linux.arm"})
	switch shape := OneOf(t, "shape", "index", "index", "index", "index", "single", "single", "missing", "bare", "unlisted", "variant"); shape {
	case "missing":
		return "missing:1"
	case "variant":
		return "index:linux.amd64.v3_" + platforms.Draw(t, "platform")
	case "single":
		return "single:" + platforms.Draw(t, "platform")
	default:
		return shape + ":" + strings.Join(rapid.SliceOfNDistinct(platforms, 1, 4, rapid.ID).Draw(t, "platforms"), "_")
	}
}

// Pod draws one that may name one of some nodes.
func Pod(t *rapid.T, all []*corev1.Node) *corev1.Pod {
	pod := fixture.Pod("", rapid.SliceOfN(rapid.Custom(Image), 1, 2).Draw(t, "images")...)
	pod.Name = OneOf(t, "name", "pod", "shop", "crm")
	name := "absent"
	if len(all) > 0 {
		name = OneOf(t, "named", all...).Name
	}
	terms := rapid.SampledFrom([]string{
		`{matchExpressions: [{key: zone, operator: In, values: [a]}]}`,
		`{matchExpressions: [{key: zone, operator: DoesNotExist}]}`,
		`{matchExpressions: [{key: node.kubernetes.io/windows-build, operator: NotIn, values: [10.0.26100]}]}`,
		`{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}`,
		`{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [` + name + `]}]}`,
		`{matchFields: [{key: metadata.name, operator: In, values: [` + name + `]}]}`,
		`{}`,
	})
	for _, overlay := range rapid.SliceOfN(rapid.SampledFrom([]string{
		"spec: {" + fixture.Required(strings.Join(rapid.SliceOfN(terms, 1, 3).Draw(t, "terms"), ", ")) + "}",
		`metadata: {labels: {tier: a}}`, fixture.AsksHyperV, fixture.AsksHyperV, `spec: {nodeSelector: {zone: a}}`, `spec: {nodeSelector: {kubernetes.io/os: windows}}`,
		`spec: {tolerations: [{operator: Exists}]}`, `spec: {tolerations: [{key: os, value: Windows}]}`, `spec: {os: {name: windows}}`,
		`spec: {nodeName: ` + name + `}`, `spec: {hostNetwork: true}`, `spec: {affinity: {podAntiAffinity: {}}}`, fixture.HostProcess,
		`spec: {initContainers: [{name: init, image: "` + Image(t) + `"}]}`,
		`spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}}`, `metadata: {annotations: {winfit.io/image-build: ltsc2019}}`,
		`metadata: {annotations: {winfit.io/move-to: "` + OneOf(t, "mark", "2025", "ltsc2025", "2022", "next") + `"}}`,
		`spec: {containers: [{resources: {limits: {cpu: 4, memory: 3Gi}}, securityContext: {runAsUser: 1}}]}`,
		`spec: {containers: [{resources: {limits: {` + Device + `: 1}}}]}`, `spec: {tolerations: [{key: os, value: patching}]}`,
		OneOf(t, "sign", `spec: {containers: [{command: [cmd.exe]}]}`, `spec: {containers: [{workingDir: "C:/app"}]}`,
			`spec: {containers: [{volumeMounts: [{mountPath: "C:/data"}]}]}`, `spec: {volumes: [{hostPath: {path: "C:/"}}]}`,
			`spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
			  {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/os, operator: In, values: [windows]}]}}]}}}`,
			`spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}}`),
	}), 0, 3).Draw(t, "overlays") {
		containers := pod.Spec.Containers
		// An overlay of the first container would drop the others.
		fixture.Overlay(pod, overlay).Spec.Containers = containers
	}
	return pod
}
