package policy_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestArchitectures(t *testing.T) {
	check(t, map[string]situation{
		"one that lacks a build of the others": {
			nodes: NodesOf("2022", "2019.arm64"), pod: Pod("", "index:2022_2025.arm64"), outcome: Placed, class: "windows", on: words{"2022"},
			also: later(NodesOf("2022.arm64")),
		},
		"one that has them all stays open": {
			nodes: NodesOf("2022", "2019.arm64"), pod: Pod("", "index:2022_2022.arm64"), outcome: Placed, class: "windows", on: words{"2022"},
			also: later(NodesOf("2022.arm64"), "2022.arm64"),
		},
		"two with their own builds": {
			nodes: NodesOf("2019", "2025.arm64"), pod: Pod("", "index:2019_2025.arm64"), outcome: Placed, class: "windows", on: words{"2019", "2025.arm64"},
		},
		"beside a build that neither runs": {
			nodes: NodesOf("2019", "2022", "2025.arm64"), pod: Pod("", "index:2019_2025.arm64"), outcome: Placed, class: "windows", on: words{"2019", "2025.arm64"},
		},
		"or an architecture": {
			nodes: NodesOf("2019", "2019.386", "2025.arm64"), pod: Pod("", "index:2019_2025.arm64"), outcome: Placed, class: "windows", on: words{"2019", "2025.arm64"},
		},
		"a node with only the beta label": {
			nodes: nodes{Node("linux"), Node("linux.arm64", Virtual)}, pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}, also: namesBetaArch(true),
		},
		"that fits": {
			nodes: nodes{Node("linux-a"), Node("linux-b", Virtual)}, pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux-a"}, also: namesBetaArch(false),
		},
		"or has the stable one too": {
			nodes: nodes{Node("linux"), Node("linux.arm64", Label("beta.kubernetes.io/arch", "arm64"))}, pod: Pod("", "index:linux"),
			outcome: Linux, on: words{"linux"}, also: namesBetaArch(false),
		},
		"a native arm64 image": {nodes: NodesOf("linux", "linux.arm64"), pod: Pod("", "index:linux_linux.arm64"), outcome: Linux, on: words{"linux", "linux.arm64"}},
	})
}

func namesBetaArch(want bool) func(*WithT, *corev1.Pod) {
	return func(g *WithT, pod *corev1.Pod) {
		g.Expect(podspec.SelectorKeys(pod).Has("beta.kubernetes.io/arch")).To(Equal(want))
	}
}

func TestWhenAClassOfOneBuildWouldDoHarm(t *testing.T) {
	const old = "{build: 2019, labels: {pool: old}}"
	check(t, map[string]situation{
		"its nodes are closed": {nodes: nodes{Node("2019", Cordoned)}, pod: Pod("", "index:2019"), outcome: Placed, class: "windows", on: words{"2019"}},
		"unless the pod is tied to one": {
			nodes: nodes{Node("2019", NotReady)}, pod: Pod(`spec: {nodeName: "2019", tolerations: [{operator: Exists}]}`, "index:2019"),
			outcome: Placed, class: "windows-2019", on: words{"2019"},
		},
		"its image runs on any build": {
			nodes: NodesOf("2019"), pod: Pod(`spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}, `+
				`hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}`, "index:2019"),
			outcome: Placed, class: "windows", on: words{"2019"},
		},
		"nodes are not ruled out as pools are": {
			policy: "pools: [{build: 2022, labels: {pool: new}}]", nodes: nodes{Node("2019", Label("pool", "old")), Node("2022", Label("pool", "new"))},
			pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, also: later(nodes{Node("2025", Label("pool", "old"))}, "2025"),
		},
		"a pool that does not fit is": {
			policy: "pools: [" + old + "]", nodes: nodes{Node("2022", Label("pool", "new"))},
			pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, also: later(nodes{Node("2025", Label("pool", "old"))}),
		},
	})
}

