package verdict_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
	"github.com/winfit/winfit/runtimeclasses"
	. "github.com/winfit/winfit/test/support/fixture"
)

type (
	nodes = []*corev1.Node
	codes = []reason.Code
	words = []string
)

// situation is a workload in a cluster, and its verdict.
type situation struct {
	policy, namespace string
	nodes             nodes
	kind              workload.Kind
	pod               *corev1.Pod
	volumes           verdict.Volumes
	drivers           verdict.Drivers

	verdict            verdict.Verdict
	codes              codes
	curable            bool
	says, lacks, warns words
}

func mixed() nodes { return NodesOf("linux", "2019", "2022") }

// evaluatorOf gives the cluster some classes of an admin's own.
func evaluatorOf(spec string, all nodes, pod *corev1.Pod) verdict.Evaluator {
	config := Config(spec)
	matrix := runtimeclasses.Compute(config, all)
	classes := matrix.Over([]*nodev1.RuntimeClass{
		Overlay(&nodev1.RuntimeClass{}, `{metadata: {name: house}, handler: runhcs-wcow-process, scheduling: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}}`),
		Overlay(&nodev1.RuntimeClass{}, `{metadata: {name: anywhere}, handler: runhcs-wcow-process, overhead: {podFixed: {memory: 2Gi}}}`),
		Overlay(&nodev1.RuntimeClass{}, `{metadata: {name: stock}, handler: runhcs-wcow-hypervisor, scheduling: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}}}`),
		Overlay(&nodev1.RuntimeClass{}, `{metadata: {name: vm}, handler: their-hypervisor, scheduling: {nodeSelector: {kubernetes.io/os: windows}}}`),
	})
	e := verdict.Evaluator{Cluster: policy.NewCluster(config, "winfit-system", all, classes), Namespace: &corev1.Namespace{}}
	e.Answers = Answers(e.Lookups(pod))
	return e
}

func check(t *testing.T, situations map[string]situation) {
	t.Helper()
	for name, s := range situations {
		t.Run(name, func(t *testing.T) {
			e := evaluatorOf(s.policy, s.nodes, s.pod)
			e.Volumes, e.Drivers = s.volumes, s.drivers
			Overlay(e.Namespace, s.namespace)
			s.expect(NewWithT(t), e.Evaluate(workload.New(s.kind, s.pod.Namespace, "w", s.pod)))
		})
	}
}

func (s situation) expect(g *WithT, r verdict.Result) {
	said := message.All(r.Reasons)
	var got codes
	for _, why := range r.Reasons {
		got = append(got, why.Code())
	}
	g.Expect(r.Verdict).To(Equal(s.verdict), said)
	g.Expect(got).To(Equal(s.codes), said)
	g.Expect(r.Curable).To(Equal(s.curable), said)
	for _, part := range s.says {
		g.Expect(said).To(ContainSubstring(part))
	}
	for _, part := range s.lacks {
		g.Expect(said).NotTo(ContainSubstring(part))
	}
	for _, part := range s.warns {
		g.Expect(message.All(r.Warnings())).To(ContainSubstring(part))
	}
}

const (
	mismatch    = reason.CodeImageMismatch
	notSelected = reason.CodeNotSelected
	tainted     = reason.CodeTainted
	closed      = reason.CodeNodesClosed
	on2019      = `spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}`
	onLinux     = `spec: {nodeSelector: {kubernetes.io/os: linux}}`
	onWindows   = `spec: {nodeSelector: {kubernetes.io/os: windows}}`
)

