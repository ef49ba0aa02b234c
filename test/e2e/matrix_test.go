package e2e

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/simnode"
)

func (e *env) class(name string) func() *nodev1.RuntimeClass {
	return func() *nodev1.RuntimeClass { return get[nodev1.RuntimeClass](e, "", name) }
}

func TestClassesFollowTheNodes(t *testing.T) {
	e := newEnv(t, apiOnly(), "", linuxNode(), node2022())
	e.Expect(e.classes()).To(ConsistOf("windows", "windows-2022"))

	t.Log("A node of a new build gets its class, and the next pod uses it.")
	tainted := node2019()
	tainted.Taints = []corev1.Taint{{Key: "os", Value: "Win", Effect: corev1.TaintEffectNoSchedule}}
	e.join(tainted)
	e.Eventually(e.status).Should(HaveField("Classes", ContainElement(v1alpha1.ClassStatus{
		Name: "windows-2019", Isolation: "Process", HostBuild: simnode.WS2019, ImageBuilds: []string{simnode.WS2019}, Nodes: 1,
	})))
	e.Expect(e.admitted(barePod("p", "", image2019))).To(And(
		HaveField("Spec.RuntimeClassName", HaveValue(Equal("windows-2019"))), HaveField("Spec.Tolerations", ContainElement(HaveField("Value", "Win")))))
	e.Eventually(e.events("ClassCreated")).Should(HaveLen(3))
	table, _ := e.kubectl("get", "runtimeclasspolicy")
	e.Expect(table).To(MatchRegexp(`default +Enforce +Auto +True +0 +classes: 3, Windows nodes: 2`))

	t.Log("An edit is reverted, and a new handler replaces the class.")
	edited := e.class("windows-2022")()
	edited.Overhead, edited.Scheduling = &nodev1.Overhead{PodFixed: node2022().Object().Status.Capacity}, nil
	delete(edited.Overhead.PodFixed, corev1.ResourcePods)
	e.must(e.Client.Update(t.Context(), edited))
	e.Eventually(e.class("windows-2022")).Should(And(HaveField("Overhead", BeNil()), HaveField("Scheduling", Not(BeNil()))))
	e.setPolicy("classes: {processHandler: other}")
	e.Expect(e.class("windows-2022")()).To(And(HaveField("Handler", "other"), HaveField("OwnerReferences", BeEmpty())))

	t.Log("Without a policy the classes stay, and pods are left alone.")
	e.kubectl("delete", "runtimeclasspolicy", "default")
	e.Eventually(func() (*corev1.Pod, error) { return e.admitted(barePod("p", "", image2019)) }).Should(HaveField("Annotations", BeEmpty()))
	e.Expect(e.classes()).To(HaveLen(3))
	e.Expect(e.manager.Ready(t.Context())).To(Succeed())
}

func TestWhatIsWrongIsAConditionAndAnEvent(t *testing.T) {
	e := newCluster(t, apiOnly(), node2022(), simnode.Node{Name: "future", Build: "10.0.26200"}, simnode.Node{Name: "bare", Build: simnode.WS2019})
	theirs := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "windows-2022"}, Handler: "theirs"}
	e.create(theirs)
	e.editNode("bare", func(node *corev1.Node) { delete(node.Labels, corev1.LabelWindowsBuild) })
	e.installWinfit()
	e.startManager()
	e.setPolicy(hyperV + "\nclasses: {retireAfter: 0s}")

	for kind, says := range map[string]string{"NameClash": "windows-2022", "NoHyperVNodes": "nodeSelector", "UnlabelledNodes": "bare", "UnknownBuilds": "10.0.26200"} {
		e.Expect(e.status()).To(haveCondition(kind, says))
		e.Eventually(e.events(kind)).Should(ConsistOf(And(HaveField("Type", "Warning"), HaveField("Note", ContainSubstring(says)))))
	}
	e.Expect(e.status()).To(HaveField("Conditions", ContainElement(And(HaveField("Type", "Ready"), HaveField("Status", metav1.ConditionFalse)))))
	e.Expect(e.classOf(barePod("p", "", image2022))()).To(Equal("windows"))
	e.Eventually(e.metric("winfit_policy_problems")).Should(BeEquivalentTo(5))

	t.Log("A class that is not ours is not retired either.")
	e.must(e.fleet.Leave(t.Context(), "win-2022"))
	e.must(e.fleet.Leave(t.Context(), "future"))
	e.Eventually(e.classes).Should(ConsistOf("windows", "windows-2022"))
	e.Expect(e.class("windows-2022")().ResourceVersion).To(Equal(theirs.ResourceVersion))
	e.Eventually(e.events("NameClashResolved")).Should(HaveLen(1))

	t.Log("Backfill needs its own permission, and prefers the admin's label.")
	e.faultsExpected = true
	e.Expect(e.writes("nodes")()).To(BeEmpty())
	e.join(linuxNode(), simnode.Node{Name: "hinted", Build: simnode.WS2019})
	e.editNode("hinted", func(node *corev1.Node) {
		delete(node.Labels, corev1.LabelWindowsBuild)
		node.Labels["kernel"] = "10.0.26100.7"
	})
	e.setPolicy("nodes: {backfillBuildLabel: true, kernelVersionLabel: kernel}")
	e.Expect(e.status()).To(haveCondition("BackfillFailed", "rbac.labelNodes"))
	e.grant("rbac.labelNodes=true")
	e.Eventually(e.classes).Should(ContainElements("windows-2019", "windows-2025"))
	e.Eventually(e.status).Should(HaveField("Conditions", HaveLen(1)))
	e.Expect(e.writes("nodes")()).To(ConsistOf("patch nodes bare 200", "patch nodes hinted 200"))
}

