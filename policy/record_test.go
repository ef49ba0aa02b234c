package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func withContainer(pod *corev1.Pod, container corev1.Container) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.Containers = append(pod.Spec.Containers, container)
	return pod
}

func TestASecondCall(t *testing.T) {
	const setOS = "setPodOS: true"
	first := Decide(Cluster(setOS, mixed()...), Pod("", "index:linux_2019_2022", "index:2019_2022"), nil).Pod
	linux := Decide(Cluster("", mixed()...), Pod("", "index:linux_2019"), nil).Pod
	refused := Decide(Cluster("onUnresolved: Deny", mixed()...), Pod("", "missing:auto"), nil).Pod
	sidecar := corev1.Container{Name: "mesh", Image: "index:linux", SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(1))}}
	check(t, map[string]situation{
		"a new container narrows it": {policy: setOS, nodes: mixed(), pod: withContainer(first, corev1.Container{Name: "c", Image: "index:2019"}), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"or moves it to Windows":     {nodes: mixed(), pod: withContainer(linux, corev1.Container{Name: "c", Image: "index:2019"}), outcome: Placed, class: "windows-2019", on: words{"2019"}},
		"on a conflict the placement stays, less a spec.os that is now invalid": {
			policy: setOS, nodes: mixed(), pod: withContainer(first, sidecar), outcome: Conflict, class: "windows", on: words{"2019", "2022", "2025"},
			also: func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Spec.OS).To(BeNil()) },
		},
		"an image that cannot be read leaves the placement, and says so": {
			nodes: mixed(), pod: Overlay(linux.DeepCopy(), `spec: {containers: [{image: "missing:1"}]}`), outcome: Unresolved, unchanged: true, says: words{"keeps the placement"},
		},
		"a swapped image lifts a refusal": {
			policy: "onUnresolved: Deny", nodes: mixed(), pod: Overlay(refused.DeepCopy(), `spec: {containers: [{image: "index:linux"}]}`), outcome: Linux, on: words{"linux"},
			also: func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Annotations).NotTo(HaveKey(RefuseAnnotation)) },
		},
		"another's class leaves only the undo": {
			nodes: mixed(), pod: Overlay(linux.DeepCopy(), `spec: {runtimeClassName: gvisor}`), outcome: Skipped, class: "gvisor", on: words{"linux", "2019", "2022", "2025"},
			also: func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Annotations).To(BeEmpty()) },
		},
	})
}

func TestAForgedRecordUndoesNothingOfOthers(t *testing.T) {
	pod := Pod(`spec: {runtimeClassName: gvisor, overhead: {cpu: 1}, nodeSelector: {tenant: a}, tolerations: [{key: tenant, operator: Exists}], `+
		Required(`{matchExpressions: [{key: zone, operator: In, values: [a]}], matchFields: [{key: metadata.name, operator: In, values: [x]}]}`)+"}", "app@"+Digest("signed"))
	pod.Annotations = map[string]string{"audit": "on", InjectedAnnotation: `{"class": "gvisor", "overhead": {"cpu": "1"}, "nodeSelector": {"tenant": "a"},
	  "tolerations": [{"key": "tenant", "operator": "Exists"}], "annotations": {"audit": "on"}, "digests": [{"container": "a", "digest": "` + Digest("signed") + `"}],
	  "affinity": {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}], "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["x"]}]}}`}
	undone := Cluster("", mixed()...).Undo(pod)
	NewWithT(t).Expect(undone.Spec).To(Equal(pod.Spec))
	NewWithT(t).Expect(undone.Annotations).To(Equal(map[string]string{"audit": "on"}))
}

// Pods keep their record, so this text must go on working in every later version.
func TestAStoredRecordIsUndone(t *testing.T) {
	pod := Pod(`spec: {runtimeClassName: windows-2019-on-2022-hyperv, overhead: {cpu: 100m}, os: {name: windows}, nodeSelector: {kubernetes.io/os: windows, hyperv: "yes"},
	  tolerations: [{key: os, operator: Equal, value: windows, effect: NoSchedule}], `+
		Required(`{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}], matchFields: [{key: metadata.name, operator: NotIn, values: [x]}]}`)+"}", "app:1@sha256:b")
	pod.Annotations = map[string]string{VMCPUAnnotation: "4", InjectedAnnotation: `{"class":"windows-2019-on-2022-hyperv","overhead":{"cpu":"100m"},"os":"windows",` +
		`"nodeSelector":{"hyperv":"yes","kubernetes.io/os":"windows"},"tolerations":[{"key":"os","operator":"Equal","value":"windows","effect":"NoSchedule"}],` +
		`"affinity":{"matchExpressions":[{"key":"kubernetes.io/arch","operator":"In","values":["amd64"]}],` +
		`"matchFields":[{"key":"metadata.name","operator":"NotIn","values":["x"]}]},` +
		`"annotations":{"io.microsoft.virtualmachine.computetopology.processor.count":"4"},"digests":[{"container":"a","digest":"sha256:b","was":"sha256:a"}]}`}
	NewWithT(t).Expect(Cluster(GuestPolicy, Node("2022", OffersHyperV)).Undo(pod).String()).To(Equal(Pod("", "app:1@sha256:a").String()))
}

func FuzzRecord(f *testing.F) {
	cluster := Cluster(GuestPolicy, Node("2022", OffersHyperV), Node("2025"))
	for _, image := range []string{"index:2019", "index:2022", "index:linux"} {
		f.Add(Decide(cluster, Pod("", image), nil).Pod.Annotations[InjectedAnnotation])
	}
	f.Add(`{"class": 7}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, record string) {
		pod := Pod(`spec: {nodeSelector: {tenant: a}}`, "index:2022")
		pod.Annotations = map[string]string{InjectedAnnotation: record}
		NewWithT(t).Expect(Decide(cluster, pod, nil).Pod.Spec.NodeSelector).To(HaveKeyWithValue("tenant", "a"))
	})
}
