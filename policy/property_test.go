package policy_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/draw"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestMain(m *testing.M) {
	draw.Seed(2500)
	os.Exit(m.Run())
}

type trial struct {
	*WithT
	t         *rapid.T
	nodes     nodes
	policy    string
	cluster   *policy.Cluster
	namespace map[string]string
	pod       *corev1.Pod
	policy.Decision
}

func forAll(t *testing.T, property func(trial)) {
	rapid.Check(t, func(t *rapid.T) {
		x := trial{WithT: NewWithT(t), t: t, nodes: draw.Nodes(t), namespace: draw.NamespaceLabels(t)}
		x.policy, x.pod = draw.Policy(t), draw.Pod(t, x.nodes)
		x.cluster = Cluster(x.policy, x.nodes...)
		x.Decision = Decide(x.cluster, x.pod, x.namespace)
		property(x)
	})
}

// isDecidedByItsImages is false where winfit changes nothing, or goes by what the pod declares.
func (x trial) isDecidedByItsImages() bool {
	return injection.WasPlaced(x.Pod) && x.Declared.Build == 0
}

func (x trial) allows(node *corev1.Node) bool {
	host, allowed := x.cluster.Config().HostOf(node), x.Settings.Builds.Allow
	return len(allowed) == 0 || host.OS != platform.Windows || slices.Contains(allowed, host.Build)
}

func TestNoWindowsPodMayUseABuildThatIsNotAllowed(t *testing.T) {
	checked := 0
	forAll(t, func(x trial) {
		if x.OS != platform.Windows || !injection.WasPlaced(x.Pod) || len(x.Settings.Builds.Allow) == 0 {
			return
		}
		for _, node := range x.nodes {
			if !x.allows(node) {
				checked++
				x.Expect(Schedulable(x.Pod, nodes{node})).To(BeEmpty(), x.Message())
			}
		}
	})
	NewWithT(t).Expect(checked).To(BeNumerically(">", 100))
}

func TestAPodIsTurnedAwayOnlyIfNoNodeWouldStartIt(t *testing.T) {
	checked := 0
	forAll(t, func(x trial) {
		turnedAway := x.Outcome == v1alpha1.Conflict || x.Outcome == v1alpha1.Waiting
		asksForAVM := x.Settings.Isolation == v1alpha1.IsolationHyperV || x.pod.Annotations[v1alpha1.IsolationAnnotation] != ""
		if !turnedAway || asksForAVM || x.Declared.Build != 0 {
			return
		}
		for _, node := range x.nodes {
			// The oracle's Linux kubelet ignores hostProcess, as the real one does, but its author means Windows.
			meant := node.Labels["beta.kubernetes.io/os"] == "windows" || x.pod.Spec.SecurityContext == nil
			if meant && x.allows(node) && len(Schedulable(x.pod, nodes{node})) > 0 {
				checked++
				x.Expect(Starts(node, "", x.pod)).To(BeFalse(), "on %s: %s", node.Name, x.Message())
			}
		}
	})
	NewWithT(t).Expect(checked).To(BeNumerically(">", 100))
}

func TestNoNodeThatAPodMayUseFailsContainerd(t *testing.T) {
	checked := map[v1alpha1.Isolation]int{}
	forAll(t, func(x trial) {
		if x.Refused || !x.isDecidedByItsImages() || x.Outcome == v1alpha1.Conflict {
			return
		}
		for _, node := range x.nodes {
			// A node may share a Hyper-V class and lack its handler. The verdict tells of that.
			lacksVM := x.Isolation == v1alpha1.IsolationHyperV && nodespec.LacksHandler(node, HandlerOf(x.cluster, x.Pod))
			if len(Schedulable(x.Pod, nodes{node})) > 0 && !lacksVM {
				checked[x.Isolation]++
				x.Expect(Starts(node, HandlerOf(x.cluster, x.Pod), x.Pod)).To(BeTrue(), "on %s: %s", node.Name, x.Message())
			}
		}
	})
	for _, isolation := range []v1alpha1.Isolation{"", v1alpha1.IsolationProcess, v1alpha1.IsolationHyperV} {
		NewWithT(t).Expect(checked[isolation]).To(BeNumerically(">", 20), "too few trials had the isolation %q", isolation)
	}
}

