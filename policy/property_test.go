package policy_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/containerd/platforms"
	jsonapply "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/winfit/winfit/admission"
	. "github.com/winfit/winfit/internal/testsupport/fixture"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// TestMain fixes the seed. To explore, pass -rapid.seed=0 -rapid.checks=100000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20348", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		Must(name, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

type trial struct {
	*WithT
	draw      *rapid.T
	nodes     nodes
	cluster   *policy.Cluster
	namespace map[string]string
	pod       *corev1.Pod
	policy.Decision
}

func forAll(t *testing.T, property func(trial)) {
	rapid.Check(t, func(t *rapid.T) {
		x := trial{WithT: NewWithT(t), draw: t, nodes: drawNodes(t), namespace: drawNamespace(t)}
		x.cluster, x.pod = Cluster(drawPolicy(t), x.nodes...), drawPod(t, x.nodes)
		x.Decision = Decide(x.cluster, x.pod, x.namespace)
		property(x)
	})
}

// containerdStarts pulls by the host, as containerd does, and then holds the image against the host or the VM.
func containerdStarts(node *corev1.Node, handler, image string) bool {
	host := specs.Platform{OS: node.Labels[corev1.LabelOSStable], Architecture: node.Labels[corev1.LabelArchStable], OSVersion: node.Labels[corev1.LabelWindowsBuild]}
	if host.OS == "windows" && host.OSVersion == "" {
		return false
	}
	_, pinned, isPinned := strings.Cut(image, "@")
	holds := Answers(words{image})[image].Image
	return slices.ContainsFunc(holds.Entries, func(entry platform.Entry) bool {
		candidate := specs.Platform{OS: string(entry.OS), Architecture: string(entry.Arch)}
		if entry.Build != 0 {
			candidate.OSVersion = entry.Build.Version()
		}
		matchesHost := platforms.NewMatcher(host).Match(candidate)
		pulled := !holds.Index || isPinned && entry.Digest == pinned || !isPinned && matchesHost
		switch {
		case strings.HasPrefix(handler, "runhcs-wcow-hypervisor"):
			return pulled && node.Labels["hyperv"] != "" && matchesHost && candidate.OSVersion == host.OSVersion
		case handler == "vm-2019":
			return pulled && node.Labels["hyperv"] != "" && candidate.Architecture == host.Architecture && entry.Build == platform.Server2019
		default:
			return pulled && matchesHost
		}
	})
}

func TestNoNodeThatAPodMayUseFailsContainerd(t *testing.T) {
	checked := map[v1alpha1.Isolation]int{}
	forAll(t, func(x trial) {
		if x.Refused || x.Outcome == v1alpha1.Conflict {
			return
		}
		handler := ""
		if class := x.cluster.RuntimeClass(x.Pod); class != nil {
			handler = class.Handler
		}
		for _, node := range x.nodes {
			for _, container := range x.Pod.Spec.Containers {
				if len(usable(x.Pod, nodes{node})) > 0 {
					checked[x.Isolation]++
					x.Expect(containerdStarts(node, handler, container.Image)).To(BeTrue(), "%s on %s: %s", container.Image, node.Name, x.Message)
				}
			}
		}
	})
	for _, isolation := range []v1alpha1.Isolation{"", v1alpha1.IsolationProcess, v1alpha1.IsolationHyperV} {
		NewWithT(t).Expect(checked[isolation]).To(BeNumerically(">", 20), "too few trials had the isolation %q", isolation)
	}
}

func TestThePodsOwnConstraintsAreNeverLoosened(t *testing.T) {
	forAll(t, func(x trial) {
		tolerant := func(pod *corev1.Pod) *corev1.Pod {
			return Overlay(pod.DeepCopy(), `spec: {tolerations: [{key: "", value: "", effect: "", operator: Exists}]}`)
		}
		x.Expect(usable(tolerant(x.pod), x.nodes)).To(ContainElements(usable(tolerant(x.Pod), x.nodes)))
		for key, value := range x.pod.Spec.NodeSelector {
			x.Expect(x.Pod.Spec.NodeSelector).To(HaveKeyWithValue(key, value))
		}
		for _, added := range x.Pod.Spec.Tolerations[len(x.pod.Spec.Tolerations):] {
			x.Expect(added.Key).To(BeElementOf("os", "node.kubernetes.io/os", "spot"))
			x.Expect(added.Key != "spot" || len(x.cluster.Config().Spec().Classes.Tolerations) > 0).To(BeTrue())
		}
	})
}