func TestAnUnlabelledNodeBesideAllowedBuilds(t *testing.T) {
	check(t, map[string]situation{
		"only they are listed": {
			policy: "builds: {allow: [2022]}", nodes: NodesOf("windows", "2022", "2025"), pod: Pod("", "index:2022"),
			outcome: Placed, class: "windows-2022", on: words{"2022"},
		},
		"if there are several": {
			policy: "builds: {allow: [2022, 2025]}", nodes: NodesOf("windows", "2019", "2022", "2025"), pod: Pod("", "index:2022"),
			outcome: Placed, class: "windows", on: words{"2022", "2025"},
		},
	})
}

func TestAPodThatIsTiedToItsNode(t *testing.T) {
	tainted := Taint("db", "yes")
	check(t, map[string]situation{
		"is not warned of a taint on Linux": {nodes: nodes{Node("linux", tainted)}, pod: Pod("spec: {nodeName: linux}", "index:linux"), outcome: Linux, on: words{"linux"}},
		"nor on Windows":                    {nodes: nodes{Node("2019", tainted)}, pod: Pod(`spec: {nodeName: "2019"}`, "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"gets its selector, if no DaemonSet made it": {
			nodes: mixed(), pod: Pod("spec: {nodeName: linux}", "index:linux"), outcome: Linux, on: words{"linux"},
			also: func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Spec.NodeSelector).To(HaveKey(corev1.LabelOSStable)) },
		},
		"cannot have a VM with hostNetwork": {
			policy: HyperVPolicy, nodes: nodes{Node("2022", OffersHyperV)}, pod: Overlay(Pod(AsksHyperV, "index:2022"), `spec: {nodeName: "2022", hostNetwork: true}`),
			outcome: Conflict, refused: true, says: words{"hostNetwork"},
		},
	})
}

func TestImagesOfBothSystemsWithNoLinuxNode(t *testing.T) {
	const both, inPool = "index:linux_2022", "nodeSelector: {pool: gone}, "
	unsure := func(spec string) situation {
		return situation{nodes: NodesOf("linux"), pod: Pod("spec: {"+spec+"}", both), outcome: Linux, unchanged: true, warns: "cannot tell its OS"}
	}
	check(t, map[string]situation{
		"it selects only Windows nodes, which do not fit": {
			nodes: nodes{Node("linux"), Node("2019", Label("pool", "old"))}, pod: Pod("spec: {nodeSelector: {pool: old}}", both), outcome: Waiting, class: "windows", on: words{},
		},
		"it tolerates Linux":               unsure(inPool + "tolerations: [{key: os, value: linux}]"),
		"or a key that says nothing of it": unsure(inPool + "tolerations: [{key: team, value: windows}]"),
		"it tolerates Windows, and selects nothing": {
			pod: Pod("spec: {tolerations: [{key: os, value: windows}]}", both), outcome: Linux, on: words{}, warns: "Linux",
		},
	})
}

func TestWinfitSaysThatItChoseOnlyIfItDid(t *testing.T) {
	for name, c := range map[string]struct {
		policy, image string
		chose         bool
	}{
		"both systems":         {"", "index:linux_2022", true},
		"one":                  {"", "index:linux", false},
		"the pod is unchanged": {"pinLinux: false", "index:linux_2022", false},
	} {
		words := Decide(Cluster(c.policy, mixed()...), Pod("", c.image), nil).Message()
		NewWithT(t).Expect(strings.Contains(words, "spec.os")).To(Equal(c.chose), name+": "+words)
	}
}

