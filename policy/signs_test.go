package policy_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

const (
	bothSystems  = "index:linux_2019"
	runsCmd      = `spec: {containers: [{command: [cmd.exe, /c, dir]}]}`
	needsDirectX = `spec: {containers: [{resources: {limits: {example.com/directx: 1}}}]}`
	followsAPod  = `spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}}`
)

func preferring(requirements ...string) string {
	terms := ""
	for _, r := range requirements {
		terms += "{weight: 1, preference: {matchExpressions: [{" + r + "}]}}, "
	}
	return "spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [" + terms + "]}}}"
}

func TestSignsOfWindows(t *testing.T) {
	const (
		asksForWindows = "key: kubernetes.io/os, operator: In, values: [windows]"
		asksForLinux   = "key: kubernetes.io/os, operator: In, values: [linux]"
		build          = "key: node.kubernetes.io/windows-build, "
	)
	windows := func(overlay, because string) situation {
		return situation{nodes: mixed(), pod: Pod(overlay, bothSystems), outcome: Placed, class: "windows-2019", on: words{"2019"}, says: words{because, "unless spec.os says linux"}}
	}
	linux := func(overlay string) situation {
		return situation{nodes: mixed(), pod: Pod(overlay, bothSystems), outcome: Linux, on: words{"linux"}, says: words{"unless spec.os says windows"}}
	}
	check(t, map[string]situation{
		"cmd.exe":                  windows(runsCmd, "it runs cmd.exe"),
		"cmd":                      windows(`spec: {containers: [{command: [CMD]}]}`, "it runs CMD"),
		"powershell and its words": windows(`spec: {containers: [{command: [PowerShell -c ls]}]}`, "it runs PowerShell,"),
		"a batch file":             windows(`spec: {initContainers: [{name: i, image: "index:linux_2019", command: [setup.BAT]}]}`, "setup.BAT"),
		"a script":                 windows(`spec: {containers: [{command: [run.cmd]}]}`, "run.cmd"),
		"a program on a drive":     windows(`spec: {containers: [{command: ['C:\Program Files\app']}]}`, `C:\Program Files\app`),
		"a working directory":      windows(`spec: {containers: [{workingDir: "c:/build"}]}`, "c:/build"),
		"a mount path":             windows(`spec: {containers: [{volumeMounts: [{mountPath: 'D:'}]}]}`, "D:"),
		"a host's pipe":            windows(`spec: {volumes: [{hostPath: {path: '\\.\pipe\x'}}]}`, `\\.\pipe\x`),
		"a preferred OS":           windows(preferring(asksForWindows, "key: zone, operator: Exists"), "prefers Windows"),
		"a preferred build":        windows(preferring(build+"operator: Exists"), "prefers Windows"),
		"a Windows user":           windows(`spec: {securityContext: {runAsUser: 1, windowsOptions: {runAsUserName: app}}}`, "a Windows user"),

		"no sign":                  linux(""),
		"pwsh":                     linux(`spec: {containers: [{command: [pwsh, build.cmd]}]}`),
		"an argument":              linux(`spec: {containers: [{command: [mono app.exe], args: [cmd.exe]}]}`),
		"Linux paths":              linux(`spec: {containers: [{workingDir: "/:a", volumeMounts: [{mountPath: "ab:"}]}], volumes: [{hostPath: {path: /c}}, {emptyDir: {}}]}`),
		"both systems preferred":   linux(preferring(asksForWindows, asksForLinux)),
		"no build preferred":       linux(preferring(asksForWindows, build+"operator: DoesNotExist")),
		"a build that is disliked": linux(preferring(build + "operator: NotIn, values: [10.0.17763]")),
		"a stated OS outranks one": {nodes: mixed(), pod: Overlay(Pod(runsCmd, bothSystems), `spec: {os: {name: linux}}`), outcome: Linux, on: words{"linux"}},
	})
}