func TestHeartbeatsRebootsAndRestartsWriteNothing(t *testing.T) {
	e := newEnv(t, apiOnly(), hyperV, linuxNode(), node2019().WithHyperV(nil))
	e.Eventually(e.writes("events")).Should(HaveLen(3))
	before := e.writes("")()

	for range 20 {
		e.editNode("win-2019", func(node *corev1.Node) { node.Status.Conditions[0].LastHeartbeatTime = metav1.Now() })
	}
	for _, state := range []struct {
		ready  corev1.ConditionStatus
		taints []corev1.Taint
		class  string
	}{
		{corev1.ConditionFalse, []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute}}, "windows"},
		{corev1.ConditionTrue, nil, "windows-2019"},
	} {
		e.editNode("win-2019", func(node *corev1.Node) {
			node.Status.Conditions[0].Status, node.Spec.Taints = state.ready, state.taints
		})
		e.Eventually(e.classOf(barePod("p", "", image2019))).Should(Equal(state.class))
	}
	e.must(e.manager.Stop())
	e.startManager()
	e.Eventually(e.metric("winfit_leader")).Should(BeEquivalentTo(1))
	e.Consistently(e.writes(""), 2*time.Second).Should(Equal(before))
}

func TestANodeThatLacksAHandler(t *testing.T) {
	e := newEnv(t, apiOnly(), "", node2019())
	e.Eventually(e.classOf(barePod("p", "", image2019))).Should(Equal("windows-2019"))
	e.editNode("win-2019", func(node *corev1.Node) { node.Status.NodeInfo.ContainerRuntimeVersion = "docker://20.10.9" })
	e.Eventually(e.status).Should(haveCondition("HandlerMissing", "win-2019"))
	e.Eventually(func() (*corev1.Pod, error) { return e.admitted(barePod("p", "", image2019)) }).Should(HaveField("Spec", And(
		HaveField("RuntimeClassName", BeNil()), HaveField("NodeSelector", HaveKeyWithValue(corev1.LabelWindowsBuild, simnode.WS2019)))))
}

func TestAClassIsRetiredOnlyWhenOldAndUnused(t *testing.T) {
	e := newEnv(t, apiOnly(), "classes: {retireAfter: 1h}", node2019(), node2022())
	user := barePod("user", "", image2019)
	e.create(user)
	e.must(e.fleet.Leave(t.Context(), "win-2019"))
	e.must(e.fleet.Leave(t.Context(), "win-2022"))
	for _, name := range []string{"windows-2019", "windows-2022"} {
		e.Eventually(e.class(name)).Should(HaveField("Annotations", HaveKey(v1alpha1.UnneededSinceAnnotation)))
	}

	t.Log("A node that returns in time clears the mark.")
	e.join(node2022())
	e.Eventually(e.class("windows-2022")).Should(And(HaveField("Name", "windows-2022"), HaveField("Annotations", Not(HaveKey(v1alpha1.UnneededSinceAnnotation)))))
	e.must(e.fleet.Leave(t.Context(), "win-2022"))

	e.setPolicy("classes: {retireAfter: 1s}")
	e.Eventually(e.classes).Should(ConsistOf("windows", "windows-2019"))
	e.Consistently(e.classes, 3*time.Second).Should(ContainElement("windows-2019"))
	user.Status.Phase = corev1.PodSucceeded
	e.must(e.Client.Status().Update(t.Context(), user))
	e.Eventually(e.classes).Should(ConsistOf("windows"))
}

func TestATerminatingClassIsNotReady(t *testing.T) {
	e := newEnv(t, apiOnly(), hyperV, node2022().WithHyperV(nil))
	const class = "runtimeclass/windows-2022-hyperv"
	e.kubectl("patch", class, "-p", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	e.kubectl("delete", class, "--wait=false")
	e.Eventually(e.status).Should(haveCondition("Ready", "remove their finalizers"))
	e.Expect(e.admitted(barePod("p", asksHyperV, image2022))).Error().To(MatchError(ContainSubstring("see the policy's conditions")))
	table, _, _ := e.plugin("matrix")
	e.Expect(table).To(ContainSubstring("held by a finalizer"))

	e.kubectl("patch", class, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	e.Eventually(e.classOf(barePod("p", asksHyperV, image2022))).Should(Equal("windows-2022-hyperv"))
	e.Eventually(e.status).Should(HaveField("Conditions", ConsistOf(HaveField("Reason", "MatrixApplied"))))
}
