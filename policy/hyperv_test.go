package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func images(want ...string) func(*WithT, *corev1.Pod) {
	return func(g *WithT, pod *corev1.Pod) {
		for i, image := range want {
			g.Expect(pod.Spec.Containers[i].Image).To(Equal(image))
		}
	}
}

func TestChoosingHyperV(t *testing.T) {
	one, required := nodes{Node("2022", OffersHyperV)}, map[string]string{RequireIsolationLabel: "hyperv"}
	check(t, map[string]situation{
		"process comes first": {policy: HyperVPolicy, nodes: one, pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022"}},
		"the newest open host": {
			policy: HyperVPolicy, nodes: nodes{Node("2019", OffersHyperV), Node("2022", OffersHyperV), Node("2022-plain"), Node("2025", OffersHyperV, NotReady)},
			pod: Pod(AsksHyperV, "index:2019_2022_2025"), outcome: Placed, class: "windows-2022-hyperv", on: words{"2022"},
			also: func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Spec.Overhead.Memory().String()).To(Equal("512Mi")) },
		},
		"the stock handler runs no older image": {policy: HyperVPolicy, nodes: nodes{Node("2025", OffersHyperV)}, pod: Pod(AsksHyperV, "index:2022"), outcome: Waiting, refused: true, says: words{"Hyper-V", "2022 guest"}},
		"old images stay on old nodes":          {policy: GuestPolicy, nodes: nodes{Node("2019"), Node("2022", OffersHyperV)}, pod: Pod("", "index:2019"), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"and move as the last is drained": {
			policy: GuestPolicy, nodes: nodes{Node("2019", Cordoned), Node("23h2", OffersHyperV)}, pod: Pod("", "index:2019", "single:2019", "index:2019@"+Digest("index")),
			outcome: Placed, class: "windows-2019-on-23h2-hyperv", on: words{"23h2"},
			also: images("index:2019@"+Digest("2019"), "single:2019", "index:2019@"+Digest("2019")),
		},
		"an index without pinDigests": {
			policy: `hyperV: {nodeSelector: {}, guests: [{build: 2019, handler: vm}]}`, nodes: NodesOf("2022"), pod: Pod("", "index:2019"),
			outcome: Placed, class: "windows-2019-on-2022-hyperv", on: words{"2022"}, warns: "pinDigests", also: images("index:2019"),
		},
		"not where the pod says process": {policy: GuestPolicy, nodes: one, pod: Pod(`metadata: {annotations: {winfit.io/isolation: process}}`, "index:2019"), outcome: Waiting, class: "windows"},
		"never with hostNetwork":         {policy: GuestPolicy, nodes: one, pod: Pod(`spec: {hostNetwork: true}`, "index:2019"), outcome: Waiting, class: "windows"},
		"which cannot ask for it":        {policy: HyperVPolicy, nodes: one, pod: Overlay(Pod(AsksHyperV, "index:2022"), HostProcess), outcome: Conflict, refused: true},
		"HostProcess under a default":    {policy: "isolation: HyperV\n" + HyperVPolicy, nodes: one, pod: Pod(HostProcess, "single:2022"), outcome: Placed, class: "windows", on: words{"2022"}},
		"Linux under a default":          {policy: "isolation: HyperV", nodes: mixed(), pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}},
		"an unknown OS under a default":  {policy: "isolation: HyperV", nodes: mixed(), pod: Pod("", "missing:1"), outcome: Unresolved, unchanged: true},
		"a DaemonSet gets no fallback":   {policy: "isolation: HyperV\n" + HyperVPolicy, nodes: mixed(), pod: daemonPod("2022", "index:2022"), outcome: Conflict, refused: true},
		"no hyperV in the policy":        {nodes: one, pod: Pod(AsksHyperV, "index:2022"), outcome: Waiting, refused: true, says: words{"no hyperV section"}},
		"a mistyped isolation":           {nodes: one, pod: Pod(`metadata: {annotations: {winfit.io/isolation: hyprv}}`, "index:2022"), outcome: Conflict, refused: true, says: words{`"hyprv"`}},
		"a namespace's requirement": {
			policy: HyperVPolicy, namespace: required, nodes: one, pod: Pod(`metadata: {annotations: {winfit.io/isolation: process}}`, "index:2022"),
			outcome: Placed, class: "windows-2022-hyperv", on: words{"2022"},
		},
		"a mistyped requirement": {
			policy: HyperVPolicy, namespace: map[string]string{RequireIsolationLabel: "true"}, nodes: one, pod: Pod("", "index:2022"),
			outcome: Placed, class: "windows", on: words{"2022"}, warns: "requires nothing",
		},
		"a requirement also pins Linux": {policy: "pinLinux: false", namespace: required, nodes: mixed(), pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}},
	})
}

func TestSizingTheVM(t *testing.T) {
	sized := func(policy, overlay, class, cpus, mebibytes string) situation {
		return situation{
			policy: "isolation: HyperV\n" + policy, nodes: nodes{Node("2022", OffersHyperV)}, pod: Pod(overlay, "index:2022"),
			outcome: Placed, class: "windows-2022-hyperv" + class, on: words{"2022"},
			also: func(g *WithT, pod *corev1.Pod) {
				g.Expect(words{pod.Annotations[VMCPUAnnotation], pod.Annotations[VMMemoryAnnotation]}).To(Equal(words{cpus, mebibytes}))
			},
		}
	}
	limits := func(list string) string { return "spec: {containers: [{resources: {limits: {" + list + "}}}]}" }
	tooSmall := sized(SizesPolicy, `{metadata: {annotations: {winfit.io/size: Tiny}}, `+limits("cpu: 3")+"}", "-tiny", "2", "2048")
	tooSmall.warns = "needs 3 CPUs"
	check(t, map[string]situation{
		"the default will do":       sized(HyperVPolicy, limits("cpu: 2, memory: 512Mi"), "", "", ""),
		"rounded up, plus overhead": sized(HyperVPolicy, limits("cpu: 2001m, memory: 1G"), "", "3", "1466"),
		"summed as the scheduler does": sized(HyperVPolicy, `spec: {containers: [{resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 3}}}], initContainers: [
		  {name: side, image: "index:2022", restartPolicy: Always, resources: {limits: {cpu: 1, memory: 1Gi}}},
		  {name: init, image: "index:2022", resources: {limits: {cpu: 1, memory: 2Gi}}}]}`, "", "4", "3584"),
		"the pod's own annotation stays": sized(HyperVPolicy, `{metadata: {annotations: {`+VMCPUAnnotation+`: "16"}}, `+limits("cpu: 4")+"}", "", "16", ""),
		"the smallest size that holds":   sized(SizesPolicy, limits("memory: 1536Mi"), "-tiny", "2", "2048"),
		"overhead tips it over":          sized(SizesPolicy, limits("memory: 1537Mi"), "-big", "8", "16384"),
		"a size that is asked for":       tooSmall,
		"no size holds it":               {policy: SizesPolicy, nodes: nodes{Node("2022", OffersHyperV)}, pod: Overlay(Pod(AsksHyperV, "index:2022"), limits("memory: 1Ei")), outcome: Conflict, refused: true, says: words{"largest VM size, big"}},
		"an unknown size":                {policy: SizesPolicy, pod: Pod(`metadata: {annotations: {winfit.io/size: huge}}`, "index:2022"), outcome: Conflict, refused: true, says: words{`"huge"`, "tiny and big"}},
	})
}
