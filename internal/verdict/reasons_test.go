package verdict_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/reason"
	. "github.com/winfit/winfit/test/support/fixture"
)

const inKubeSystem = "metadata: {namespace: kube-system}"

func skipped(overlay string, images ...string) *corev1.Pod {
	return Overlay(Pod(overlay, images...), inKubeSystem)
}

func TestTheFixSuitsTheFault(t *testing.T) {
	const lacksHandler = reason.CodeHandlerMissing
	check(t, map[string]situation{
		"different images fail on different nodes": {
			nodes: mixed(), pod: skipped(onWindows, "index:2019_2025", "index:2022_2025"),
			verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"2025"},
		},
		"each is told apart": {
			nodes: NodesOf("2019", "2022", "2025"), pod: skipped(onWindows, "index:2019_2025", "index:2022_2025"),
			verdict: verdict.MayNotStart, codes: codes{mismatch, mismatch}, says: words{`container "a"`, `container "b"`},
		},
		"an image and a handler are two faults": {
			nodes: nodes{Node("2019"), Node("2022-a", Docker), Node("2022-b")}, pod: Pod("spec: {runtimeClassName: anywhere}", "index:2022"),
			verdict: verdict.MayNotStart, codes: codes{mismatch, lacksHandler},
		},
		"a process class needs no handler to be configured": {
			policy: "mode: Audit", nodes: nodes{Node("2022", OffersHyperV), Node("linux")}, pod: Pod("", "index:2022"),
			verdict: verdict.MayNotStart, codes: codes{mismatch}, lacks: words{"handler"},
		},
		"a doubt about nodes that it cannot use": {nodes: NodesOf("linux", "windows"), pod: Pod(onLinux, "index:linux_2022"), verdict: verdict.Starts},
		"pod-level resources on Linux":           {nodes: mixed(), pod: Pod("spec: {resources: {limits: {cpu: 1}}}", "index:linux"), verdict: verdict.Starts},
		"an image for neither system, with no class": {
			nodes: NodesOf("linux"), pod: skipped("", "index:wasm"), verdict: verdict.WontStart, codes: codes{mismatch},
		},
		"a class does not excuse a Linux image": {
			nodes: NodesOf("2019"), pod: Pod("spec: {runtimeClassName: house}", "index:linux"), verdict: verdict.WontStart, codes: codes{mismatch},
		},
		"another's class with the handler of a guest": {
			policy: `hyperV: {nodeSelector: {}, guests: [{build: 2019, handler: their-hypervisor}]}`, nodes: NodesOf("2022"),
			pod: Pod("spec: {runtimeClassName: vm}", "single:2019"), verdict: verdict.Starts,
		},
		"a guest's entry with no version is pulled": {
			policy: `hyperV: {nodeSelector: {}, guests: [{build: 2019, handler: vm}]}`, nodes: NodesOf("2022"), pod: Pod("", "bare:2019"), verdict: verdict.Starts,
		},
		"an image that its VM does not run": {
			policy: HyperVPolicy, nodes: nodes{Node("2025", OffersHyperV)}, pod: Pod("spec: {runtimeClassName: windows-2025-hyperv}", "index:2022"),
			verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"VM"},
		},
	})
}

