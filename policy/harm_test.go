package policy_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/winfit/winfit/policy/message"
	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestImagesAsContainerdReadsThem(t *testing.T) {
	const hides = "lacks os.version"
	check(t, map[string]situation{
		"only the first entry with no version": {nodes: mixed(), pod: Pod("", "bare:2019_2022"), outcome: Placed, class: "windows-2019", on: words{"2019"}, warns: hides},
		"for each architecture":                {nodes: NodesOf("2019", "2025.arm64"), pod: Pod("", "bare:2019_2025.arm64"), outcome: Placed, class: "windows", on: words{"2019", "2025.arm64"}},
		"which can make a conflict":            {nodes: mixed(), pod: Pod("", "single:2022", "bare:linux_2019_2022"), outcome: Conflict, unchanged: true, says: words{`"b"`}, warns: hides},
		"but is nothing to a Linux pod":        {nodes: mixed(), pod: Pod("", "bare:linux_2019_2022"), outcome: Linux, on: words{"linux"}},
		"nor to HostProcess":                   {nodes: mixed(), pod: Pod(HostProcess, "bare:2019_2022"), outcome: Placed, class: "windows", on: words{"2019", "2022", "2025"}},
		"nor to a pinned digest": {
			policy: GuestPolicy, nodes: nodes{Node("2022", OffersHyperV)}, pod: Pod("", "bare:2016_2019"),
			outcome: Placed, class: "windows-2019-on-2022-hyperv", on: words{"2022"}, also: images("bare:2016_2019@" + Digest("2019")),
		},
		"only the first with no platform": {nodes: mixed(), pod: Pod("", "unlisted:2019_linux"), outcome: Placed, class: "windows-2019", on: words{"2019"}, warns: hides},
		"32-bit arm on arm64":             {nodes: NodesOf("linux.arm64"), pod: Pod("", "single:linux.arm"), outcome: Linux, on: words{"linux.arm64"}},
		"after a native node":             {nodes: NodesOf("linux", "linux.arm64"), pod: Pod("", "index:linux_linux.arm"), outcome: Linux, on: words{"linux"}},
		"that it can use":                 {nodes: nodes{Node("linux", Taint("db", "")), Node("linux.arm64")}, pod: Pod("", "index:linux_linux.arm"), outcome: Linux, on: words{"linux.arm64"}},
		"no amd64 variant above v1":       {nodes: NodesOf("linux", "linux.arm64"), pod: Pod("", "index:linux.amd64.v3_linux.arm64"), outcome: Linux, on: words{"linux.arm64"}},
		"a mesh's placeholder":            {policy: "onUnresolved: Deny", nodes: mixed(), pod: Pod("", "auto", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
	})
}

func TestWhatAnAutoscalerCanStillStart(t *testing.T) {
	const pools = "pools: [{build: 2019, labels: {pool: old, tier: win}}, {build: 2022, labels: {pool: new, tier: win}}]"
	const spotPool = "pools: [{build: 2019, labels: {capacity: spot, nodegroup: old}}]"
	onDemand := nodes{Node("2022", Label("capacity", "on-demand"), Label("nodegroup", "new"))}
	spot := nodes{Node("2025", Label("capacity", "spot"))}
	noAffinity := func(g *WithT, pod *corev1.Pod) {
		g.Expect(pod.Annotations[InjectedAnnotation]).NotTo(ContainSubstring("affinity"))
	}
	check(t, map[string]situation{
		"a newer build, while all nodes are 2022": {
			nodes: NodesOf("2022"), pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, also: later(NodesOf("2019", "2025", "windows"), "2025", "windows"),
		},
		"unless the pod rules it out": {
			nodes: NodesOf("2022"), pod: Pod("spec: {"+Required(`{matchExpressions: [{key: node.kubernetes.io/windows-build, operator: In, values: [10.0.20348]}]}`)+"}", "index:2022"),
			outcome: Placed, class: "windows-2022", on: words{"2022"},
		},
		"a DaemonSet's pod is pinned to no build": {nodes: mixed(), pod: daemonPod("2022", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, also: noAffinity},
		"nor to Linux": {nodes: mixed(), pod: daemonPod("linux", "index:linux_2022"), outcome: Linux, unchanged: true},
		"but for required isolation": {
			namespace: map[string]string{RequireIsolationLabel: "hyperv"}, nodes: mixed(), pod: daemonPod("linux", "index:linux"), outcome: Linux, on: words{"linux"},
			also: func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Spec.NodeSelector).To(HaveKey(corev1.LabelOSStable)) },
		},
		"an unlabelled node that it could use": {nodes: NodesOf("2022", "windows"), pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, also: later(NodesOf("2025"), "2025")},
		"one that it could not": {
			nodes: nodes{Node("2022"), Node("windows", Taint("virtual", ""))}, pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, also: later(NodesOf("windows-new"), "windows-new"),
		},
		"not a declared pool of the wrong build": {
			policy: pools, pod: Pod("", "index:2022"), outcome: Placed, class: "windows",
			also: later(nodes{Node("windows-old", Label("pool", "old"), Label("tier", "win")), Node("windows-new", Label("pool", "new"), Label("tier", "win"))}, "windows-new"),
		},
		"by its name, not its capacity type": {
			policy: spotPool, nodes: onDemand, pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}, also: later(spot, "2025"),
		},
		"and never by what the pod asks for": {
			policy: "pools: [{build: 2019, labels: {capacity: spot}}]", nodes: onDemand, pod: Pod("spec: {nodeSelector: {capacity: spot}}", "index:2022"),
			outcome: Waiting, class: "windows", also: later(spot, "2025"),
		},
		"by a label that no fitting node shares": {policy: pools, nodes: nodes{Node("2025", Label("pool", "old"))}, pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2025"}},
		"not an architecture that it lacks":      {nodes: NodesOf("linux"), pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}, also: later(NodesOf("linux.arm64"))},
		"a declared Linux pool":                  {policy: "pools: [{os: linux}]", nodes: NodesOf("2022"), pod: Pod("", "index:linux_2022"), outcome: Linux, also: later(NodesOf("linux"), "linux")},
	})
}

