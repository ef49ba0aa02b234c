package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
)

// doctorAs returns the checks that are not ok, as "nodes warn: why".
func (e *env) doctorAs(kubeconfig string) (findings []string) {
	stdout, stderr, err := process.Output(e.t.Context(), filepath.Join(bin, "kubectl-winfit"), "doctor", "-n", namespace, "-o", "json", "--kubeconfig", kubeconfig)
	var report struct {
		Checks []struct{ Name, Status, Message string }
	}
	e.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
	e.Expect(report.Checks).To(HaveLen(8))
	fails := false
	for _, check := range report.Checks {
		if fails = fails || check.Status == "fail"; check.Status != "ok" {
			findings = append(findings, check.Name+" "+check.Status+": "+check.Message)
		}
	}
	e.Expect(err != nil).To(Equal(fails))
	return findings
}

func (e *env) doctor() []string { return e.doctorAs(e.Kubeconfig) }

func (e *env) doctorFinds(pattern string) {
	e.t.Helper()
	e.Eventually(e.doctor).Should(ContainElement(MatchRegexp("^" + pattern)))
}

func (e *env) setReadyReplicas(ready int32) {
	stored := get[appsv1.Deployment](e, install.Namespace, "winfit")
	stored.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: ready}
	e.must(e.Client.Status().Update(e.t.Context(), stored))
}

// newPatient returns a healthy cluster, with a Deployment that stands for the manager's process.
func newPatient(t *testing.T) *env {
	e := newCluster(t, apiOnly(), linuxNode(), node2022(), node2025().WithHyperV(nil))
	e.installWinfit()
	e.startManager("--self-check-interval=200ms")
	e.setPolicy(hyperV)
	standIn := deployment("winfit", 1, "", linuxImage)
	standIn.Namespace = install.Namespace
	e.create(standIn)
	e.setReadyReplicas(1)
	e.Eventually(e.doctor).Should(BeEmpty())
	return e
}

// plant checks that doctor finds a fault, and is clean again once it is cured.
func (e *env) plant(finding string, fault, cure func()) {
	e.t.Helper()
	fault()
	e.doctorFinds(finding)
	cure()
	e.Eventually(e.doctor).Should(BeEmpty())
}

func (e *env) running(args ...string) func() { return func() { e.kubectl(args...) } }

func TestDoctorFindsFaultsOfThePolicyTheNodesAndThePods(t *testing.T) {
	e := newPatient(t)
	policy := func(spec string) func() { return func() { e.storePolicy(spec) } }
	e.plant("policy fail: there is no policy", e.running("delete", "runtimeclasspolicy", "default"), policy(hyperV))
	e.plant("policy warn: the mode is Audit", policy("mode: Audit"), policy(hyperV))
	e.plant("policy warn: .*webhook.ownClasses", policy("takeOver: {classes: [house]}"), policy(hyperV))
	e.plant("policy fail: .*spec.builds.allow", func() {
		e.storePolicy("builds: {allow: [20222]}")
		e.Eventually(e.status).Should(haveCondition(v1alpha1.ConditionBuildsUnavailable, "20222"))
	}, policy(hyperV))
	e.plant("policy warn: repair.evict is false", policy("repair: {evict: false}"), func() {
		e.kubectl("patch", "runtimeclasspolicy", "default", "--type", "merge", "-p", `{"spec":{"repair":{"evict":true}}}`)
	})
	policy(hyperV)()
	e.plant("classes fail: the class windows-2022 is not winfit's",
		e.running("label", "runtimeclass", "windows-2022", "app.kubernetes.io/managed-by-"), e.running("label", "runtimeclass", "windows-2022", "app.kubernetes.io/managed-by=winfit"))

	healthy := get[corev1.Node](e, "", "win-2025")
	for finding, edit := range map[string]func(*corev1.Node){
		"warn: win-2025: no node.kubernetes.io/windows-build": func(n *corev1.Node) { delete(n.Labels, corev1.LabelWindowsBuild) },
		"fail: win-2025: no handler runhcs-wcow-hypervisor": func(n *corev1.Node) {
			n.Status.RuntimeHandlers = []corev1.NodeRuntimeHandler{{Name: "runhcs-wcow-process"}}
		},
		"warn: win-2025: the taint sku=Windows": func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "sku", Value: "Windows", Effect: "NoSchedule"}}
		},
		"warn: win-2025: the taint os=patching:NoSchedule says more than an OS.*classes.tolerations": fixture.Taint("os", "patching"),
		"warn: .*no Hyper-V handler.*only images of":                                                 func(n *corev1.Node) { n.Status.NodeInfo.ContainerRuntimeVersion = "containerd://1.6.21+azure" },
		"warn: win-2025: the pause image 3.10 boots": func(n *corev1.Node) {
			n.Status.Images = []corev1.ContainerImage{{Names: []string{"registry.k8s.io/pause:3.10"}}}
		},
	} {
		e.plant("nodes "+finding, func() { e.editNode("win-2025", edit) }, func() {
			e.editNode("win-2025", func(n *corev1.Node) { n.Labels, n.Spec, n.Status = healthy.Labels, healthy.Spec, healthy.Status })
		})
	}

	deletePods := e.running("delete", "pods", "--all", "-n", namespace)
	e.plant("pods fail: 1 pod, team/lost: stranded", func() { e.create(barePod("lost", "spec: {nodeName: win-2022}", image2025)) }, deletePods)
	e.plant("pods warn: 1 pod, team/unseen: on Windows, and never seen", func() {
		e.create(barePod("unseen", `{metadata: {labels: {winfit.io/skip: "true"}}, spec: {nodeName: win-2022}}`, image2022))
		e.kubectl("label", "pod", "-n", namespace, "unseen", "winfit.io/skip-")
	}, deletePods)
	e.plant("pods warn: 1 pod, team/early: waiting for a node", func() {
		e.create(barePod("early", "", image2019))
		e.Eventually(e.metric("winfit_waiting_pods")).Should(Equal(1.0))
	}, deletePods)
	e.Eventually(e.metric("winfit_waiting_pods")).Should(BeZero())

	t.Log("What the user may not check is a warning.")
	e.kubectl("create", "clusterrole", "nodes", "--verb=list", "--resource=nodes")
	e.kubectl("create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--serviceaccount="+namespace+":default")
	e.Eventually(func() error {
		_, _, err := e.RunKubectl(t.Context(), "auth", "can-i", "list", "nodes", "--as=system:serviceaccount:team:default")
		return err
	}).Should(Succeed())
	e.Expect(e.doctorAs(fixture.Must(e.KubeconfigOf(t.Context(), namespace, "default")))).To(And(HaveLen(7), HaveEach(ContainSubstring("warn: not checked"))))
}

