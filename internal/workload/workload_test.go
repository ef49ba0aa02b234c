package workload_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/internal/testsupport/fixture"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func judgeOf(cluster *policy.Cluster, pod *corev1.Pod) workload.Judge {
	return workload.Judge{Cluster: cluster, Answers: Answers(cluster.Config().Lookups(pod))}
}

func TestADaemonSetIsJudgedOnEachNodeAndToldItsFix(t *testing.T) {
	cluster := Cluster("", Node("linux"), Node("2019"), Node("2022"), Node("2025", Taint("os", "windows")))
	for name, c := range map[string]struct {
		template      *corev1.Pod
		outcome       v1alpha1.Outcome
		warns         string
		targetsPinned []string
	}{
		"it runs wherever it goes": {Pod("", "index:linux_2019_2022"), v1alpha1.Placed, "", []string{"linux", "2019", "2022"}},
		"it lacks a build":         {Pod("", "index:linux_2022"), v1alpha1.Conflict, `"NotIn"`, []string{"linux", "2022"}},
		"it lacks Windows":         {Pod("", "index:linux"), v1alpha1.Conflict, `{"nodeSelector":{"kubernetes.io/os":"linux"}}`, []string{"linux"}},
		"it lacks Linux":           {Pod("", "index:2022"), v1alpha1.Conflict, `"tolerations"`, []string{"2022", "2025"}},
		"it relies on a class":     {Pod("spec: {runtimeClassName: windows-2019}", "index:2019"), v1alpha1.Skipped, "ignores RuntimeClasses", []string{"2019"}},
		"it lacks a toleration":    {Pod("spec: {nodeSelector: {kubernetes.io/hostname: '2025'}}", "index:2025"), v1alpha1.Placed, "targets no node", []string{"2025"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			judge, w := judgeOf(cluster, c.template), workload.New(workload.DaemonSet, "team", "agent", c.template)
			a := judge.Assess(w)
			g.Expect(a.Outcome).To(Equal(c.outcome))
			g.Expect(a.Fits()).To(Equal(c.warns == ""))
			if c.warns == "" {
				g.Expect(a.Warnings).To(BeEmpty())
			} else {
				g.Expect(a.Warnings).To(ContainElement(ContainSubstring(c.warns)))
			}

			w.Pod = judge.Pin(w).Pod
			fate := judge.Fate(w)
			g.Expect(fate.Fails).To(BeEmpty())
			g.Expect(workload.NodeNames(fate.Starts)).To(ConsistOf(c.targetsPinned))
		})
	}
}

func TestPinSaysWhenOneTemplateCannotServeADaemonSet(t *testing.T) {
	for name, c := range map[string]struct {
		cluster  *policy.Cluster
		template *corev1.Pod
		warns    string
	}{
		"a class would drop a build": {
			Cluster(HyperVPolicy, Node("2019", OffersHyperV), Node("2022", OffersHyperV)),
			Pod("metadata: {annotations: {winfit.io/isolation: hyperv}}", "index:2019_2022"), `off the node "2019"`,
		},
		"a Linux architecture is left": {Cluster("", NodesOf("linux", "linux.s390x", "2022")...), Pod("", "index:linux_2022"), `still targets the node "linux.s390x"`},
		"a node lacks Hyper-V":         {Cluster("isolation: HyperV\n"+HyperVPolicy, Node("linux"), Node("2022")), Pod("", "index:linux_2022"), `still targets the node "2022"`},
		"pinLinux is no obstacle":      {Cluster("pinLinux: false", NodesOf("linux", "2022")...), Pod("", "index:linux"), ""},
	} {
		a := judgeOf(c.cluster, c.template).Pin(workload.New(workload.DaemonSet, "team", "agent", c.template))
		NewWithT(t).Expect(a.Fits()).To(Equal(c.warns == ""), name)
		NewWithT(t).Expect(strings.Join(a.Warnings, "")).To(ContainSubstring(c.warns), name)
	}
}

func TestAPodsWordIsCheckedAgainstItsImages(t *testing.T) {
	for _, spec := range []string{"", "mode: Audit"} {
		for image, misplaced := range map[string]bool{"index:2019": false, "index:2022": true, "index:linux": true, "missing:1": false} {
			pod := Pod(`metadata: {annotations: {winfit.io/image-build: "2019"}}`, image)
			a := judgeOf(Cluster(spec, NodesOf("linux", "2019", "2022")...), pod).Assess(workload.Workload{Pod: pod})
			NewWithT(t).Expect(a).To(And(HaveField("Outcome", v1alpha1.Placed), HaveField("Misplaced", misplaced)), image)
		}
	}
}

func TestWhichPodsAreStranded(t *testing.T) {
	placed := Decide(Cluster("", Node("2022")), Pod("", "index:2022"), nil).Pod
	guest := Decide(Cluster(GuestPolicy, Node("2025", OffersHyperV)), Pod(`spec: {nodeName: "2025"}`, "single:2019"), nil).Pod
	relabelled := Decide(Cluster("hyperV: {nodeSelector: {old: label}}", Node("2022", Label("old", "label"))), Pod("metadata: {annotations: {winfit.io/isolation: hyperv}}", "index:2022"), nil).Pod
	for name, c := range map[string]struct {
		pod   *corev1.Pod
		nodes []*corev1.Node
		says  string
	}{
		"on the wrong build":         {Pod(`spec: {nodeName: "2019"}`, "single:2022"), NodesOf("2019", "2022"), "winfit will place its replacement"},
		"with nowhere else to go":    {Pod(`spec: {nodeName: "2019"}`, "single:2022"), NodesOf("2019"), "would not start either"},
		"its build was drained":      {placed, []*corev1.Node{Node("2022", Cordoned), Node("2025")}, "no open node"},
		"Hyper-V's label changed":    {relabelled, []*corev1.Node{Node("2022", OffersHyperV)}, "no open node"},
		"waiting for capacity":       {placed, NodesOf("2022", "2025"), ""},
		"with no other node either":  {placed, []*corev1.Node{Node("2022", NotReady)}, ""},
		"on a node that suits it":    {Pod(`spec: {nodeName: "2025"}`, "single:2022"), NodesOf("2025"), ""},
		"in a VM that suits it":      {guest, []*corev1.Node{Node("2025", OffersHyperV)}, ""},
		"on a node of unknown build": {Pod(`spec: {nodeName: windows}`, "single:2022"), NodesOf("windows"), ""},
		"with an unreadable image":   {Pod(`spec: {nodeName: "2019"}`, "missing:1"), NodesOf("2019"), ""},
		"skipped":                    {Pod(`{metadata: {labels: {winfit.io/skip: "true"}}, spec: {nodeName: "2019"}}`, "single:2022"), NodesOf("2019", "2022"), ""},
	} {
		finding := judgeOf(Cluster(GuestPolicy, c.nodes...), c.pod).Stranded(c.pod)
		NewWithT(t).Expect(finding).To(ContainSubstring(c.says), name)
		NewWithT(t).Expect(finding == "").To(Equal(c.says == ""), name+": "+finding)
	}
}