func TestAdmittingTheResultAgainGivesAnEmptyPatch(t *testing.T) {
	forAll(t, func(x trial) {
		// As in the API server, another toleration may land behind winfit's.
		admitted := applyPatch(x.pod, x.Pod)
		admitted.Spec.Tolerations = append(admitted.Spec.Tolerations, corev1.Toleration{Key: "later", Operator: corev1.TolerationOpExists})
		x.Expect(admission.Patch(admitted, Decide(x.cluster, admitted, x.namespace).Pod)).To(BeEmpty())
	})
}

func applyPatch(before, after *corev1.Pod) *corev1.Pod {
	patch := Must(jsonapply.DecodePatch(Must(json.Marshal(admission.Patch(before, after)))))
	var patched corev1.Pod
	return Must(&patched, json.Unmarshal(Must(patch.Apply(Must(json.Marshal(before)))), &patched))
}

func TestASecondCallEndsAsAFirstCallWould(t *testing.T) {
	forAll(t, func(x trial) {
		x.Expect(applyPatch(x.pod, x.Pod).String()).To(Equal(x.Pod.String()))

		sidecar := corev1.Container{Name: "sidecar", Image: drawImage(x.draw)}
		direct, between := Decide(x.cluster, withContainer(x.pod, sidecar), x.namespace), withContainer(x.Pod, sidecar)
		second := Decide(x.cluster, between, x.namespace)
		x.Expect(second.Message).To(Equal(direct.Message))
		if _, placed := direct.Pod.Annotations[v1alpha1.InjectedAnnotation]; placed {
			patched := applyPatch(between, second.Pod)
			x.Expect(patched.Spec.Tolerations).To(ConsistOf(direct.Pod.Spec.Tolerations))
			x.Expect(usable(patched, x.nodes)).To(Equal(usable(direct.Pod, x.nodes)))
			x.Expect(patched.Spec.Containers).To(Equal(direct.Pod.Spec.Containers))
			x.Expect(patched.Annotations).To(Equal(direct.Pod.Annotations))
			x.Expect(className(patched)).To(Equal(className(direct.Pod)))
		}
	})
}

func TestAPodThatShouldHaveHyperVNeverGetsLess(t *testing.T) {
	forAll(t, func(x trial) {
		asked := x.pod.Annotations[v1alpha1.IsolationAnnotation] != ""
		byPolicy := x.Settings.Isolation == v1alpha1.IsolationHyperV && x.OS == platform.Windows && !x.pod.Spec.HostNetwork
		inVM := strings.Contains(className(x.Pod), "-hyperv")
		x.Expect(inVM || x.Refused || !asked && !byPolicy).To(BeTrue(), x.Message)
		x.Expect(inVM && x.pod.Spec.HostNetwork).To(BeFalse())
	})
}

func TestGroupsAnswerForEachOfTheirNodes(t *testing.T) {
	forAll(t, func(x trial) {
		for _, pod := range []*corev1.Pod{x.pod, x.Pod} {
			x.Expect(workload.NodeNames(x.cluster.Reach(pod))).To(ConsistOf(usable(pod, x.nodes)))
		}
	})
}

func TestPinningTwiceChangesNothing(t *testing.T) {
	forAll(t, func(x trial) {
		kind := oneOf(x.draw, "kind", workload.Deployment, workload.DaemonSet)
		pin := func(pod *corev1.Pod) *corev1.Pod {
			w := workload.New(kind, "team", "w", pod)
			judge := workload.Judge{Cluster: x.cluster, NamespaceLabels: x.namespace}
			judge.Answers = Answers(judge.PinLookups(w))
			return judge.Pin(w).Pod
		}
		once := applyPatch(x.pod, pin(x.pod))
		x.Expect(admission.Patch(once, pin(once))).To(BeEmpty())
	})
}