func TestWhatANodeOrANamespaceWouldRefuse(t *testing.T) {
	const onlyDefaults = `[{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]`
	noTolerations := func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Spec.Tolerations).To(BeEmpty()) }
	tainted := nodes{Node("2022", OffersHyperV, Taint("os", "windows"))}
	check(t, map[string]situation{
		"a handler that one node lacks": {nodes: nodes{Node("2019-a"), Node("2019-b", Handlers("house")), Node("2022")}, pod: Pod("", "index:2019"), outcome: Placed, on: words{"2019-a", "2019-b"}},
		"one that it lists":             {nodes: nodes{Node("2019", Handlers("runhcs-wcow-process"))}, pod: Pod("", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"Docker":                        {nodes: nodes{Node("2022", Docker)}, pod: Pod("", "index:2022"), outcome: Placed, on: words{"2022"}},
		"a Hyper-V handler": {
			policy: HyperVPolicy, nodes: nodes{Node("2022", OffersHyperV, Handlers("runhcs-wcow-process"))}, pod: Pod(AsksHyperV, "index:2022"),
			outcome: Waiting, refused: true, says: words{`lacks the handler "runhcs-wcow-hypervisor"`},
		},
		"a class's tolerations":  {whitelist: onlyDefaults, nodes: mixed(), pod: Pod("", "index:2022"), outcome: Placed, on: words{"2022", "2025"}, also: noTolerations},
		"a class that has none":  {whitelist: onlyDefaults, nodes: mixed(), pod: Pod("", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"those that are allowed": {whitelist: `[{"key": "os", "operator": "Exists"}]`, nodes: tainted, pod: Pod("", "index:2022"), outcome: Placed, on: words{"2022"}},
		"a Linux pod's":          {whitelist: onlyDefaults, nodes: nodes{Node("linux"), Node("linux-b", Taint("os", "linux"))}, pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}},
		"a Hyper-V class's":      {whitelist: onlyDefaults, policy: HyperVPolicy, nodes: tainted, pod: Pod(AsksHyperV, "index:2022"), outcome: Waiting, refused: true, says: words{"tolerationsWhitelist"}},
		"no assumed taints":      {policy: "classes: {assumedTaints: []}", nodes: mixed(), pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025"}, also: noTolerations},
		"other ones": {
			policy: "classes: {assumedTaints: [{key: sku, value: win, effect: NoSchedule}]}", pod: Pod("", "index:2022"), outcome: Waiting, class: "windows",
			also: later(nodes{Node("2022-a", Taint("sku", "win")), Node("2022-b", Taint("os", "windows"))}, "2022-a"),
		},
		"an OS taint in capitals": {nodes: nodes{Node("2019", Taint("OS", "Windows"))}, pod: Pod("", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"a virtual node": {
			nodes: nodes{Node("linux"), Node("linux-v", Virtual, Label("type", "v")), Node("2022", Label("type", "v"))}, pod: Pod("spec: {nodeSelector: {type: v}}", "index:linux"),
			outcome: Linux, on: words{"linux-v"},
		},
		"one that alone is native": {nodes: nodes{Node("linux", Virtual), Node("linux.arm64")}, pod: Pod("", "index:linux_linux.arm"), outcome: Linux, on: words{"linux"}},
		"one that alone is open": {
			nodes: nodes{Node("linux", Cordoned), Node("linux-v", Virtual), Node("2022", Virtual)}, pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux", "linux-v"},
		},
		"one of the wrong architecture": {nodes: nodes{Node("linux", Virtual), Node("linux.arm64", Virtual)}, pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}},
		"a virtual Windows node":        {nodes: nodes{Node("linux"), Node("2019", Virtual)}, pod: Pod("", "index:2019"), outcome: Placed, on: words{"2019"}},
		"pod-level resources":           {nodes: mixed(), pod: Pod(`spec: {resources: {limits: {cpu: 1}}}`, "index:2022"), outcome: Conflict, unchanged: true, says: words{"spec.resources"}},
	})
}

func TestAPodWithNoNodeKeepsItsOutcomeAndIsWarned(t *testing.T) {
	const deny, inPool = "onNoFit: Deny", `spec: {nodeSelector: {pool: win}}`
	pool := nodes{Node("linux"), Node("2022", Label("pool", "win"), Taint("os", "windows"))}
	check(t, map[string]situation{
		"its architecture":            {policy: deny, nodes: mixed(), pod: Pod("", "single:linux.arm64"), outcome: Linux, warns: "is built for Linux (arm64)", also: later(NodesOf("linux.arm64"), "linux.arm64")},
		"its selector":                {policy: deny, nodes: mixed(), pod: Pod(inPool, "index:linux"), outcome: Linux, warns: "pool=win"},
		"a taint":                     {policy: deny, nodes: nodes{Node("2022", Taint("sku", "win"))}, pod: Pod("", "index:2022"), outcome: Placed, class: "windows", warns: "sku=win"},
		"both systems, and no node":   {policy: deny, nodes: pool, pod: Pod(inPool, "index:linux_2022"), outcome: Linux, unchanged: true, warns: "cannot tell its OS"},
		"both, and a Windows pool":    {nodes: nodes{Node("linux"), Node("2022", Label("pool", "win"))}, pod: Pod(inPool, "index:linux_2022"), outcome: Placed, class: "windows", on: words{"2022"}},
		"both, and a toleration":      {nodes: NodesOf("linux"), pod: Overlay(Pod(inPool, "index:linux_2022"), `spec: {tolerations: [{key: os, value: Windows}]}`), outcome: Waiting, class: "windows"},
		"both, and Linux is reserved": {nodes: nodes{Node("linux", Taint("db", "")), Node("2022")}, pod: Pod("", "index:linux_2022"), outcome: Placed, class: "windows", on: words{"2022"}},
		"the old annotation": {
			nodes: mixed(), pod: Pod(`metadata: {annotations: {experimental.windows.kubernetes.io/isolation-type: hyperv}}`, "index:2019"),
			outcome: Placed, class: "windows-2019", on: words{"2019"}, warns: IsolationAnnotation,
		},
		"a Linux DaemonSet under Hyper-V": {policy: "isolation: HyperV", nodes: mixed(), pod: daemonPod("2022", "index:linux"), outcome: Conflict, unchanged: true},
		"where that is required":          {namespace: map[string]string{RequireIsolationLabel: "hyperv"}, nodes: mixed(), pod: daemonPod("2022", "index:linux"), outcome: Conflict, refused: true},
	})
}

func TestAPodThatIsFullOfAnnotations(t *testing.T) {
	g, cluster := NewWithT(t), Cluster(HyperVPolicy, Node("2019", OffersHyperV))
	withRoom := func(overlay string, room int) *corev1.Pod {
		pod := Overlay(Pod("metadata: {annotations: {a: ''}}", "index:2019"), overlay)
		pod.Annotations["a"] = strings.Repeat("x", apivalidation.TotalAnnotationSizeLimitB-room)
		return pod
	}
	tight := Decide(cluster, withRoom("", 250), nil).Pod
	g.Expect(className(tight)).To(Equal("windows-2019"))
	g.Expect(apivalidation.ValidateAnnotationsSize(tight.Annotations)).To(Succeed())

	full := withRoom("", 10)
	d := Decide(cluster, full, nil)
	g.Expect(d.Pod == full).To(BeTrue())
	g.Expect(message.Each(d.Warnings)).To(ConsistOf(ContainSubstring("no room")))
	g.Expect(className(Decide(cluster, withRoom(AsksHyperV, 40), nil).Pod)).To(Equal("windows-2019-hyperv"), "it must not get out of its VM so")
}