func TestDoctorFindsFaultsOfTheInstall(t *testing.T) {
	e := newPatient(t)
	e.plant("install fail: no replica is ready", func() { e.setReadyReplicas(0) }, func() { e.setReadyReplicas(1) })
	e.plant("webhook warn: 0-early runs before", func() {
		e.kubectl("create", "-f", e.file(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: 0-early}, webhooks: [{
		  name: early.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1"}, objectSelector: {matchLabels: {a: b}},
		  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]}`))
	}, e.running("delete", "mutatingwebhookconfiguration", "0-early"))
	resource := func(name string) func() { return func() { e.patchWebhook("/webhooks/0/rules/0/resources/0", name) } }
	e.plant("webhook fail: winfit did not see the dry run", resource("podtemplates"), resource("pods"))

	e.kubectl("delete", "validatingadmissionpolicybinding", "winfit-refuse")
	e.doctorFinds("install fail: missing: the binding winfit-refuse")

	t.Log("The manager would cure the rest.")
	e.must(e.manager.Stop())
	longAgo := metav1.NewMicroTime(time.Now().Add(-time.Hour)).UTC().Format(metav1.RFC3339Micro)
	e.kubectl("patch", "lease", "-n", install.Namespace, "winfit", "-p", `{"spec": {"renewTime": "`+longAgo+`"}}`)
	e.doctorFinds("install fail: .*the Lease is stale")
	e.kubectl("patch", "runtimeclasspolicy", "default", "--subresource=status", "--type=merge", "-p", `{"status": {"version": "v0.0.1"}}`)
	e.doctorFinds("install fail: .*is from winfit v0.0.1")
	e.doctorFinds("webhook fail: the API server cannot call winfit")
	e.kubectl("delete", "runtimeclass", "windows-2022")
	e.doctorFinds("classes fail: the classes windows-2022 are missing")

	secret := &replicas{env: e, namespace: install.Namespace}
	secret.age(corev1.TLSCertKey, time.Hour)
	e.doctorFinds("certificate warn: the certificate expires on")
	other, _, err := certutil.GenerateSelfSignedCertKey("other", nil, nil)
	e.must(err)
	e.patchWebhook("/webhooks/0/clientConfig/caBundle", other)
	e.doctorFinds("certificate fail: the caBundle of pods.winfit.io does not match")
	secret.age(corev1.TLSCertKey, -time.Hour)
	e.doctorFinds("certificate fail: the certificate expired")
}
