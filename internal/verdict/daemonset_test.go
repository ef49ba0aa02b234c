package verdict_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestADaemonSetIsJudgedOnEachNodeAndPinCuresIt(t *testing.T) {
	all := nodes{Node("linux"), Node("2019"), Node("2022", Cordoned), Node("2025", Taint("os", "windows"))}
	for name, c := range map[string]struct {
		situation
		pinnedTo words
	}{
		"it runs wherever it goes": {situation{pod: Pod("", "index:linux_2019", "index:linux_2019"), nodes: all[:2], verdict: verdict.Starts}, words{"linux", "2019"}},
		"it misses a tainted pool": {situation{pod: Pod("", "index:linux_2019_2022"), verdict: verdict.MayNotStart, codes: codes{tainted}, says: words{"no pod on 2025"}}, words{"linux", "2019", "2022", "2025"}},
		"it lacks a build":         {situation{pod: Pod("", "index:linux_2022"), verdict: verdict.MayNotStart, codes: codes{mismatch, tainted}, says: words{"NotIn (2016,"}}, words{"linux", "2022", "2025"}},
		"it lacks Windows":         {situation{pod: Pod("", "index:linux"), verdict: verdict.MayNotStart, codes: codes{mismatch}, says: words{`{"nodeSelector":{"kubernetes.io/os":"linux"}}`}}, words{"linux"}},
		"it lacks Linux":           {situation{pod: Pod("", "index:2022"), verdict: verdict.MayNotStart, codes: codes{mismatch, tainted}, says: words{`"tolerations"`}}, words{"2022", "2025"}},
		"it relies on a class": {
			situation{pod: Pod("spec: {runtimeClassName: house}", "index:2019"), verdict: verdict.MayNotStart, codes: codes{notSelected}, says: words{"ignores RuntimeClasses"}}, words{"2019"},
		},
		"a taint leaves it no node": {situation{pod: Pod("spec: {nodeSelector: {kubernetes.io/hostname: '2025'}}", "index:2025"), verdict: verdict.WontStart, codes: codes{tainted}}, words{"2025"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			if c.nodes == nil {
				c.nodes = all
			}
			e, w := evaluatorOf("", c.nodes, c.pod), workload.New(workload.DaemonSet, "team", "agent", c.pod)
			c.expect(g, e.Evaluate(w))

			w.Pod = e.Pin(w).Pod
			pinned := e.Evaluate(w)
			g.Expect(pinned.Verdict).To(Equal(verdict.Starts))
			g.Expect(verdict.NodeNames(pinned.Where(verdict.Group.MayUse))).To(ConsistOf(c.pinnedTo))
		})
	}
}

func TestOtherDaemonSets(t *testing.T) {
	const ds = workload.DaemonSet
	tainted2022 := nodes{Node("linux"), Node("2022", Taint("os", "windows"))}
	check(t, map[string]situation{
		"for nodes that the cluster lacks": {kind: ds, nodes: NodesOf("linux"), pod: Pod(onWindows, "index:2022"), verdict: verdict.Starts},
		"for none that could exist":        {kind: ds, nodes: NodesOf("linux"), pod: Pod(onWindows, "index:linux"), verdict: verdict.WontStart, codes: codes{mismatch}},
		"for nodes that all repel it":      {kind: ds, nodes: nodes{Node("2022", Taint("db", ""))}, pod: Pod(onWindows, "index:2022"), verdict: verdict.WontStart, codes: codes{tainted}},
		"where no selector would help": {
			kind: ds, nodes: NodesOf("linux"), pod: Pod("spec: {runtimeClassName: gone}", "index:linux"), verdict: verdict.WontStart, codes: codes{reason.CodeClassMissing}, lacks: words{"selector"},
		},
		"rightly kept off by a taint":   {kind: ds, nodes: tainted2022, pod: Pod("", "index:linux"), verdict: verdict.Starts},
		"unread, and meant for Windows": {kind: ds, nodes: tainted2022, pod: Pod(onWindows, "missing:1"), verdict: verdict.WontStart, codes: codes{tainted}},
		"unread, and silent":            {kind: ds, nodes: tainted2022, pod: Pod("", "missing:1"), verdict: verdict.Unknown, codes: codes{reason.CodeImageUnknown}},
		"while its nodes reboot":        {kind: ds, nodes: nodes{Node("2022", NotReady)}, pod: Pod("", "index:2022"), verdict: verdict.WontStart, codes: codes{closed}, curable: true},
		"beyond its namespace's selector": {
			kind: ds, namespace: `metadata: {annotations: {scheduler.alpha.kubernetes.io/node-selector: "pool=a"}}`, nodes: nodes{Node("linux-a", Label("pool", "a")), Node("linux-b")},
			pod: Pod("", "index:linux"), verdict: verdict.MayNotStart, codes: codes{notSelected}, says: words{"on linux-b", "stays Pending"},
		},
	})
}