func TestOnlyNodesThatTheAuthorWouldWantAreNamed(t *testing.T) {
	const inPool = "spec: {nodeSelector: {pool: gone}}"
	check(t, map[string]situation{
		"not those of the other system": {
			nodes: nodes{Node("linux"), Node("2022", Taint("db", "yes"))}, pod: Pod("spec: {os: {name: windows}}", "index:linux_2022"),
			verdict: verdict.WontStart, codes: codes{tainted},
		},
		"any, if its system is not known": {
			nodes: NodesOf("linux"), pod: skipped(inPool, "index:linux_2022"), verdict: verdict.WontStart, codes: codes{notSelected},
		},
		"or theirs is not": {
			nodes: nodes{Overlay(&corev1.Node{}, "metadata: {name: bare}")}, pod: skipped(inPool, "index:2022"), verdict: verdict.WontStart, codes: codes{notSelected},
		},
		"those that offer Hyper-V, if it needs that": {
			policy: HyperVPolicy, nodes: nodes{Node("2022-a"), Node("2022-b", OffersHyperV, Taint("db", "yes"))}, pod: Pod(AsksHyperV, "index:2022"),
			verdict: verdict.WontStart, codes: codes{tainted},
		},
		"a Linux pool may be at zero": {nodes: NodesOf("2022"), pod: Pod(onLinux, "index:linux"), verdict: verdict.WontStart, codes: codes{notSelected}, curable: true},
		"but not if a taint is all that it lacks": {
			nodes: nodes{Node("linux", Taint("db", "yes"))}, pod: Pod(onLinux, "index:linux"), verdict: verdict.WontStart, codes: codes{tainted},
		},
		"images of both systems share one": {
			nodes: NodesOf("2019"), pod: skipped("", "index:linux_2022"), verdict: verdict.WontStart, codes: codes{mismatch}, lacks: words{"no OS", "one OS"},
		},
		"an affinity is not blamed on the namespace": {
			namespace: `metadata: {name: team, annotations: {scheduler.alpha.kubernetes.io/node-selector: "zone=a"}}`, nodes: nodes{Node("2022", Label("zone", "a"))},
			pod:     Pod("spec: {"+Required("{matchExpressions: [{key: zone, operator: In, values: [b]}]}")+"}", "index:2022"),
			verdict: verdict.WontStart, codes: codes{notSelected}, lacks: words{"namespace"},
		},
	})
}

func TestWhatANodeOrAPoolLacks(t *testing.T) {
	const claims = "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}"
	const zoneB = "{matchExpressions: [{key: zone, operator: In, values: [b]}]}"
	at := func(term string) verdict.Volumes { return verdict.Volumes{"data": volumeIn("data", term)} }
	elsewhere, tooLarge := codes{reason.CodeVolumeZone}, codes{reason.CodeTooLarge}
	check(t, map[string]situation{
		"a node gets no zone later": {nodes: NodesOf("2022"), pod: Pod(claims, "index:2022"), volumes: at(zoneB), verdict: verdict.WontStart, codes: elsewhere},
		"a pool in another zone": {
			policy: "pools: [{build: 2022, labels: {zone: a}}]", pod: Pod(claims, "index:2022"), volumes: at(zoneB), verdict: verdict.WontStart, codes: elsewhere,
		},
		"a pool has no old node's name": {
			policy: "pools: [{build: 2022}]", pod: Pod(claims, "index:2022"), volumes: at("{matchFields: [{key: metadata.name, operator: In, values: [old]}]}"),
			verdict: verdict.WontStart, codes: elsewhere,
		},
		"storage that a node does not list": {
			nodes: nodes{Node("2022", Memory("8Gi"))}, pod: Pod("spec: {containers: [{resources: {requests: {ephemeral-storage: 9Gi}}}]}", "index:2022"), verdict: verdict.Starts,
		},
		"storage that it does": {
			nodes: nodes{Overlay(Node("2022"), "status: {allocatable: {ephemeral-storage: 1Gi}}")},
			pod:   Pod("spec: {containers: [{resources: {requests: {ephemeral-storage: 9Gi}}}]}", "index:2022"), verdict: verdict.WontStart, codes: tooLarge, curable: true,
		},
		"a device that it does not": {
			nodes: nodes{Node("2022", Memory("8Gi"))}, pod: Pod("spec: {containers: [{resources: {requests: {example.com/gpu: 1}}}]}", "index:2022"),
			verdict: verdict.WontStart, codes: codes{reason.CodeResourceMissing}, curable: true, says: words{"device plugin"}, lacks: words{"larger"},
		},
		"too few of one that it does": {
			nodes: nodes{Overlay(Node("2022"), "status: {allocatable: {example.com/gpu: 1}}")},
			pod:   Pod("spec: {containers: [{resources: {requests: {example.com/gpu: 2}}}]}", "index:2022"), verdict: verdict.WontStart, codes: tooLarge, curable: true,
		},
	})
}
