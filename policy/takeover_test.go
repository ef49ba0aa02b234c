package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/injection"
	. "github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
	. "github.com/winfit/winfit/test/support/fixture"
)

const (
	takesOver = "takeOver: {selectors: [node.kubernetes.io/windows-build, pool], classes: [house, vm, dedicated, gone]}"
	on2019    = "spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}"
	inOldPool = "spec: {nodeSelector: {pool: old}}"
)

func pools() nodes {
	return nodes{Node("linux", Label("pool", "web")), Node("2019", Label("pool", "old")), Node("2022", Label("pool", "new"))}
}

func TestSelectorsAreTakenOver(t *testing.T) {
	of := func(overlay, image string, outcome Outcome, class string, on ...string) situation {
		return situation{policy: takesOver, nodes: pools(), pod: Pod(overlay, image), outcome: outcome, class: class, on: on}
	}
	buildless, audited := of("spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763, pool: gone}}", "single:windows", Placed, "windows-2019", "2019"), of(on2019, "index:2022", Placed, "")
	onlyPool := of(inOldPool, "single:windows", Placed, "windows", "2019")
	audited.policy, audited.unchanged, audited.says = takesOver+"\nmode: Audit", true, words{"Audit", "takes over the nodeSelector node.kubernetes.io/windows-build=10.0.17763"}
	onlyPool.warns = "names no Windows build"
	check(t, map[string]situation{
		"the pod still says Windows": of(on2019, "index:linux_2019_2022", Placed, "windows", "2019", "2022"),
		"by its pool too":            of(inOldPool, "index:linux_2019_2022", Placed, "windows", "2019", "2022"),
		"a misspelt build":           of(`spec: {nodeSelector: {node.kubernetes.io/windows-build: "2019"}}`, "index:2022", Placed, "windows", "2022"),
		"an affinity's emptied term lets in all": of("spec: {"+Required("{matchExpressions: [{key: pool, operator: In, values: [old]}]}, {matchExpressions: [{key: zone, operator: Exists}]}")+"}",
			"index:2019_2022", Placed, "windows", "2019", "2022"),
		"the rest of a term stays": of("spec: {"+Required("{matchExpressions: [{key: pool, operator: In, values: [gone]}, {key: kubernetes.io/hostname, operator: NotIn, values: ['2022']}]}")+"}",
			"index:2019_2022", Placed, "windows", "2019"),
		"not a Linux pod's":                      of("spec: {nodeSelector: {pool: web}}", "index:linux_2022", Linux, "", "linux"),
		"not while an image is unread":           of("spec: {os: {name: windows}, nodeSelector: {pool: old}}", "missing:1", Unresolved, "windows", "2019"),
		"not unless it is then placed":           of(inOldPool, "index:2025", Waiting, "windows"),
		"not the build of a buildless image":     buildless,
		"nor the pool that stands for its build": onlyPool,
		"not in Audit mode":                      audited,
	})
}

func clusterWithClasses(spec string, all ...*corev1.Node) *policy.Cluster {
	var classes []*nodev1.RuntimeClass
	for name, rest := range map[string]string{
		"house":     "handler: runhcs-wcow-process, overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {pool: old, team: a}, tolerations: [{key: house}]}",
		"dedicated": "handler: runhcs-wcow-process, scheduling: {tolerations: [{key: dedicated, operator: Exists}]}",
		"vm":        "handler: runhcs-wcow-hypervisor", "unlisted": "handler: runhcs-wcow-process",
	} {
		classes = append(classes, Overlay(&nodev1.RuntimeClass{}, "{metadata: {name: "+name+"}, "+rest+"}"))
	}
	matrix := runtimeclasses.Compute(Config(spec), all)
	return policy.NewCluster(Config(spec), "winfit-system", all, matrix.Over(classes))
}