func TestThePodsOwnConstraintsAreLoosenedOnlyByTakeOver(t *testing.T) {
	forAll(t, func(x trial) {
		tolerant := func(pod *corev1.Pod) *corev1.Pod {
			return Overlay(pod.DeepCopy(), `spec: {tolerations: [{key: "", value: "", effect: "", operator: Exists}]}`)
		}
		own := *x.pod
		if !x.TakenOver.IsZero() {
			x.Expect(x.Outcome).To(Equal(v1alpha1.Placed))
			podspec.DropSelectors(&own, x.Settings.TakesOver)
			podspec.DropRequirements(&own, x.Settings.TakesOver)
		}
		x.Expect(Schedulable(tolerant(&own), x.nodes)).To(ContainElements(Schedulable(tolerant(x.Pod), x.nodes)))
		for key, value := range own.Spec.NodeSelector {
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
		x.Expect(injection.Patch(admitted, Decide(x.cluster, admitted, x.namespace).Pod)).To(BeEmpty())
	})
}

func applyPatch(before, after *corev1.Pod) *corev1.Pod {
	return Patched(before, injection.Patch(before, after))
}

func TestASecondCallEndsAsAFirstCallWould(t *testing.T) {
	forAll(t, func(x trial) {
		x.Expect(applyPatch(x.pod, x.Pod).String()).To(Equal(x.Pod.String()))

		sidecar := corev1.Container{Name: "sidecar", Image: draw.Image(x.t)}
		direct, between := Decide(x.cluster, withContainer(x.pod, sidecar), x.namespace), withContainer(x.Pod, sidecar)
		second := Decide(x.cluster, between, x.namespace)
		if !x.TakenOver.IsZero() && direct.TakenOver.IsZero() {
			// The sidecar would have kept the pins, but a second call puts nothing back.
			x.Expect(x.cluster.Undo(second.Pod).Spec.NodeSelector).To(Equal(x.cluster.Undo(x.Pod).Spec.NodeSelector))
			return
		}
		x.Expect(second.Outcome).To(Equal(direct.Outcome))
		if _, placed := direct.Pod.Annotations[v1alpha1.InjectedAnnotation]; placed {
			x.Expect(second.Message()).To(Equal(direct.Message()))
			patched := applyPatch(between, second.Pod)
			x.Expect(patched.Spec.Tolerations).To(ConsistOf(direct.Pod.Spec.Tolerations))
			x.Expect(Schedulable(patched, x.nodes)).To(Equal(Schedulable(direct.Pod, x.nodes)))
			x.Expect(patched.Spec.Containers).To(Equal(direct.Pod.Spec.Containers))
			x.Expect(patched.Annotations).To(Equal(direct.Pod.Annotations))
			x.Expect(className(patched)).To(Equal(className(direct.Pod)))
		}
	})
}

func TestAPodThatShouldHaveHyperVNeverGetsLess(t *testing.T) {
	forAll(t, func(x trial) {
		if x.Settings.Mode == v1alpha1.ModeAudit {
			return
		}
		asked := x.pod.Annotations[v1alpha1.IsolationAnnotation] != ""
		byPolicy := x.Settings.Isolation == v1alpha1.IsolationHyperV && x.OS == platform.Windows && !x.pod.Spec.HostNetwork
		inVM := strings.Contains(className(x.Pod), "-hyperv")
		x.Expect(inVM || x.Refused || !asked && !byPolicy).To(BeTrue(), x.Message())
		x.Expect(inVM && x.pod.Spec.HostNetwork).To(BeFalse())
	})
}

func TestGroupsAnswerForEachOfTheirNodes(t *testing.T) {
	forAll(t, func(x trial) {
		for _, pod := range []*corev1.Pod{x.pod, x.Pod} {
			reached := words{}
			for _, group := range x.cluster.Schedulable(pod) {
				reached = append(reached, group.Names()...)
			}
			x.Expect(reached).To(ConsistOf(Schedulable(pod, x.nodes)))
		}
	})
}
