package policy_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

const (
	inKubeSystem = "metadata: {namespace: kube-system}"
	ofDaemonSet  = "metadata: {ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]}"
)

func TestPodsThatTheWebhooksFiltersKeepFromIt(t *testing.T) {
	const spec = "includeNamespaces: [kube-system]\n" + takesOver
	for name, c := range map[string]struct {
		skip    WebhookSkip
		pod     string
		skipped bool
	}{
		"a system namespace":           {SkipsSystemNamespaces, inKubeSystem, true},
		"and no other":                 {SkipsSystemNamespaces, "", false},
		"nor a pod with a class":       {SkipsSystemNamespaces, "spec: {runtimeClassName: house}", false},
		"a pod with a class":           {SkipsOwnClasses, "spec: {runtimeClassName: house}", true},
		"and not a system namespace's": {SkipsOwnClasses, inKubeSystem, false},
	} {
		cluster := clusterWithClasses(spec, pools()...).WithSkips([]WebhookSkip{c.skip})
		NewWithT(t).Expect(cluster.ExamineUnlessFiltered(Pod(c.pod, "index:2022"), nil).Skipped()).To(Equal(c.skipped), name)
	}
	onLinux := Pod("spec: {nodeSelector: {kubernetes.io/os: linux, pool: old}}", "index:linux")
	NewWithT(t).Expect(Cluster(takesOver).Examine(onLinux, nil).Wanted()).To(BeEmpty(), "takeOver reads no image of a Linux pod")
}

func TestAManifestDiffersFromAPod(t *testing.T) {
	both := func(spec, overlay, image string) (ofPod, ofManifest policy.Decision) {
		cluster, pod, answers := Cluster(spec, mixed()...), Pod(overlay, image), Answers([]string{image})
		return cluster.Examine(pod, nil).Decide(answers), cluster.ExamineForManifest(pod, nil).Decide(answers)
	}
	g := NewWithT(t)

	pod, manifest := both("", inKubeSystem, "index:2019")
	g.Expect(pod.Outcome).To(Equal(Skipped))
	g.Expect(manifest.Outcome).To(Equal(Placed))
	g.Expect(manifest.Pod.Spec.NodeSelector).NotTo(HaveKey(corev1.LabelWindowsBuild), "a manifest outlives today's builds")

	pod, manifest = both("{includeNamespaces: [kube-system], onNoFit: Deny}", inKubeSystem, "index:2016")
	g.Expect(pod.Refused).To(BeFalse())
	g.Expect(manifest.Refused).To(BeTrue())

	pod, manifest = both("mode: Audit", "", "index:linux")
	g.Expect(pod.Pod.Spec.NodeSelector).To(BeEmpty())
	g.Expect(manifest.Pod.Spec.NodeSelector).NotTo(BeEmpty())

	pod, manifest = both("pinLinux: false", ofDaemonSet, "index:linux")
	g.Expect(pod.Pod.Spec.NodeSelector).To(BeEmpty())
	g.Expect(manifest.Pod.Spec.NodeSelector).NotTo(BeEmpty())

	_, manifest = both("pinLinux: false", "", "index:linux")
	g.Expect(manifest.Pod.Spec.NodeSelector).To(BeEmpty())
}

func TestWhichOSAWorkloadIsFor(t *testing.T) {
	const hasOwnClass = "spec: {runtimeClassName: %s}"
	for name, c := range map[string]struct {
		pod    *corev1.Pod
		os     platform.OS
		chosen bool
	}{
		"its images":                        {Pod("", "index:2022"), platform.Windows, false},
		"which outrank its selector":        {Pod("spec: {nodeSelector: {kubernetes.io/os: linux}}", "index:2022"), platform.Windows, false},
		"and count if it is skipped":        {Pod(inKubeSystem, "index:2022"), platform.Windows, false},
		"its word, if they hold both":       {Pod("spec: {os: {name: windows}}", "index:linux_2022"), platform.Windows, false},
		"or a class of the process handler": {Pod(fmt.Sprintf(hasOwnClass, "anywhere"), "index:linux_2022"), platform.Windows, false},
		"but not any class":                 {Pod(fmt.Sprintf(hasOwnClass, "gvisor"), "index:linux_2022"), "", false},
		"else winfit's choice":              {Pod("", "index:linux_2022"), platform.Linux, true},
		"unless winfit skips it":            {Pod(inKubeSystem, "index:linux_2022"), "", false},
		"or it is a DaemonSet":              {Pod(ofDaemonSet, "index:linux_2022"), "", false},
		"or an image cannot be read":        {Pod("", "missing:1"), "", false},
	} {
		cluster := Cluster("", mixed()...).WithClasses([]*nodev1.RuntimeClass{
			Overlay(&nodev1.RuntimeClass{}, "{metadata: {name: anywhere}, handler: runhcs-wcow-process}"),
			Overlay(&nodev1.RuntimeClass{}, "{metadata: {name: gvisor}, handler: runsc}"),
		})
		os := cluster.Examine(c.pod, nil).OS(Answers(cluster.Config().Lookups(c.pod)))
		NewWithT(t).Expect(os).To(And(HaveField("Name", c.os), HaveField("IsChosen", c.chosen)), name)
	}
}