func TestPinSaysWhatOneTemplateCannotSolve(t *testing.T) {
	for name, c := range map[string]struct {
		policy   string
		nodes    nodes
		kind     workload.Kind
		template *corev1.Pod
		says     string
	}{
		"a class would drop a build":   {HyperVPolicy, nodes{Node("2019", OffersHyperV), Node("2022", OffersHyperV)}, workload.DaemonSet, Pod(AsksHyperV, "index:2019_2022"), `off the node "2019"`},
		"a Linux architecture is left": {"", NodesOf("linux", "linux.s390x", "2022"), workload.DaemonSet, Pod("", "index:linux_2022"), "cannot start on linux.s390x"},
		"a node lacks Hyper-V":         {"isolation: HyperV\n" + HyperVPolicy, NodesOf("linux", "2022"), workload.DaemonSet, Pod("", "index:linux_2022"), "cannot start on 2022"},
		"pinLinux is no obstacle":      {"pinLinux: false", NodesOf("linux", "2022"), workload.DaemonSet, Pod("", "index:linux"), ""},
	} {
		pinned := evaluatorOf(c.policy, c.nodes, c.template).Pin(workload.New(c.kind, "team", "agent", c.template))
		NewWithT(t).Expect(pinned.Succeeded()).To(Equal(c.says == ""), name)
		NewWithT(t).Expect(message.All(pinned.Problems)).To(ContainSubstring(c.says), name)
	}
}

func TestADaemonSetThatGetsNoPod(t *testing.T) {
	const ds = workload.DaemonSet
	fenced := nodes{Node("linux"), Node("2022", Taint("db", "yes"))}
	check(t, map[string]situation{
		"behind a taint that is no OS's": {kind: ds, nodes: fenced, pod: Pod("", "index:linux_2022"), verdict: verdict.Starts},
		"even on every node":             {kind: ds, nodes: fenced[1:], pod: Pod("", "index:2022"), verdict: verdict.Starts},
		"unless it asks for those":       {kind: ds, nodes: fenced, pod: Pod(onWindows, "index:2022"), verdict: verdict.WontStart, codes: codes{tainted}},
		"in a pool that is empty":        {kind: ds, policy: "pools: [{build: 2022}]", pod: Pod(onWindows, "index:2022"), verdict: verdict.Starts},
	})
}

func TestWhatPinLeavesAsItIs(t *testing.T) {
	for name, c := range map[string]struct {
		policy   string
		template *corev1.Pod
	}{
		"an unreadable image": {"", Pod("", "index:2022", "missing:1")},
		"a pod to be denied":  {"onNoFit: Deny", Pod("", "index:2016")},
	} {
		pinned := evaluatorOf(c.policy, mixed(), c.template).Pin(workload.New(workload.Deployment, "team", "w", c.template))
		NewWithT(t).Expect(pinned.Pod).To(Equal(c.template), name)
		NewWithT(t).Expect(pinned.Succeeded()).To(BeFalse(), name)
	}
}

func TestPinKeepsADaemonSetOnBothSystemsUnlessItNamesOne(t *testing.T) {
	all := NodesOf("linux", "linux.arm64", "2019", "2022", "2022.arm64")
	pinned := func(overlay string) *corev1.Pod {
		template := Pod(overlay, "index:linux_linux.arm64_2022_2022.arm64")
		return evaluatorOf("", all, template).Pin(workload.New(workload.DaemonSet, "team", "w", template)).Pod
	}
	NewWithT(t).Expect(Schedulable(pinned(""), all)).To(ConsistOf("linux", "linux.arm64", "2022", "2022.arm64"))
	NewWithT(t).Expect(Schedulable(pinned("spec: {os: {name: linux}}"), all)).To(ConsistOf("linux", "linux.arm64"))
}

func TestPinIsNotAdvisedWhereItWouldNotHelp(t *testing.T) {
	const ds = workload.DaemonSet
	check(t, map[string]situation{
		"it changes nothing": {kind: ds, nodes: mixed(), pod: Pod(onLinux, "index:2022"), verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"selector"}},
		"it leaves a fault": {
			kind: ds, nodes: NodesOf("linux", "linux.s390x", "2019", "2022"), pod: Pod("", "index:linux_2022"),
			verdict: verdict.MayNotStart, codes: codes{mismatch}, lacks: words{"nodeAffinity"},
		},
	})
}
