package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestChoosingTheOS(t *testing.T) {
	const both = "index:linux_2019"
	windows := func(pod *corev1.Pod) situation {
		return situation{nodes: mixed(), pod: pod, outcome: Placed, class: "windows-2019", on: words{"2019"}}
	}
	check(t, map[string]situation{
		"both go to Linux":             {nodes: mixed(), pod: Pod("", both), outcome: Linux, on: words{"linux"}},
		"spec.os":                      windows(Pod(`spec: {os: {name: windows}}`, both)),
		"the beta label":               windows(Pod(`spec: {nodeSelector: {beta.kubernetes.io/os: windows}}`, both)),
		"an affinity":                  windows(Pod("spec: {"+Required(`{matchExpressions: [{key: kubernetes.io/os, operator: NotIn, values: [linux]}]}`)+"}", both)),
		"the pod's own label":          windows(Pod(`metadata: {labels: {kubernetes.io/os: windows}}`, both)),
		"an annotation":                windows(Pod(`metadata: {annotations: {winfit.io/isolation: " Process "}}`, both)),
		"GMSA":                         windows(Pod(`spec: {securityContext: {windowsOptions: {gmsaCredentialSpecName: web}}}`, both)),
		"no Linux candidate":           {nodes: NodesOf("2019"), pod: Pod("", both), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"no Linux candidate that fits": {nodes: NodesOf("linux", "2019"), pod: Pod("", "index:linux.arm64_2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"an emptied Linux pool":        {nodes: nodes{Node("2019", Taint("os", "windows"))}, pod: Pod("", both), outcome: Linux, warns: "no Linux node", also: later(NodesOf("linux"), "linux")},
		"a tag without Windows":        {nodes: mixed(), pod: Pod(`spec: {os: {name: windows}}`, "index:linux"), outcome: Conflict, unchanged: true, says: words{`"a"`, "Linux", "spec.os"}},
		"a Linux sidecar":              {nodes: mixed(), pod: Pod("", "index:2022", both, "index:linux"), outcome: Conflict, unchanged: true, says: words{`"a"`, `"c"`}},
		"two statements":               {nodes: mixed(), pod: Pod(`spec: {os: {name: linux}, nodeName: "2019"}`, both), outcome: Conflict, unchanged: true, says: words{"spec.os", `node "2019"`}},
		"a capital letter":             {nodes: mixed(), pod: Pod(`spec: {nodeSelector: {kubernetes.io/os: Windows}}`, both), outcome: Conflict, unchanged: true, says: words{`"Windows"`, "lower case"}},
		"a release as a label": {
			nodes: mixed(), pod: Pod(`spec: {nodeSelector: {node.kubernetes.io/windows-build: ltsc2019}}`, both), outcome: Conflict, unchanged: true, says: words{"like 10.0.17763"},
		},
	})
}

func TestLinux(t *testing.T) {
	check(t, map[string]situation{
		"Rancher's taint":      {nodes: nodes{Node("linux", Taint("cattle.io/os", "linux")), Node("2022")}, pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}},
		"one architecture":     {nodes: NodesOf("linux", "linux.arm64"), pod: Pod("", "index:linux_linux.arm64", "index:linux.arm64"), outcome: Linux, on: words{"linux.arm64"}},
		"386 runs on amd64":    {nodes: NodesOf("linux", "linux.arm64"), pod: Pod("", "single:linux.386"), outcome: Linux, on: words{"linux"}},
		"none in common":       {nodes: NodesOf("linux"), pod: Pod("", "index:linux", "index:linux.arm64"), outcome: Conflict, unchanged: true},
		"pinLinux off":         {policy: "pinLinux: false", nodes: mixed(), pod: Pod("", "index:linux"), outcome: Linux, unchanged: true},
		"tied to another arch": {nodes: NodesOf("linux.arm64"), pod: daemonPod("linux.arm64", "index:linux"), outcome: Conflict, unchanged: true},
	})
}

func TestUnreadableImages(t *testing.T) {
	check(t, map[string]situation{
		"nothing else known":     {nodes: mixed(), pod: Pod("", "missing:1", "index:linux_2022"), outcome: Unresolved, unchanged: true, says: words{`"a"`, "no such tag"}},
		"beside a Windows image": {nodes: mixed(), pod: Pod("", "missing:1", "index:2019"), outcome: Unresolved, class: "windows-2019", on: words{"2019"}},
		"beside a Linux image":   {nodes: mixed(), pod: Pod("", "missing:1", "index:linux"), outcome: Unresolved, on: words{"linux"}},
		"in a Windows pod":       {nodes: mixed(), pod: Pod(`spec: {os: {name: windows}}`, "missing:1"), outcome: Unresolved, class: "windows", on: words{"2019", "2022", "2025"}},
		"a conflict comes first": {nodes: mixed(), pod: Pod("", "missing:1", "index:2019", "index:linux"), outcome: Conflict, unchanged: true},
		"denied on request":      {policy: "onUnresolved: Deny", nodes: mixed(), pod: Pod("", "missing:1"), outcome: Unresolved, refused: true},
		"never pulled":           {nodes: mixed(), pod: Pod(`spec: {containers: [{imagePullPolicy: Never}]}`, "index:2019"), outcome: Unresolved, unchanged: true, says: words{"never pulled"}},
		"control characters":     {nodes: mixed(), pod: Pod("", "missing:\x1b[2J\n1"), outcome: Unresolved, unchanged: true, says: words{"(missing:?[2J?1)"}},
		"stated in its full form": {
			policy: `images: [{match: "docker.io/library/miss*", platforms: ["windows:2019"]}, {match: "*", platforms: [linux]}]`,
			nodes:  mixed(), pod: Pod("", "missing:1"), outcome: Placed, class: "windows-2019", on: words{"2019"},
		},
	})
}

func TestWhoWaitsOnARegistry(t *testing.T) {
	cluster := Cluster(GuestPolicy, Node("2022", OffersHyperV))
	for overlay, wanted := range map[string]words{
		``: {"index:2019"},
		`metadata: {annotations: {winfit.io/image-build: "2022"}}`:             nil,
		`spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}}`: nil,
		`metadata: {annotations: {winfit.io/image-build: unreadable}}`:         nil,
		`spec: {runtimeClassName: theirs}`:                                     nil,
		`metadata: {annotations: {winfit.io/image-build: "2019"}}`:             {"index:2019"}, // for its digest
	} {
		NewWithT(t).Expect(cluster.Examine(Pod(overlay, "index:2019", "index:2019"), nil).Wanted()).To(Equal(wanted), overlay)
	}
}