func TestSkippedWorkloadsAreJudged(t *testing.T) {
	const system = `metadata: {namespace: kube-system}`
	check(t, map[string]situation{
		"a class of another build": {
			nodes: mixed(), pod: Pod(`spec: {runtimeClassName: house}`, "index:2022"),
			verdict: verdict.WontStart, codes: codes{mismatch, notSelected}, says: words{`class "house"`, "remove runtimeClassName"}, lacks: words{"rebuild"},
		},
		"a Windows class that selects nothing": {
			nodes: NodesOf("linux", "2022"), pod: Pod(`spec: {runtimeClassName: anywhere}`, "index:linux_2022"),
			verdict: verdict.MayNotStart, codes: codes{reason.CodeHandlerMissing}, says: words{"on linux"},
		},
		"a class that does not exist": {nodes: mixed(), pod: Pod(`spec: {runtimeClassName: gone}`, "index:2022"), verdict: verdict.WontStart, codes: codes{reason.CodeClassMissing}},
		"a selector against its class": {
			nodes: mixed(), pod: Pod(`spec: {runtimeClassName: house, nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}}`, "index:2019_2022"),
			verdict: verdict.WontStart, codes: codes{reason.CodeDenied},
		},
		"another's Hyper-V class": {nodes: mixed(), pod: Pod(`spec: {runtimeClassName: vm}`, "index:2019"), verdict: verdict.Unknown, codes: codes{reason.CodeBuildUnknown}},
		"a chart's Linux selector": {
			nodes: mixed(), pod: Pod(onLinux, "index:2022"), verdict: verdict.WontStart, codes: codes{mismatch, notSelected}, says: words{"kubernetes.io/os=linux"},
		},
		"a namespace's selector": {
			namespace: `metadata: {name: team, annotations: {scheduler.alpha.kubernetes.io/node-selector: "kubernetes.io/os=linux"}}`, nodes: mixed(), pod: Pod("", "index:2022"),
			verdict: verdict.WontStart, codes: codes{mismatch, notSelected}, says: words{`namespace "team"`},
		},
		"an add-on":               {nodes: mixed(), pod: Pod(system, "index:linux"), verdict: verdict.MayNotStart, codes: codes{mismatch}, says: words{"2019 and 2022"}},
		"one that a taint keeps":  {nodes: nodes{Node("linux"), Node("2022", Taint("os", "windows"))}, pod: Pod(system, "index:linux"), verdict: verdict.Starts},
		"one that no node runs":   {nodes: mixed(), pod: Pod(system, "index:2016"), verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"rebuild it on ltsc2019"}},
		"one on an unknown build": {nodes: NodesOf("windows"), pod: Pod(system, "index:2022"), verdict: verdict.Unknown, codes: codes{reason.CodeBuildUnknown}},
		"one that cannot be read": {nodes: mixed(), pod: Pod(onLinux, "missing:1"), verdict: verdict.Unknown, codes: codes{reason.CodeImageUnknown}},
		"Audit mode":              {policy: "mode: Audit", nodes: mixed(), pod: Pod("", "index:2022"), verdict: verdict.MayNotStart, codes: codes{mismatch}, says: words{"Enforce"}},
	})
}

