package verdict_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/workload"
	. "github.com/winfit/winfit/test/support/fixture"
)

func evaluate(s situation) verdict.Result {
	e := evaluatorOf(s.policy, s.nodes, s.pod)
	Overlay(e.Namespace, s.namespace)
	return e.Evaluate(workload.New(s.kind, s.pod.Namespace, "w", s.pod))
}

const requiresHyperV = "metadata: {labels: {winfit.io/require-isolation: hyperv}}"

func TestWhatPassesAGate(t *testing.T) {
	for name, c := range map[string]struct {
		situation
		passes bool
	}{
		"it starts":                         {situation{nodes: mixed(), pod: Pod("", "index:2019")}, true},
		"time may cure it":                  {situation{nodes: nodes{Node("2019", Cordoned)}, pod: Pod("", "index:2019")}, true},
		"it may not start":                  {situation{nodes: mixed(), pod: Pod(inKubeSystem, "index:linux")}, false},
		"an unreadable image, on Linux":     {situation{nodes: mixed(), pod: Pod(onLinux, "missing:1")}, true},
		"or where it may use Windows":       {situation{nodes: mixed(), pod: Pod(inKubeSystem, "missing:1")}, false},
		"unless an annotation describes it": {situation{nodes: mixed(), pod: Pod(`metadata: {annotations: {winfit.io/image-build: "2019"}}`, "missing:1")}, true},
	} {
		result := evaluate(c.situation)
		NewWithT(t).Expect(result.Passes()).To(Equal(c.passes), name)
		NewWithT(t).Expect(len(result.Failures()) == 0).To(Equal(c.passes), name)
	}
}

func TestWhatANamespaceThatRequiresHyperVAdmits(t *testing.T) {
	for name, c := range map[string]struct {
		pod      *corev1.Pod
		admitted bool
	}{
		"a VM":                            {Pod("", "index:2022"), true},
		"Linux":                           {Pod(onLinux, "index:linux"), true},
		"not with a nodeName, which wins": {Pod("spec: {nodeName: linux, nodeSelector: {kubernetes.io/os: linux}}", "index:linux"), false},
		"nor a process class":             {Pod("spec: {runtimeClassName: anywhere}", "index:2022"), false},
	} {
		result := evaluate(situation{policy: HyperVPolicy, namespace: requiresHyperV, nodes: nodes{Node("linux"), Node("2022", OffersHyperV)}, pod: c.pod})
		NewWithT(t).Expect(result.IsAdmittedWell()).To(Equal(c.admitted), name)
	}
}

func TestOnlyWindowsWorkloadsNeedARebuild(t *testing.T) {
	rebuilds := func(image string, all nodes) []string {
		pod := Pod("", image)
		e := evaluatorOf("", all, pod)
		return e.NeedingRebuild(pod, e.Cluster.Hosts(platform.Windows)).ImageNames()
	}
	g := NewWithT(t)
	g.Expect(rebuilds("index:2019", NodesOf("linux", "2022"))).To(ConsistOf("index:2019"))
	g.Expect(rebuilds("index:linux_2019", NodesOf("linux", "2022"))).To(BeEmpty())
	g.Expect(rebuilds("index:2019", NodesOf("linux"))).To(BeEmpty(), "no rebuild makes up for having no Windows node")
}

func TestWhichLabelsAWorkloadNeeds(t *testing.T) {
	node := Node("2022", Label("size", "large"), Label("zone", "a"), Label("rack", "1"))
	pod := Pod("spec: {nodeSelector: {size: large}, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}", "index:2022")
	needs := func(zone string) (keys []string) {
		e := evaluatorOf("", nodes{node}, pod)
		e.Volumes = verdict.Volumes{"data": volumeIn("data", "{matchExpressions: [{key: zone, operator: In, values: ["+zone+"]}]}")}
		w := workload.New(workload.Deployment, "team", "w", pod)
		result := e.Evaluate(w)
		return slices.DeleteFunc([]string{"size", "zone", "rack"}, func(key string) bool { return !e.NeedsLabel(w, &result, node, key) })
	}
	NewWithT(t).Expect(needs("a")).To(ConsistOf("size", "zone"))
	NewWithT(t).Expect(needs("b")).To(ConsistOf("size"), "no label of this node's reaches that volume")
}

func volumeIn(claim, term string) verdict.Volume {
	return verdict.Volume{Claim: claim, Name: "pv", Affinity: Overlay(&corev1.NodeSelector{}, "nodeSelectorTerms: ["+term+"]")}
}

func TestWhichWorkloadsNeedTakeOver(t *testing.T) {
	const takesOver, inOldPool = "takeOver: {selectors: [pool]}", "spec: {nodeSelector: {pool: old}}"
	placed := Decide(Cluster(takesOver, Node("2022")), Pod(inOldPool, "index:2022"), nil).Pod
	for name, c := range map[string]struct {
		image  string
		node   *corev1.Node
		stored []*corev1.Pod
		needs  bool
	}{
		"its pool has gone":            {"index:2022", Node("2022"), nil, true},
		"its pool is still there":      {"index:2022", Node("2022", Label("pool", "old")), nil, false},
		"its image cannot be read":     {"missing:1", Node("2022"), nil, false},
		"but its pods show that it is": {"missing:1", Node("2022"), []*corev1.Pod{placed}, true},
	} {
		w := workload.New(workload.Deployment, "team", "w", Pod(inOldPool, c.image))
		NewWithT(t).Expect(!evaluatorOf(takesOver, nodes{c.node}, w.Pod).NeedsTakeOver(w, c.stored, 0).IsZero()).To(Equal(c.needs), name)
	}
}