func TestASignThatDoesNotCount(t *testing.T) {
	const noNode = "it runs cmd.exe, but no Windows node that it may use"
	linux := func(policy string, windows nodes, overlay, warns string) situation {
		pod := Overlay(Pod(runsCmd, bothSystems), overlay)
		return situation{policy: policy, nodes: append(windows, Node("linux")), pod: pod, outcome: Linux, on: words{"linux"}, warns: warns}
	}
	check(t, map[string]situation{
		"another build":     linux("", NodesOf("2022"), "", noNode),
		"a lasting taint":   linux("", nodes{Node("2019", Taint("team", "a"))}, "", noNode),
		"builds.allow":      linux("builds: {allow: [2022]}", NodesOf("2019"), "", noNode),
		"a forbidden field": linux("", NodesOf("2019"), `spec: {securityContext: {fsGroup: 1}}`, "fsGroup, which Windows forbids"),
		"an OS taint is no hindrance": {
			nodes: nodes{Node("linux"), Node("2019", Taint("os", "windows"))}, pod: Pod(runsCmd, bothSystems), outcome: Placed, class: "windows-2019", on: words{"2019"},
		},
		"nor is a pool at zero": {policy: "pools: [{build: 2019}]", nodes: NodesOf("linux"), pod: Pod(runsCmd, bothSystems), outcome: Placed, class: "windows"},
	})
}

func TestADeviceIsASignIfOnlyWindowsHasIt(t *testing.T) {
	directX, pod := Device("example.com/directx"), Pod(needsDirectX, bothSystems)
	windows := func(all ...*corev1.Node) situation {
		return situation{nodes: all, pod: pod, outcome: Placed, class: "windows-2019", on: words{"2019"}, says: words{"offer its example.com/directx"}}
	}
	check(t, map[string]situation{
		"Windows has it":                      windows(Node("linux"), Node("2019", directX)),
		"and a Linux node that it cannot use": windows(Node("linux"), Node("linux-b", directX, Taint("team", "a")), Node("2019", directX)),
		"both have it":                        {nodes: nodes{Node("linux"), Node("linux-b", directX), Node("2019", directX)}, pod: pod, outcome: Linux, on: words{"linux", "linux-b"}},
		"neither has it":                      {nodes: NodesOf("linux", "2019"), pod: pod, outcome: Linux, on: words{"linux"}},
		"32-bit arm beside a native node without it": {
			nodes: nodes{Node("linux"), Node("linux.arm64", directX)}, pod: Pod(needsDirectX, "index:linux_linux.arm"), outcome: Linux, on: words{"linux", "linux.arm64"},
		},
	})
}

func TestAPodThatFollowsAnother(t *testing.T) {
	check(t, map[string]situation{
		"is left alone": {nodes: mixed(), pod: Pod(followsAPod, bothSystems), outcome: Linux, unchanged: true, warns: "set spec.os.name"},
		"unless it has a sign": {
			nodes: mixed(), pod: Overlay(Pod(followsAPod, bothSystems), runsCmd), outcome: Placed, class: "windows-2019", on: words{"2019"},
		},
		"or an OS":            {nodes: mixed(), pod: Overlay(Pod(followsAPod, bothSystems), `spec: {os: {name: linux}}`), outcome: Linux, on: words{"linux"}},
		"or a Linux image":    {nodes: mixed(), pod: Pod(followsAPod, "index:linux"), outcome: Linux, on: words{"linux"}},
		"or must have a VM":   {namespace: map[string]string{RequireIsolationLabel: "hyperv"}, nodes: mixed(), pod: Pod(followsAPod, bothSystems), outcome: Linux, on: words{"linux"}},
		"or only to its zone": {nodes: mixed(), pod: Pod(strings.Replace(followsAPod, "kubernetes.io/hostname", "zone", 1), bothSystems), outcome: Linux, on: words{"linux"}},
	})
}

func TestAPodThatSelectsItsBuildIsNotSaidToFit(t *testing.T) {
	d := Decide(Cluster("", mixed()...), Pod(`spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}`, "index:2022"), nil)
	NewWithT(t).Expect(d.Message()).To(And(HavePrefix("selects Windows Server 2019"), ContainSubstring("not read"), Not(ContainSubstring("fit"))))
}
