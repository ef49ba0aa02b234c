package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
)

func (e *env) patchWebhook(path string, value any) {
	e.kubectl("patch", "mutatingwebhookconfiguration", "00-winfit", "--type=json", "-p", `[{"op": "replace", "path": "`+path+`", "value": `+string(fixture.Must(json.Marshal(value)))+`}]`)
}

func TestTheSelfCheckSaysWhatFailed(t *testing.T) {
	e := newCluster(t, apiOnly(), node2022())
	e.installWinfit()
	// With a certificate from outside, the manager does not put the caBundle right.
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	e.must(err)
	e.must(os.WriteFile(filepath.Join(e.Dir, corev1.TLSCertKey), certificate, 0o600))
	e.must(os.WriteFile(filepath.Join(e.Dir, corev1.TLSPrivateKeyKey), key, 0o600))
	configuration := get[registrationv1.MutatingWebhookConfiguration](e, "", "00-winfit")
	all := len(configuration.Webhooks)
	register := func(address string, bundle []byte, entries int) {
		e.must(client.IgnoreNotFound(e.Client.Delete(t.Context(), configuration)))
		for i := range entries {
			configuration.Webhooks[i].ClientConfig = registrationv1.WebhookClientConfig{URL: new("https://" + address + "/mutate-pods"), CABundle: bundle}
		}
		configuration.ObjectMeta = metav1.ObjectMeta{Name: configuration.Name}
		e.create(configuration)
	}
	restore := func() { register(e.installation.WebhookAddress, certificate, all) }
	restore()
	e.startManager("--self-check-interval=200ms", "--cert-dir="+e.Dir)
	e.setPolicy("")

	for _, c := range []struct {
		reason, says string
		fault        func()
	}{
		{"Connection", "connection is refused", func() { register(process.FreeAddress(), certificate, all) }},
		{"Connection", "sends pods to another address", func() { register(process.FreeAddress(), certificate, 1) }},
		{"Certificate", "does not trust", func() { register(e.installation.WebhookAddress, e.Config.CAData, all) }},
		{"ConfigurationMissing", "does not exist", func() { e.must(e.Client.Delete(t.Context(), configuration)) }},
	} {
		c.fault()
		e.Eventually(e.status).Should(HaveField("Conditions", ConsistOf(
			And(HaveField("Type", "Ready"), HaveField("Status", metav1.ConditionTrue)), And(HaveField("Reason", c.reason), HaveField("Message", ContainSubstring(c.says))))))
		e.Expect(e.metric("winfit_webhook_unreachable")()).To(Equal(1.0))
		restore()
		e.Eventually(e.status).ShouldNot(haveCondition(v1alpha1.ConditionWebhookUnreachable, ""))
	}
	e.Eventually(e.events(v1alpha1.ConditionWebhookUnreachable)).ShouldNot(BeEmpty())

	t.Log("While a fault lasts, and after it, the checks store nothing.")
	for _, change := range []func(){func() { register(process.FreeAddress(), certificate, all) }, restore} {
		flagged := len(e.status().Conditions)
		change()
		e.Eventually(e.status).ShouldNot(HaveField("Conditions", HaveLen(flagged)))
		e.awaitSelfChecks(5)
		before := e.writes("runtimeclasspolicies/status")()
		e.awaitSelfChecks(5)
		e.Expect(e.writes("runtimeclasspolicies/status")()).To(Equal(before))
	}
	e.Expect(e.classes()).To(ConsistOf("windows", "windows-2022"))
}

// awaitSelfChecks goes by the manager's POSTs, since it makes no others in a steady state.
func (e *env) awaitSelfChecks(count float64) {
	posts := func() (sum float64) {
		for _, code := range []string{"201", "500"} {
			sum += e.metric(`rest_client_requests_total{code="` + code + `",host="` + e.Config.Host[len("https://"):] + `",method="POST"}`)()
		}
		return sum
	}
	e.Eventually(posts).Should(BeNumerically(">=", posts()+count))
}

func TestARegistryThatKeepsFailingIsReported(t *testing.T) {
	e := newPatient(t)
	dead := "registries: [{host: private.example, mirror: '" + process.FreeAddress() + "', plainHTTP: true}]"
	e.setPolicy(dead)
	e.create(barePod("private", "", "private.example/"+image2022), barePod("typo", "", "apps/absent:1"))
	e.Eventually(e.status).Should(And(haveCondition(v1alpha1.ConditionRegistriesUnreadable, "private.example: 127.0.0.1"), Not(haveCondition(v1alpha1.ConditionRegistriesUnreadable, "docker.io"))))
	e.Expect(e.metric("winfit_unreadable_registries")()).To(Equal(1.0))
	e.doctorFinds("registries fail: the manager cannot read private.example: .*connection refused.*team/private")

	t.Log("A leader that did not admit the pod learns of it too.")
	e.must(e.manager.Stop())
	e.startManager("--self-check-interval=200ms")
	e.Eventually(e.metric("winfit_unreadable_registries")).Should(Equal(1.0))

	e.setPolicy("")
	e.Eventually(e.status).ShouldNot(haveCondition(v1alpha1.ConditionRegistriesUnreadable, ""))
}

func TestHelmTestFailsIfTheWebhookIsNotCalled(t *testing.T) {
	e := newCluster(t, apiOnly(), linuxNode())
	e.mustHelm("install", "winfit", chart, "-n", install.Namespace, "--create-namespace", freeServicePort())
	replicas, kubeconfig := e.serve(install.Namespace), fixture.Must(e.KubeconfigOf(t.Context(), install.Namespace, "winfit"))
	// helmTest stands in for the kubelet of the hook's pod.
	helmTest := func() error {
		result := make(chan error, 1)
		go func() { _, err := e.helm("test", "winfit", "-n", install.Namespace); result <- err }()
		hook := func() *corev1.Pod { return get[corev1.Pod](e, install.Namespace, "winfit-test") }
		e.Eventually(hook).Should(HaveField("Status.Phase", corev1.PodPending))
		pod := hook()
		pod.Status.Phase = corev1.PodSucceeded
		args := append(pod.Spec.Containers[0].Args, "--kubeconfig="+kubeconfig, "--self-check-interval=200ms")
		if _, _, err := process.Output(t.Context(), filepath.Join(bin, "winfit"), args...); err != nil {
			pod.Status.Phase = corev1.PodFailed
		}
		e.must(e.Client.Status().Update(t.Context(), pod))
		return <-result
	}
	e.Expect(helmTest()).To(MatchError(ContainSubstring("winfit-test")))
	replicas.add()
	e.Eventually(helmTest).Should(Succeed())
}