func TestWhatAPodSaysOfItself(t *testing.T) {
	vms := nodes{Node("2022", OffersHyperV)}
	const oldAnnotation = "experimental.windows.kubernetes.io/isolation-type: hyperv"
	check(t, map[string]situation{
		"Hyper-V with a hyphen": {
			policy: HyperVPolicy, nodes: vms, pod: Pod("metadata: {annotations: {winfit.io/isolation: Hyper-V}}", "index:2022"),
			outcome: Placed, class: "windows-2022-hyperv", on: words{"2022"},
		},
		"the old annotation beside the new": {
			policy: HyperVPolicy, nodes: vms, pod: Pod("metadata: {annotations: {winfit.io/isolation: hyperv, "+oldAnnotation+"}}", "index:2022"),
			outcome: Placed, class: "windows-2022-hyperv", on: words{"2022"},
		},
		"HostProcess, before hostNetwork is defaulted": {
			policy: "isolation: HyperV\n" + HyperVPolicy, nodes: vms, pod: Pod("spec: {securityContext: {windowsOptions: {hostProcess: true}}}", "index:2022"),
			outcome: Placed, class: "windows", on: words{"2022"},
		},
		"a mistyped requirement is nothing to Linux": {
			namespace: map[string]string{RequireIsolationLabel: "vm"}, nodes: mixed(), pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"},
		},
		"the OS selector that is at fault": {
			nodes: mixed(), pod: Pod("spec: {nodeSelector: {kubernetes.io/os: windows, beta.kubernetes.io/os: Windows}}", "index:2022"),
			outcome: Conflict, unchanged: true, says: words{"beta.kubernetes.io/os"},
		},
		"or the only one": {
			nodes: mixed(), pod: Pod("spec: {nodeSelector: {beta.kubernetes.io/os: Windows}}", "index:2022"),
			outcome: Conflict, unchanged: true, says: words{"beta.kubernetes.io/os"},
		},
		"an affinity against Windows": {
			nodes: mixed(), pod: Pod("spec: {"+Required("{matchExpressions: [{key: kubernetes.io/os, operator: NotIn, values: [windows]}]}")+"}", "index:linux_2022"),
			outcome: Linux, on: words{"linux"},
		},
		"a DaemonSet's template is not steered": {
			policy: "builds: {allow: [2025]}", nodes: mixed(), pod: Pod(ofDaemonSet, "index:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025"},
		},
		"a Linux image that asks for Hyper-V": {
			policy: HyperVPolicy, nodes: vms, pod: Pod(AsksHyperV, "index:linux"), outcome: Conflict, refused: true,
		},
	})
}

func TestAFullPodGainsNothing(t *testing.T) {
	full := func(overlay, image string) *corev1.Pod {
		pod := Pod(overlay, image)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "filler", strings.Repeat("x", validation.TotalAnnotationSizeLimitB-50))
		return pod
	}
	g, vms := NewWithT(t), Node("2022", OffersHyperV)
	g.Expect(Decide(Cluster("onNoFit: Deny", vms), full("", "index:2016"), nil).Pod.Annotations).To(HaveKey(RefuseAnnotation))

	audited := full(AsksHyperV, "index:2022")
	g.Expect(Decide(Cluster("mode: Audit\n"+HyperVPolicy, vms), audited, nil).Pod).To(Equal(audited))
}
