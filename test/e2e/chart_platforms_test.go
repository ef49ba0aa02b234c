package e2e

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/fixture"
)

// These tests imitate what a platform does to an install. None has run on the platform itself.

// enforceAsAKS edits the webhook configurations that have not opted out.
func (e *env) enforceAsAKS() {
	mutating := get[registrationv1.MutatingWebhookConfiguration](e, "", "00-winfit")
	validating := get[registrationv1.ValidatingWebhookConfiguration](e, "", "winfit")
	for configuration, selector := range map[client.Object]*metav1.LabelSelector{
		mutating: mutating.Webhooks[0].NamespaceSelector, validating: validating.Webhooks[0].NamespaceSelector,
	} {
		if configuration.GetAnnotations()["admissions.enforcer/disabled"] != "true" {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: "control-plane", Operator: metav1.LabelSelectorOpDoesNotExist})
			e.must(e.Client.Update(e.t.Context(), configuration, client.FieldOwner("admissionsenforcer")))
		}
	}
}

func TestAnUpgradeSurvivesAKSsEnforcer(t *testing.T) {
	e := newCluster(t, apiOnly())
	upgrade := []string{"upgrade", "--install", "winfit", chart, "-n", home, "--create-namespace"}
	e.mustHelm(append(upgrade, "--set=webhook.annotations.team=platform")...)
	e.Expect(get[registrationv1.ValidatingWebhookConfiguration](e, "", "winfit").Annotations).To(HaveKeyWithValue("team", "platform"))
	e.enforceAsAKS()
	e.mustHelm(upgrade...)

	t.Log("Without the annotation, the same steps end in a conflict.")
	e.mustHelm(append(upgrade, `--set=webhook.annotations.admissions\.enforcer/disabled=false`)...)
	e.enforceAsAKS()
	e.Expect(e.helm(upgrade...)).Error().To(MatchError(ContainSubstring("admissionsenforcer")))
}

func TestThePodsAreCreatedUnderGKEsQuotaRuleAndOnTheHostsNetwork(t *testing.T) {
	admission := filepath.Join(t.TempDir(), "admission.yaml")
	fixture.Must(admission, os.WriteFile(admission, []byte(`
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ResourceQuota
  configuration:
    apiVersion: apiserver.config.k8s.io/v1
    kind: ResourceQuotaConfiguration
    limitedResources:
    - resource: pods
      matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}]
`), 0o600))
	options := withControllers()
	options.APIServerArgs = []string{"--admission-control-config-file=" + admission}
	e := newCluster(t, options, linuxNode())
	pods := func() []corev1.Pod {
		return fixture.Must(e.Clientset.CoreV1().Pods(home).List(t.Context(), metav1.ListOptions{})).Items
	}

	e.Expect(e.mustHelm("install", "winfit", chart, "-n", home, "--create-namespace")).To(ContainSubstring("resourceQuota.enabled=true"))
	e.Eventually(func() []appsv1.DeploymentCondition {
		return get[appsv1.Deployment](e, home, "winfit").Status.Conditions
	}).
		Should(ContainElement(HaveField("Message", ContainSubstring("insufficient quota"))))
	e.Expect(e.mustHelm("upgrade", "winfit", chart, "-n", home, "--set=resourceQuota.enabled=true")).NotTo(ContainSubstring("resourceQuota"))
	e.Eventually(pods).Should(HaveLen(2))

	t.Log("On the host's network a replica is replaced in place, since its node has no room for a second.")
	e.mustHelm("upgrade", "winfit", chart, "-n", home, "--reuse-values", "--set=replicas=1,hostNetwork=true,metricsPort=19080,healthPort=19081")
	e.Eventually(pods).Should(ConsistOf(And(
		HaveField("Spec.NodeName", "linux"), HaveField("Spec.DNSPolicy", corev1.DNSClusterFirstWithHostNet),
		HaveField("Spec.Containers", ConsistOf(And(
			HaveField("Args", ContainElements("--metrics-bind-address=:19080", "--health-probe-bind-address=:19081")),
			HaveField("Ports", ConsistOf(HaveField("HostPort", int32(9443)), HaveField("HostPort", int32(19080)), HaveField("HostPort", int32(19081)))),
		))),
	)))
}
