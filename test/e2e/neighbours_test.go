package e2e

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

// addWebhook registers a mutating webhook for pods.
func (e *env) addWebhook(name string, again registrationv1.ReinvocationPolicyType, handler http.Handler) {
	server := httptest.NewTLSServer(handler)
	e.t.Cleanup(server.Close)
	configuration := fixture.Overlay(&registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}, `webhooks: [{name: `+name+`.example.com,
	  failurePolicy: Fail, reinvocationPolicy: `+string(again)+`, sideEffects: None, admissionReviewVersions: [v1],
	  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]`)
	configuration.Webhooks[0].ClientConfig = registrationv1.WebhookClientConfig{
		URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
	e.create(configuration)
}

// neighbour does what Istio's, a logging agent's and EKS's webhooks do.
type neighbour struct{}

func (neighbour) Default(_ context.Context, pod *corev1.Pod) error {
	if pod.Spec.Containers[0].Image == "auto" {
		pod.Spec.Containers[0].Image = linuxImage
	}
	if pod.Labels["app"] == "logged" {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "logs", Image: image2025})
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "example.com/saw-os", pod.Spec.NodeSelector[corev1.LabelOSStable])
	return nil
}

func TestOtherWebhooks(t *testing.T) {
	e := newEnv(t, withControllers(), "onUnresolved: Deny", linuxNode(), node2022(), node2025())
	e.addWebhook("vpc-resource-mutating-webhook", registrationv1.NeverReinvocationPolicy, admission.WithDefaulter(e.Client.Scheme(), neighbour{}))

	t.Log("A later webhook sees the OS in the pod's own nodeSelector.")
	e.Eventually(func() (*corev1.Pod, error) { return e.admitted(barePod("p", "", image2022)) }).
		Should(HaveField("Annotations", HaveKeyWithValue("example.com/saw-os", "windows")))

	e.create(deployment("eks", 1, "", image2025), deployment("gateway", 2, "", "auto"), deployment("logged", 4, "", image2022))
	e.Eventually(e.states("eks")).Should(times(1, "Running win-2025 windows-2025"))
	e.Eventually(e.states("gateway")).Should(times(2, "Running linux"))
	e.Eventually(e.states("logged")).Should(times(4, "Running win-2025 windows-2025"))
	e.Expect(e.pods("logged")[0].Spec.Affinity).To(BeNil(), "the first placement is undone")
}

// houseAffinity replaces whatever affinity a pod has.
type houseAffinity struct{}

func (houseAffinity) Default(_ context.Context, pod *corev1.Pod) error {
	pod.Spec.Affinity = nil
	fixture.Overlay(pod, "spec: {"+fixture.Required("{matchExpressions: [{key: spot, operator: DoesNotExist}]}")+"}")
	return nil
}

func TestAWebhookThatReplacesTheAffinityMisplacesNoPod(t *testing.T) {
	e := newEnv(t, withControllers(), "", node2019(), node2022())
	e.addWebhook("house", registrationv1.IfNeededReinvocationPolicy, admission.WithDefaulter(e.Client.Scheme(), houseAffinity{}))
	e.Eventually(func() (*corev1.Pod, error) { return e.admitted(barePod("p", "", image2022)) }).
		Should(HaveField("Annotations", HaveKeyWithValue(v1alpha1.MessageAnnotation, ContainSubstring("another webhook replaced"))))
	e.create(deployment("shop", 6, "", image2022))
	e.Eventually(e.states("shop")).Should(times(6, "Running win-2022 windows"))
}