func TestTheLimitsOfSomeRules(t *testing.T) {
	const follows = "spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}}"
	guests := nodes{Node("2022", OffersHyperV)}
	check(t, map[string]situation{
		"a DaemonSet follows no pod": {nodes: mixed(), pod: Overlay(Pod(ofDaemonSet, "index:linux_2022"), follows), outcome: Linux, on: words{"linux"}},
		"required Hyper-V needs the Linux selector, even on a virtual node": {
			namespace: map[string]string{RequireIsolationLabel: "hyperv"}, nodes: nodes{Node("linux", Virtual)}, pod: Pod("", "index:linux"), outcome: Linux, on: words{},
		},
		"a hidden Linux entry is nothing to Windows": {
			nodes: mixed(), pod: Pod("", "index:2019_linux.amd64.v3"), outcome: Placed, class: "windows-2019", on: words{"2019"},
		},
		"spec.os that is there is not recorded": {
			policy: "setPodOS: true", nodes: mixed(), pod: Pod("spec: {os: {name: windows}}", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"},
			also: func(g *WithT, pod *corev1.Pod) { g.Expect(injection.RecordOf(pod).OS).To(BeEmpty()) },
		},
		"nor set with no placement": {policy: "setPodOS: true", nodes: mixed(), pod: Pod(AsksHyperV, "index:2019"), outcome: Waiting, refused: true},
		"the host's own VM comes before a guest's, whatever the nodes' order": {
			policy: GuestPolicy, nodes: nodes{Node("2019", OffersHyperV), Node("2022", OffersHyperV)}, pod: Pod(AsksHyperV, "index:2019"),
			outcome: Placed, class: "windows-2019-hyperv", on: words{"2019"},
		},
		"an image that the policy describes has no digest": {
			policy: GuestPolicy + "\nimages: [{match: app, platforms: ['windows/amd64:2019']}]", nodes: guests, pod: Pod("", "app"),
			outcome: Placed, class: "windows-2019-on-2022-hyperv", on: words{"2022"}, warns: "digest",
		},
		"nor has one that cannot be read": {
			policy: GuestPolicy, nodes: guests, pod: Pod(`metadata: {annotations: {winfit.io/image-build: "2019"}}`, "missing:1"),
			outcome: Placed, class: "windows-2019-on-2022-hyperv", on: words{"2022"}, warns: "digest",
		},
	})
}

func TestASecondCallKeepsWhatItCannotImprove(t *testing.T) {
	const setOS = "setPodOS: true"
	linux := corev1.Container{Name: "mesh", Image: "index:linux"}
	asRoot := corev1.Container{Name: "mesh", Image: "index:linux", SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0))}}
	placed := func(spec, overlay string) *corev1.Pod {
		return Decide(Cluster(spec, mixed()...), Pod(overlay, "index:2019"), nil).Pod
	}
	check(t, map[string]situation{
		"winfit's spec.os, while it is valid": {policy: setOS, nodes: mixed(), pod: withContainer(placed(setOS, ""), linux), outcome: Conflict, unchanged: true},
		"the author's, always": {
			nodes: mixed(), pod: withContainer(placed("", "spec: {os: {name: windows}}"), asRoot), outcome: Conflict, unchanged: true,
		},
	})
}

func TestWhenTakeOverHoldsBack(t *testing.T) {
	keepsPool := func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Spec.NodeSelector).To(HaveKey("pool")) }
	check(t, map[string]situation{
		"the pod would only wait": {
			policy: takesOver + "\nbuilds: {allow: [2025]}", nodes: pools(), pod: Pod(inOldPool, "index:2019"), outcome: Waiting, class: "windows", on: words{}, also: keepsPool,
		},
		"its build is only declared": {
			policy: takesOver, nodes: pools(), pod: Overlay(Pod(inOldPool, "missing:1"), `metadata: {annotations: {winfit.io/image-build: "2019"}}`),
			outcome: Placed, class: "windows-2019", on: words{"2019"}, also: keepsPool,
		},
		"but not for HostProcess, whose images need no build": {
			policy: takesOver, nodes: nodes{Node("2019", Label("pool", "old")), Node("2022")}, pod: Overlay(Pod(inOldPool, "index:windows"), HostProcess),
			outcome: Placed, class: "windows", on: words{"2019", "2022"},
		},
	})
}
