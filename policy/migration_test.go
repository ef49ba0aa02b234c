package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"

	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

const (
	to2025     = "migration: {to: 2025, takeOver: {selectors: [node.kubernetes.io/windows-build, pool]}}"
	marked     = `metadata: {annotations: {winfit.io/move-to: "2025"}}` + "\n"
	markedOnce = `metadata: {annotations: {winfit.io/move-to: "2022"}}` + "\n"
	selects19  = "spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}"
)

func TestAMarkedPod(t *testing.T) {
	check(t, map[string]situation{
		"goes to the new build without its selector": {
			policy: to2025, nodes: mixed(), pod: Pod(marked+selects19, "index:2019_2022"),
			outcome: Placed, class: "windows-2025", on: words{"2025"}, says: words{"is marked", "takes over"},
		},
		"in another spelling": {
			policy: to2025, nodes: mixed(), pod: Pod("metadata: {annotations: {winfit.io/move-to: LTSC2025}}", "index:2022"),
			outcome: Placed, class: "windows-2025", on: words{"2025"},
		},
		"is a Windows pod": {policy: to2025, nodes: mixed(), pod: Pod(marked, "index:linux_2022"), outcome: Placed, class: "windows-2025", on: words{"2025"}},
		"waits for closed nodes": {
			policy: to2025, nodes: nodes{Node("2022"), Node("2025", Cordoned)}, pod: Pod(marked, "index:2022"), outcome: Placed, class: "windows", on: words{"2025"},
		},
		"is believed while its image cannot be read": {
			policy: to2025, nodes: mixed(), pod: Pod(marked+selects19, "missing:1"), outcome: Unresolved, class: "windows-2025", on: words{"2025"},
		},
		"stays if it needs a rebuild": {
			policy: to2025, nodes: mixed(), pod: Pod(marked+selects19, "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}, warns: "rebuild",
		},
		"stays if a taint keeps it off": {
			policy: to2025, nodes: nodes{Node("2022"), Node("2025", Taint("team", "db"))}, pod: Pod(marked, "index:2022"),
			outcome: Placed, class: "windows", on: words{"2022"}, warns: "no node or declared pool of that build takes it",
		},
		"is held back by builds.allow": {
			policy: to2025 + "\nbuilds: {allow: [2019, 2022]}", nodes: mixed(), pod: Pod(marked+selects19, "index:2019_2022"),
			outcome: Placed, class: "windows-2019", on: words{"2019"},
		},
		"is not steered without a migration": {nodes: mixed(), pod: Pod(marked, "index:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025"}},
		"keeps the takeOver of an earlier move": {
			policy: to2025, nodes: NodesOf("2022", "2025"), pod: Pod(markedOnce+selects19, "index:2019_2022"), outcome: Placed, class: "windows", on: words{"2022"},
		},
		"for no build": {
			policy: to2025, nodes: mixed(), pod: Pod("metadata: {annotations: {winfit.io/move-to: next}}", "index:2022"),
			outcome: Placed, class: "windows", on: words{"2022"}, warns: "is no Windows build",
		},
	})
}

func TestAPodWithNoMark(t *testing.T) {
	besideNew := func(traits ...Trait) nodes { return nodes{Node("2022", traits...), Node("2025")} }
	check(t, map[string]situation{
		"is kept off the new build": {
			policy: to2025, nodes: mixed(), pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, says: words{"off 2025"},
		},
		"keeps its selector": {policy: to2025, nodes: mixed(), pod: Pod(selects19, "index:2019_2022"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"waits for a reboot": {
			policy: to2025, nodes: besideNew(NotReady), pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"},
		},
		"waits for a declared pool": {
			policy: to2025 + "\npools: [{build: 2022}]", nodes: besideNew(Cordoned), pod: Pod("", "index:2022"), outcome: Placed, class: "windows",
			on: words{"2022"},
		},
		"leaves a cordoned node": {policy: to2025, nodes: besideNew(Cordoned), pod: Pod("", "index:2022"), outcome: Placed, class: "windows-2025", on: words{"2025"}},
		"leaves a node that is being removed": {
			policy: to2025, nodes: besideNew(Taint("karpenter.sh/disrupted", "")), pod: Pod("", "index:2022"), outcome: Placed, class: "windows-2025", on: words{"2025"},
		},
		"follows an image that has outlived its selector": {
			policy: to2025, nodes: mixed(), pod: Pod(selects19, "index:2025"), outcome: Placed, class: "windows-2025", on: words{"2025"},
		},
		"keeps a selector for the new nodes": {
			policy: to2025, nodes: nodes{Node("2022"), Node("2025-a", Label("pool", "a")), Node("2025-b", Label("pool", "b"))},
			pod: Pod("spec: {nodeSelector: {pool: a}}", "index:2022"), outcome: Placed, class: "windows-2025", on: words{"2025-a"},
		},
		"goes where its device is": {
			policy: to2025, nodes: nodes{Node("2022"), Node("2025", Device("example.com/gpu"))},
			pod:     Overlay(Pod("", "index:2022"), "spec: {containers: [{resources: {limits: {example.com/gpu: 1}}}]}"),
			outcome: Placed, class: "windows-2025", on: words{"2025"},
		},
		"of a DaemonSet": {policy: to2025, nodes: mixed(), pod: daemonPod("2025", "index:2022"), outcome: Placed, class: "windows", on: words{"2025"}},
		"for Linux":      {policy: to2025, nodes: mixed(), pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}},
	})
}

func TestASecondCallKeepsAPodThatLostItsSelectorOnTheNewBuild(t *testing.T) {
	all := nodes{Node("2019", Cordoned), Node("2022"), Node("2025")}
	cluster := Cluster(to2025, all...)
	first := Decide(cluster, Pod(selects19, "index:2019_2022"), nil)
	g := NewWithT(t)
	g.Expect(Schedulable(first.Pod, all)).To(ConsistOf("2025"))
	g.Expect(Decide(cluster, first.Pod, nil).Pod).To(Equal(first.Pod))
}
