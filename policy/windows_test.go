package policy_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy"
	. "github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestProcessIsolation(t *testing.T) {
	check(t, map[string]situation{
		"one build fits":  {nodes: mixed(), pod: Pod("", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"two builds fit":  {nodes: mixed(), pod: Pod("", "single:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025"}, also: later(NodesOf("2016", "23h2", "windows"), "23h2", "windows")},
		"an init narrows": {nodes: mixed(), pod: Pod(`spec: {initContainers: [{name: i, image: "index:2025"}]}`, "index:2022"), outcome: Placed, class: "windows-2025", on: words{"2025"}},
		"23H2 runs 2022":  {nodes: NodesOf("23h2"), pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"23h2"}},
		"an unknown host": {nodes: NodesOf("26200", "2022"), pod: Pod("", "index:2025"), outcome: Placed, class: "windows", on: words{"26200"}},
		"an admin's row":  {policy: `compatibility: [{host: 2025, runs: [2025]}, {host: 23h2, runs: [2025]}]`, nodes: mixed(), pod: Pod("", "index:2022"), outcome: Placed, class: "windows-2022", on: words{"2022"}},
		"no stated build": {nodes: NodesOf("2019", "windows"), pod: Pod("", "index:windows"), outcome: Placed, class: "windows", on: words{"2019", "windows"}, warns: "names no Windows build"},
		"unlabelled nodes are avoided": {
			nodes: nodes{Node("2022"), Node("2025"), Node("windows-a"), Node("windows-b", Label(corev1.LabelWindowsBuild, "ltsc2022"))},
			pod:   Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025"},
		},
		"a cordoned build makes room for the next": {
			nodes: nodes{Node("2022", Cordoned)}, pod: Pod("", "index:2022"),
			outcome: Placed, class: "windows", on: words{"2022"}, says: words{"cordoned"}, also: later(NodesOf("2019", "2025"), "2025"),
		},
		"only OS taints are tolerated": {
			nodes: nodes{Node("2019-a", Taint("os", "Windows")), Node("2019-b", Taint("windows", "true")), Node("2019-spot", Taint("spot", "1"))},
			pod:   Pod("", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019-a", "2019-b"},
		},
		"a class's own tolerations open a node": {
			policy: `classes: {prefix: win, tolerations: [{key: spot, operator: Exists}]}`, nodes: nodes{Node("2019", Taint("spot", "1"))},
			pod: Pod("", "index:2019"), outcome: Placed, class: "win-2019", on: words{"2019"},
		},
		"each term is narrowed, and an empty one stays empty": {
			nodes: nodes{Node("2019", Label("z", "a")), Node("2022", Label("z", "a")), Node("2025-b", Label("z", "b")), Node("2025-c")},
			pod: Pod("spec: {"+Required(`{}, {matchExpressions: [{key: z, operator: In, values: [a]}]}, {matchExpressions: [{key: z, operator: In, values: [b]}]}`)+"}",
				"index:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025-b"},
		},
		"a hostname selects": {nodes: NodesOf("2022-a", "2022-b", "2025"), pod: Pod(`spec: {nodeSelector: {kubernetes.io/hostname: 2022-b}}`, "index:2022"), outcome: Placed, class: "windows", on: words{"2022-b"}},
		"a declared pool fits a template with no build label": {
			policy: `{onNoFit: Deny, pools: [{build: ltsc2019, labels: {pool: burst}}]}`, nodes: NodesOf("2022"), pod: Pod(`spec: {nodeSelector: {pool: burst}}`, "index:2019"),
			outcome: Placed, class: "windows", also: later(nodes{Node("windows", Label("pool", "burst"), Taint("os", "windows"))}, "windows"),
		},
		"HostProcess needs no build":     {nodes: mixed(), pod: Pod(HostProcess, "bare:2019"), outcome: Placed, class: "windows", on: words{"2019", "2022", "2025"}},
		"but its index must be pullable": {nodes: mixed(), pod: Pod(HostProcess, "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"another architecture's class":   {nodes: NodesOf("2025", "2025.arm64"), pod: Pod("", "index:2025.arm64"), outcome: Placed, class: "windows-2025-arm64", on: words{"2025.arm64"}},
		"both architectures":             {nodes: NodesOf("2022", "2025.arm64"), pod: Pod("", "index:2022_2025.arm64"), outcome: Placed, class: "windows", on: words{"2022", "2025.arm64"}},
		"another architecture's builds do not count": {
			nodes: NodesOf("2022", "2025"), pod: Pod("", "index:2022_2019.arm64"), outcome: Placed, class: "windows", on: words{"2022", "2025"}, also: later(NodesOf("2019")),
		},
		"builds that differ by architecture": {
			nodes: NodesOf("2019", "2025", "2025.arm64"), pod: Pod("", "index:2019_2025.arm64"), outcome: Placed, class: "windows", on: words{"2025.arm64"},
		},
		"a DaemonSet's pod gets its node's class": {nodes: mixed(), pod: daemonPod("2025", "index:linux_2025"), outcome: Placed, class: "windows-2025", on: words{"2025"}},
		"so does one with a nodeName":             {nodes: nodes{Node("2019", Cordoned), Node("2025")}, pod: Pod(`spec: {nodeName: "2019"}`, "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
	})
}

func TestWhenNothingFits(t *testing.T) {
	check(t, map[string]situation{
		"no node of the build": {
			nodes: NodesOf("linux", "2022", "2025"), pod: Pod("", "index:2019", "index:2019_2022"), outcome: Waiting, class: "windows", also: later(NodesOf("2016", "2019"), "2019"),
			says: words{`container "a" (index:2019) is built for Windows Server 2019, but the Windows nodes run 2022 and 2025; rebuild it on ltsc2022, or add a 2019 pool`},
		},
		"no Windows node":            {nodes: NodesOf("linux"), pod: Pod("", "index:2022"), outcome: Waiting, class: "windows", says: words{"there is no Windows node", "add a 2022 pool"}},
		"a selector that none meets": {nodes: mixed(), pod: Pod(`spec: {nodeSelector: {disk: ssd}}`, "index:2022"), outcome: Waiting, class: "windows", says: words{"selector"}},
		"builds that share no host":  {nodes: mixed(), pod: Pod("", "index:2019", "index:2022"), outcome: Conflict, unchanged: true, says: words{`"a"`, `"b"`, "one base"}},
		"an affinity that rules the build out": {
			nodes: mixed(), pod: Pod("spec: {"+Required(`{matchExpressions: [{key: node.kubernetes.io/windows-build, operator: In, values: [10.0.20348]}]}`)+"}", "index:2019"),
			outcome: Conflict, unchanged: true, says: words{"affinity"},
		},
		"a tied node of another build": {policy: "onNoFit: Deny", nodes: mixed(), pod: daemonPod("2022", "index:2019"), outcome: Conflict, unchanged: true, says: words{`node "2022"`}},
		"a tied node that is not seen": {nodes: mixed(), pod: daemonPod("new", "index:linux_2022"), outcome: Waiting, unchanged: true, says: words{`"new"`}},
		"denied on request":            {policy: "onNoFit: Deny", nodes: mixed(), pod: Pod("", "index:2019", "index:linux"), outcome: Conflict, refused: true},
	})
}

func TestOnlyClassesThatExistAndAreOursAreInjected(t *testing.T) {
	g := NewWithT(t)
	config, all := Config(HyperVPolicy), nodes{Node("2019", OffersHyperV, Taint("os", "win")), Node("2022")}
	matrix := runtimeclasses.Compute(config, all)
	decide := func(pod *corev1.Pod, taken ...string) policy.Decision {
		var theirs []*nodev1.RuntimeClass
		for _, name := range taken {
			theirs = append(theirs, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		return Decide(policy.NewCluster(config, "", all, matrix.Over(theirs)), pod, nil)
	}

	fallback := decide(Pod("", "index:2019"), "windows-2019").Pod
	g.Expect(className(fallback)).To(Equal("windows"))
	g.Expect(Schedulable(fallback, all)).To(ConsistOf("2019"))

	classless := decide(Pod("", "index:2019"), "windows-2019", "windows").Pod
	g.Expect(classless.Spec.RuntimeClassName).To(BeNil())
	g.Expect(Schedulable(classless, all)).To(ConsistOf("2019"))

	isolated := decide(Pod(AsksHyperV, "index:2019"), "windows-2019-hyperv")
	g.Expect(isolated.Refused).To(BeTrue())
	g.Expect(isolated.Message()).To(ContainSubstring("windows-2019-hyperv is missing"))
}

func TestThePatchIsBoundedWhenManyNodesLackTheLabel(t *testing.T) {
	all := NodesOf("2022", "2025")
	for i := range 500 {
		all = append(all, Node(fmt.Sprint("windows-", i)))
	}
	pod := Decide(Cluster("", all...), Pod("", "index:2022"), nil).Pod
	NewWithT(t).Expect(Schedulable(pod, all)).To(ConsistOf("2022", "2025"))
	NewWithT(t).Expect(pod.Size()).To(BeNumerically("<", 2000))
}

func TestGroupsDoNotGrowWithTheCluster(t *testing.T) {
	var all nodes
	for i := range 2000 {
		all = append(all, Node(fmt.Sprint("2022-", i), Label("pool", fmt.Sprint(i%4)), Label("rack", fmt.Sprint(i))))
	}
	cluster := Cluster("", all...)
	for selector, groups := range map[string]int{"{}": 1, `{pool: "1"}`: 4, "{kubernetes.io/hostname: 2022-7}": 2, "{unheard: of}": 1} {
		NewWithT(t).Expect(cluster.Groups(Pod("spec: {nodeSelector: "+selector+"}"))).To(HaveLen(groups), selector)
	}
}