func TestTheOneThingAtFaultIsNamed(t *testing.T) {
	const large = `spec: {containers: [{resources: {limits: {memory: 9Gi}}}]}`
	check(t, map[string]situation{
		"all is well":     {nodes: mixed(), pod: Pod("", "index:2019"), verdict: verdict.Starts},
		"a declared pool": {policy: "pools: [{build: 2019}]", pod: Pod(large, "index:2019"), verdict: verdict.Starts},
		"a guest VM":      {policy: GuestPolicy, nodes: nodes{Node("2022", OffersHyperV)}, pod: Pod("", "index:2019"), verdict: verdict.Starts},
		"a guest's entry that is not pulled": {
			policy: `hyperV: {nodeSelector: {}, guests: [{build: 2019, handler: vm}]}`, nodes: NodesOf("2022"), pod: Pod("", "index:2019"),
			verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"pinDigests"},
		},
		"a node of a Hyper-V class that lacks its handler": {
			policy: HyperVPolicy, nodes: nodes{Node("2022-a", OffersHyperV), Node("2022-b", OffersHyperV, Handlers("house"))}, pod: Pod(AsksHyperV, "index:2022"),
			verdict: verdict.MayNotStart, codes: codes{reason.CodeHandlerMissing}, says: words{"on 2022-b", "add the handler"},
		},
		"a toleration that the namespace forbids": {
			namespace: `metadata: {annotations: {scheduler.alpha.kubernetes.io/tolerationsWhitelist: '[{"key": "a", "operator": "Exists"}]'}}`,
			nodes:     mixed(), pod: Pod(`spec: {runtimeClassName: windows}`, "index:2019_2022"), verdict: verdict.WontStart, codes: codes{reason.CodeDenied},
		},
		"a stale build selector": {
			nodes: NodesOf("linux", "2022"), pod: Pod(on2019, "index:2019_2022"),
			verdict: verdict.WontStart, codes: codes{notSelected}, says: words{"windows-build=10.0.17763"}, lacks: words{"rebuild", "is built for"},
		},
		"one that is true": {
			nodes: NodesOf("linux", "2022"), pod: Pod(on2019, "index:2019"), verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"rebuild it on ltsc2022"},
		},
		"a wrong annotation": {
			nodes: NodesOf("2022"), pod: Pod(`metadata: {annotations: {winfit.io/image-build: "2019"}}`, "index:2022"),
			verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"remove that annotation"}, lacks: words{"rebuild"},
		},
		"a pool of another build": {
			nodes: nodes{Node("2019"), Node("2022", Label("pool", "new"))}, pod: Pod(`spec: {nodeSelector: {pool: new, kubernetes.io/os: windows}}`, "index:2019"),
			verdict: verdict.WontStart, codes: codes{notSelected}, says: words{"pool=new"}, lacks: words{"rebuild", "add a", "kubernetes.io/os"},
		},
		"images that run only apart": {
			nodes: mixed(), pod: Pod("", "index:2019_2025", "index:2022"), verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"add a 2025 pool"}, lacks: words{"rebuild"},
		},
		"a taint":            {nodes: nodes{Node("2019", Taint("db", "yes"))}, pod: Pod("", "index:2019"), verdict: verdict.WontStart, codes: codes{tainted}, says: words{"db=yes"}},
		"an architecture":    {nodes: mixed(), pod: Pod("", "single:linux.arm64"), verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"rebuild it for amd64"}},
		"a denial":           {policy: "onNoFit: Deny", nodes: mixed(), pod: Pod("", "index:2016"), verdict: verdict.WontStart, codes: codes{reason.CodeDenied, mismatch}},
		"a drained build":    {nodes: nodes{Node("2019", Cordoned), Node("2022")}, pod: Pod("", "index:2019"), verdict: verdict.WontStart, codes: codes{closed}, curable: true},
		"a node on its way":  {nodes: nodes{Node("2019", Taint("karpenter.sh/disrupted", ""))}, pod: Pod("", "index:2019"), verdict: verdict.WontStart, codes: codes{closed}, curable: true},
		"a tolerated cordon": {nodes: nodes{Node("2019", Cordoned)}, pod: Pod(`spec: {tolerations: [{operator: Exists}]}`, "index:2019"), verdict: verdict.Starts},
		"a Linux pool at zero": {
			nodes: mixed(), pod: Pod(`spec: {nodeSelector: {pool: gpu}}`, "index:linux"), verdict: verdict.WontStart, codes: codes{notSelected}, curable: true,
		},
		"a Windows one is not cured by waiting": {nodes: mixed(), pod: Pod(`spec: {nodeSelector: {pool: gpu}}`, "index:2022"), verdict: verdict.WontStart, codes: codes{notSelected}},
		"small nodes":                           {nodes: nodes{Node("2019", Memory("8Gi"))}, pod: Pod(large, "index:2019"), verdict: verdict.WontStart, codes: codes{reason.CodeTooLarge}, curable: true},
		"with its own class's overhead": {
			nodes: nodes{Node("2019", Memory("8Gi"))}, pod: Pod(`spec: {runtimeClassName: anywhere, containers: [{resources: {limits: {memory: 7Gi}}}]}`, "index:2019"),
			verdict: verdict.WontStart, codes: codes{reason.CodeTooLarge}, curable: true,
		},
		"no pool at zero cures an architecture": {nodes: mixed(), pod: Pod(`spec: {nodeSelector: {pool: gpu}}`, "index:linux.arm64"), verdict: verdict.WontStart, codes: codes{mismatch}},
		"and one large one":                     {nodes: nodes{Node("2019-a", Memory("8Gi")), Node("2019-b", Memory("16Gi"))}, pod: Pod(large, "index:2019"), verdict: verdict.Starts},
	})
}