func TestClassesAreTakenOver(t *testing.T) {
	g, cluster := NewWithT(t), clusterWithClasses(takesOver, pools()...)
	of := func(class, image string) *corev1.Pod { return Pod("spec: {runtimeClassName: "+class+"}", image) }

	// The API server merges a class into its pod before it calls webhooks. The plugin does not.
	sent := cluster.WithClassScheduling(of("house", "index:linux_2022"))
	d := Decide(cluster, sent, nil)
	g.Expect(d.Message()).To(HaveSuffix("winfit takes over the class house"))
	admitted := applyPatch(sent, d.Pod)
	g.Expect(admitted.Spec).To(Equal(applyPatch(sent, Decide(cluster, of("house", "index:linux_2022"), nil).Pod).Spec))
	g.Expect(admitted.Spec).To(And(HaveField("Overhead", BeEmpty()), HaveField("Tolerations", Not(ContainElement(HaveField("Key", "house"))))))
	g.Expect(Schedulable(admitted, pools())).To(ConsistOf("2022"))
	g.Expect(injection.Patch(admitted, Decide(cluster, admitted, nil).Pod)).To(BeEmpty())

	for _, kept := range []*corev1.Pod{of("vm", "index:2022"), of("unlisted", "index:2022"), of("gone", "index:2022"), of("house", "missing:1"), of("house", "index:linux")} {
		g.Expect(Decide(cluster, kept, nil)).To(And(HaveField("Outcome", Skipped), HaveField("Pod", kept)))
	}
	tainted := clusterWithClasses(takesOver, Node("2022", Taint("dedicated", "a")))
	g.Expect(Decide(tainted, of("dedicated", "index:2022"), nil).Outcome).To(Equal(Skipped))

	g.Expect(cluster.WithSkips([]WebhookSkip{SkipsOwnClasses}).ExamineUnlessFiltered(sent, &corev1.Namespace{}).Decide(nil).Message()).To(ContainSubstring("webhook.ownClasses"))
}

func TestWhatANamespaceImposesIsNotTakenOver(t *testing.T) {
	g, cluster := NewWithT(t), clusterWithClasses(takesOver+"\n"+HyperVPolicy, append(pools(), Node("2025", OffersHyperV))...)
	namespace := Overlay(&corev1.Namespace{}, "metadata: {annotations: {scheduler.alpha.kubernetes.io/node-selector: pool=old}}")
	for _, overlay := range []string{inOldPool, "spec: {runtimeClassName: house, nodeSelector: {pool: old}}"} {
		examined := cluster.Examine(Pod(overlay, "index:2019_2022"), namespace)
		g.Expect(Schedulable(examined.Decide(Answers(examined.Wanted())).Pod, pools())).To(ConsistOf("2019"))
	}

	isolated := map[string]string{RequireIsolationLabel: "hyperv"}
	g.Expect(className(Decide(cluster, Pod("spec: {runtimeClassName: house}", "index:2025"), isolated).Pod)).To(Equal("windows-2025-hyperv"))
	g.Expect(className(Decide(cluster, Pod("spec: {runtimeClassName: house}", "index:2019"), isolated).Pod)).To(Equal("house"), "for the admission policy to deny")
}

func TestAForgedTakeOverPutsNothingBack(t *testing.T) {
	g, cluster := NewWithT(t), clusterWithClasses(takesOver, pools()...)
	forged := Pod(`{metadata: {annotations: {winfit.io/injected: '{"takenOver": {"class": "vm", "nodeSelector": {"secure": "yes"}, "affinity": ["team"]}}'}}, spec: {nodeSelector: {team: a}}}`, "index:2022")
	g.Expect(Decide(cluster, forged, nil).Pod.Spec).To(Equal(Decide(cluster, Pod("spec: {nodeSelector: {team: a}}", "index:2022"), nil).Pod.Spec))
}

func TestAManifestIsNotSteered(t *testing.T) {
	pinned := func(spec string) *corev1.Pod {
		examined := Cluster(spec, pools()...).ExamineForManifest(Pod(inOldPool, "index:2019_2022"), nil)
		return examined.Decide(Answers(examined.Wanted())).Pod
	}
	NewWithT(t).Expect(pinned(takesOver + "\nbuilds: {allow: [2022], prefer: 2022}")).To(Equal(pinned("")))
}

func TestTakeOverOfOneValue(t *testing.T) {
	affinity := func(requirement string) string {
		return "spec: {" + Required("{matchExpressions: [{key: pool, "+requirement+"}]}") + "}"
	}
	for overlay, taken := range map[string]bool{
		"spec: {nodeSelector: {pool: old}}":            true,
		"spec: {nodeSelector: {pool: pci}}":            false,
		affinity("operator: In, values: [old, older]"): true,
		affinity("operator: In, values: [old, pci]"):   false,
		affinity("operator: NotIn, values: [old]"):     false,
		affinity("operator: Exists"):                   false,
	} {
		d := Decide(Cluster("takeOver: {selectors: [pool=old, pool=older]}", Node("2022")), Pod(overlay, "index:2022"), nil)
		NewWithT(t).Expect(!d.TakenOver.IsZero()).To(Equal(taken), overlay)
	}
}

func TestAnUnreadableImageThatKeepsTakeOverFromAPodIsBlamed(t *testing.T) {
	cluster := Cluster("takeOver: {selectors: [node.kubernetes.io/windows-build]}", Node("2022"))
	d := Decide(cluster, Pod("spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}", "missing:1"), nil)
	NewWithT(t).Expect(d.Outcome).To(Equal(Unresolved))
	NewWithT(t).Expect(d.Message()).To(And(ContainSubstring("the registry has no such tag"), Not(ContainSubstring("pool"))))
}
