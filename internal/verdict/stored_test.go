package verdict_test

import (
	"maps"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestAStoredPodIsJudgedAsItIs(t *testing.T) {
	for name, s := range map[string]situation{
		"never placed":          {nodes: mixed(), pod: Pod("", "index:2019"), verdict: verdict.MayNotStart, codes: codes{mismatch}, says: words{"delete the pod"}},
		"bound despite a taint": {nodes: nodes{Node("2019", Taint("db", "yes"), Cordoned)}, pod: Pod(`spec: {nodeName: "2019"}`, "index:2019"), verdict: verdict.Starts},
		"bound to the wrong OS": {nodes: mixed(), pod: Pod(`spec: {nodeName: linux}`, "index:2019"), verdict: verdict.WontStart, codes: codes{mismatch}},
		"bound to a node that is down": {
			nodes: nodes{Node("2019", NotReady)}, pod: Pod(`{spec: {nodeName: "2019"}, status: {phase: Pending}}`, "index:2019"), verdict: verdict.WontStart, codes: codes{closed}, curable: true,
		},
		"running an older image of its tag": {
			nodes: mixed(), pod: Pod(`{spec: {nodeName: "2019"}, status: {phase: Running, containerStatuses: [{name: a, state: {running: {}}}]}}`, "index:2022"), verdict: verdict.Starts,
		},
		"pulling its image": {nodes: mixed(), pod: Pod(`{spec: {nodeName: "2019"}, status: {phase: Pending}}`, "index:2019"), verdict: verdict.Starts},
		"running on a node that is down": {
			nodes: nodes{Node("2019", NotReady)}, pod: Pod(`{spec: {nodeName: "2019"}, status: {phase: Running}}`, "index:2019"), verdict: verdict.Starts,
		},
		"held off a node that would run it": {
			nodes: NodesOf("2025"), pod: Decide(Cluster("builds: {allow: [2022]}", Node("2022")), Pod("", "index:2022"), nil).Pod,
			verdict: verdict.WontStart, codes: codes{reason.CodeClassMissing},
		},
		"bound to no node": {nodes: mixed(), pod: Pod(`spec: {nodeName: gone}`, "index:2019"), verdict: verdict.WontStart, codes: codes{notSelected}},
	} {
		t.Run(name, func(t *testing.T) { s.expect(NewWithT(t), evaluatorOf("", s.nodes, s.pod).EvaluateStored(s.pod)) })
	}
}

func TestWhichPodsAreStranded(t *testing.T) {
	placed := Decide(Cluster("compatibility: [{host: 2025, runs: [2025]}, {host: 23h2, runs: [2025]}]", Node("2022")), Pod("", "index:2022"), nil).Pod
	steered := Decide(Cluster("builds: {allow: [2019, 2022]}", NodesOf("2019", "2022")...), Pod("", "index:2019_2022"), nil).Pod
	lostAffinity := Decide(Cluster("", Node("2022")), Pod("", "index:2022"), nil).Pod
	lostAffinity.Spec.Affinity = nil
	held := Decide(Cluster("", Node("2022")), lostAffinity, nil).Pod
	guest := Decide(Cluster(GuestPolicy, Node("2025", OffersHyperV)), Pod(`spec: {nodeName: "2025"}`, "single:2019"), nil).Pod
	relabelled := Decide(Cluster("hyperV: {nodeSelector: {old: label}}", Node("2022", Label("old", "label"))), Pod("metadata: {annotations: {winfit.io/isolation: hyperv}}", "index:2022"), nil).Pod
	for name, c := range map[string]struct {
		pod   *corev1.Pod
		nodes []*corev1.Node
		says  string
	}{
		"on the wrong build":                 {Pod(`spec: {nodeName: "2019"}`, "single:2022"), NodesOf("2019", "2022"), "create it again from its manifest"},
		"and with a controller":              {Overlay(Pod(`spec: {nodeName: "2019"}`, "single:2022"), ofReplicaSet), NodesOf("2019", "2022"), "winfit will place its replacement"},
		"or a Job":                           {Overlay(Pod(`spec: {nodeName: "2019"}`, "single:2022"), strings.Replace(ofReplicaSet, "ReplicaSet", "Job", 1)), NodesOf("2019", "2022"), "no retry left"},
		"of another architecture":            {Pod(`{spec: {nodeName: linux}, status: {phase: Running}}`, "single:linux.arm64"), NodesOf("linux", "linux.arm64"), "cannot start on linux"},
		"never seen, and with no toleration": {Pod("", "index:2022"), nodes{Node("2022", Taint("os", "windows"))}, "does not tolerate the taint os=windows"},
		"never seen, and free to go":         {Pod("", "index:2022"), NodesOf("linux", "2022"), ""},
		"being deleted":                      {Pod(`{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, spec: {nodeName: "2019"}}`, "single:2022"), NodesOf("2019"), ""},
		"with nowhere else to go":            {Pod(`spec: {nodeName: "2019"}`, "single:2022"), NodesOf("2019"), "would not start either"},
		"its build was drained":              {placed, []*corev1.Node{Node("2022", Cordoned), Node("2025")}, "no open node"},
		"Hyper-V's label changed":            {relabelled, []*corev1.Node{Node("2022", OffersHyperV)}, "no open node"},
		"held to a build that is open":       {held, NodesOf("2022", "2025-a", "2025-b"), ""},
		"held to one that is drained":        {held, []*corev1.Node{Node("2022", Cordoned), Node("2025")}, "no open node"},
		"narrowed by its affinity":           {steered, NodesOf("2019", "2022", "2025"), "narrower than a new pod's"},
		"and winfit would skip the next":     {Overlay(placed.DeepCopy(), `metadata: {labels: {winfit.io/skip: "true"}}`), nodes{Node("2022", Cordoned)}, ""},
		"waiting for capacity":               {placed, NodesOf("2022", "2019", "linux"), ""},
		"pinned closer than need be":         {placed, NodesOf("2022", "2025"), "narrower than a new pod's: it leaves out some of the nodes that can run the pod (2025)"},
		"pinned, the other cordoned":         {placed, []*corev1.Node{Node("2022"), Node("2025", Cordoned)}, ""},
		"pinned, and gated":                  {Overlay(placed.DeepCopy(), "spec: {schedulingGates: [{name: queue}]}"), NodesOf("2022", "2025"), ""},
		"with no other node either":          {placed, []*corev1.Node{Node("2022", NotReady)}, ""},
		"on a node that suits it":            {Pod(`spec: {nodeName: "2025"}`, "single:2022"), NodesOf("2025"), ""},
		"in a VM that suits it":              {guest, []*corev1.Node{Node("2025", OffersHyperV)}, ""},
		"on a node of unknown build":         {Pod(`spec: {nodeName: windows}`, "single:2022"), NodesOf("windows"), ""},
		"with an unreadable image":           {Pod(`spec: {nodeName: "2019"}`, "missing:1"), NodesOf("2019"), ""},
		"running all the same":               {Pod(`{spec: {nodeName: "2019"}, status: {containerStatuses: [{name: a, state: {running: {}}}]}}`, "single:2022"), NodesOf("2019"), ""},
		"beside one that runs":               {Pod(`{spec: {nodeName: "2019"}, status: {containerStatuses: [{name: a, state: {running: {}}}]}}`, "single:2019", "index:linux"), NodesOf("2019"), `container "b"`},
		"without its class":                  {Pod(`spec: {nodeName: "2019", runtimeClassName: gone}`, "single:2019"), NodesOf("2019"), "does not exist"},
	} {
		finding := message.Of(evaluatorOf(GuestPolicy, c.nodes, c.pod).Stranded(c.pod, nil))
		NewWithT(t).Expect(finding).To(ContainSubstring(c.says), name)
		NewWithT(t).Expect(finding == "").To(Equal(c.says == ""), name+": "+finding)
	}
}

func TestAPodIsJudgedByTheImageThatItsNodeHolds(t *testing.T) {
	for name, c := range map[string]struct {
		tag, pull, imageID string
		stranded           bool
	}{
		"an older one that suits":    {"2022", "IfNotPresent", "registry.example/app@2019", false},
		"an older one that does not": {"2019", "IfNotPresent", "docker-pullable://app@2022", true},
		"one that it pulls again":    {"2022", "Always", "app@2019", true},
		"one that has been deleted":  {"2022", "IfNotPresent", "app@gone", false},
		"one from no registry":       {"2022", "IfNotPresent", "sha256:1234", false},
		"none yet":                   {"2022", "IfNotPresent", "", true},
	} {
		pod := Pod(`{spec: {nodeName: "2019", containers: [{imagePullPolicy: `+c.pull+`}]},
status: {phase: Running, containerStatuses: [{name: a, imageID: "`+c.imageID+`", state: {waiting: {}}}]}}`, "single:"+c.tag)
		podfields.Trim(pod)
		evaluator := evaluatorOf("", NodesOf("2019", "2022"), pod)
		for _, image := range evaluator.Lookups(pod) {
			if _, build, isDigest := strings.Cut(image, "@"); isDigest {
				holds := strings.Replace("single:"+build, "single:gone", "missing:1", 1)
				evaluator.Answers[image] = Answers([]string{holds})[holds]
			}
		}
		NewWithT(t).Expect(evaluator.Stranded(pod, nil) != nil).To(Equal(c.stranded), name)
	}
}

func TestAHeldImageIsLookedUpOnlyIfItMatters(t *testing.T) {
	const described = "images: [{match: 'single:*', platforms: ['windows/amd64:2019']}]"
	for name, c := range map[string]struct {
		policy, image, state string
		lookups              int
	}{
		"a tag that does not start": {"", "single:2019", "waiting", 2},
		"one that has started":      {"", "single:2019", "running", 1},
		"a digest":                  {"", "single:2019@sha256:a", "waiting", 1},
		"one that the policy lists": {described, "single:2019", "waiting", 0},
	} {
		pod := Pod(`{spec: {nodeName: "2019"}, status: {containerStatuses: [{name: a, imageID: "app@sha256:b", state: {`+c.state+`: {}}}]}}`, c.image)
		NewWithT(t).Expect(evaluatorOf(c.policy, mixed(), pod).Lookups(pod)).To(HaveLen(c.lookups), name)
	}
}

const ofReplicaSet = "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]}"

func TestAnUnscheduledPodIsStrandedIfItsOwnersNextWouldStart(t *testing.T) {
	const inOldPool, takesOver = "spec: {nodeSelector: {pool: old}}", "takeOver: {selectors: [pool]}"
	for name, c := range map[string]struct {
		policy, image string
		next          *corev1.Pod
		stranded      bool
	}{
		"it missed takeOver":            {takesOver, "index:2022", nil, true},
		"its next has the selector too": {"", "index:2022", nil, false},
		"its template has lost it":      {"", "index:2022", Pod("", "index:2022"), true},
		"and has gained a bad image":    {takesOver, "index:2022", Pod("", "index:2019"), false},
		"its image cannot be read":      {takesOver, "missing:1", nil, false},
		"Audit mode takes nothing over": {takesOver + "\nmode: Audit", "index:2022", nil, false},
	} {
		pod := Pod(inOldPool, c.image)
		e := evaluatorOf(c.policy, NodesOf("2022"), pod)
		maps.Copy(e.Answers, Answers([]string{"index:2019"}))
		why := e.Stranded(pod, c.next)
		NewWithT(t).Expect(why != nil).To(Equal(c.stranded), name)
		if c.stranded {
			NewWithT(t).Expect(message.Of(why)).To(ContainSubstring("pool=old"), name)
		}
	}
}

func TestAPodsOwnStatusOutranksTheForecast(t *testing.T) {
	const onNode = `spec: {nodeName: "2019"}`
	notRunning := codes{reason.CodeNotRunning}
	container := func(status string) string { return "{phase: Running, containerStatuses: [{name: a, " + status + "}]}" }
	for name, c := range map[string]struct {
		spec, status string
		situation
	}{
		"the scheduler's words": {
			on2019, "{conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: Insufficient cpu}]}",
			situation{verdict: verdict.Unknown, codes: notRunning, says: words{"Insufficient cpu"}},
		},
		"a gate is no fault":  {on2019, "{conditions: [{type: PodScheduled, status: 'False', reason: SchedulingGated}]}", situation{verdict: verdict.Starts}},
		"kubelet's rejection": {onNode, "{phase: Failed, reason: OutOfcpu, message: no room}", situation{verdict: verdict.Unknown, codes: notRunning, says: words{"OutOfcpu: no room"}}},
		"one whose cause is known": {
			`spec: {nodeName: "2019", os: {name: linux}}`, "{phase: Failed, reason: PodOSNotSupported}", situation{verdict: verdict.WontStart, codes: codes{mismatch}, says: words{"spec.os"}},
		},
		"a back-off": {
			onNode, container("state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3}}"),
			situation{verdict: verdict.Unknown, codes: notRunning, says: words{"CrashLoopBackOff", "exit code 3"}},
		},
		"one that shows as its last run": {onNode, container("state: {terminated: {exitCode: 1, reason: Error}}"), situation{verdict: verdict.Unknown, codes: notRunning}},
		"a slow start":                   {onNode, container("state: {waiting: {reason: ContainerCreating}}"), situation{verdict: verdict.Starts}},
		"a crash that is over":           {onNode, container("state: {running: {}}, lastState: {terminated: {exitCode: 3}}"), situation{verdict: verdict.Starts}},
	} {
		t.Run(name, func(t *testing.T) {
			pod := Overlay(Pod(c.spec, "index:2019"), "status: "+c.status)
			result := evaluatorOf("", mixed(), pod).EvaluateStored(pod)
			c.expect(NewWithT(t), result)
			NewWithT(t).Expect(result.Passes()).To(Equal(c.verdict == verdict.Starts))
		})
	}
}