func TestVolumes(t *testing.T) {
	zones := nodes{Node("2022-a", Label("zone", "a")), Node("2022-b", Label("zone", "b")), Node("2019", Label("zone", "c"))}
	in := func(claim, zone string) verdict.Volume {
		return verdict.Volume{Claim: claim, Name: "disk", Affinity: Overlay(&corev1.NodeSelector{}, `nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [`+zone+`]}]}]`)}
	}
	local := in("data", "gone")
	local.Affinity.NodeSelectorTerms[0].MatchExpressions[0].Key = corev1.LabelHostname
	const mounts = `spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}`
	check(t, map[string]situation{
		"in a zone that fits":       {nodes: zones, pod: Pod(mounts, "index:2022"), volumes: verdict.Volumes{"data": in("data", "b")}, verdict: verdict.Starts},
		"that a pool may grow into": {policy: "pools: [{build: 2022}]", pod: Pod(mounts, "index:2022"), volumes: verdict.Volumes{"data": in("data", "b")}, verdict: verdict.Starts},
		"on a node that has gone": {
			policy: "pools: [{build: 2022}]", pod: Pod(mounts, "index:2022"), volumes: verdict.Volumes{"data": local}, verdict: verdict.WontStart, codes: codes{reason.CodeVolumeZone},
		},
		"in one that does not": {nodes: zones, pod: Pod(mounts, "index:2022"), volumes: verdict.Volumes{"data": in("data", "c")}, verdict: verdict.WontStart, codes: codes{reason.CodeVolumeZone}},
	})

	t.Log("Each replica of a StatefulSet has its own, and those of replicas that are gone do not count.")
	g, set := NewWithT(t), workload.New(workload.StatefulSet, "team", "db", Pod("", "index:2022"))
	e := evaluatorOf("", zones, set.Pod)
	e.Volumes = verdict.Volumes{"data-db-5": in("data-db-5", "a"), "data-db-6": in("data-db-6", "b"), "data-db-7": in("data-db-7", "c")}
	set.ClaimTemplates, set.FirstOrdinal = words{"data"}, 5
	for replicas, want := range map[int]words{1: {"2022-a"}, 2: {"2022-a", "2022-b"}, 3: {}} {
		set.Replicas = replicas
		r := e.Evaluate(set)
		g.Expect(verdict.NodeNames(r.Where(verdict.Group.MayUse))).To(Equal(want))
		g.Expect(r.Verdict == verdict.Starts).To(Equal(len(want) > 0))
	}
}

func TestExplainLooksPastAuditModeAndClassesThatWereNotRead(t *testing.T) {
	g, pod := NewWithT(t), Pod("", "index:2022")
	e := evaluatorOf("mode: Audit", mixed(), pod)
	e.AssumeEnforce, e.ClassesUnknown = true, true
	r := e.Evaluate(workload.Workload{Pod: pod})
	g.Expect(r.Verdict).To(Equal(verdict.Starts))
	g.Expect(r.Decision.Pod.Spec).To(Equal(pod.Spec))
	situation{verdict: verdict.Unknown, codes: codes{reason.CodeClassUnknown}}.expect(g, e.Evaluate(workload.Workload{Pod: Pod(`spec: {runtimeClassName: theirs}`, "index:2022")}))
}
