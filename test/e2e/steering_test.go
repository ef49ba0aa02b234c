package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
)

// openWebhookTo gives the webhook and the manager what the chart renders with some of its webhook values on.
func (e *env) openWebhookTo(skips ...v1alpha1.WebhookSkip) {
	render := func(template string) *yaml.YAMLToJSONDecoder {
		args := []string{"template", "winfit", chart, "-n", install.Namespace, "--set=webhook.failurePolicy=Fail", "--show-only=templates/" + template}
		for _, skip := range skips {
			args = append(args, "--set=webhook."+string(skip)+"=true")
		}
		return yaml.NewYAMLToJSONDecoder(strings.NewReader(e.mustHelm(args...)))
	}
	var rendered registrationv1.MutatingWebhookConfiguration
	var manager appsv1.Deployment
	e.must(render("webhooks.yaml").Decode(&rendered))
	for documents := render("deployment.yaml"); manager.Kind != "Deployment"; {
		manager = appsv1.Deployment{}
		e.must(documents.Decode(&manager))
	}
	e.must(e.manager.Stop())
	stored := get[registrationv1.MutatingWebhookConfiguration](e, "", rendered.Name)
	for i := range rendered.Webhooks {
		rendered.Webhooks[i].ClientConfig = stored.Webhooks[0].ClientConfig
	}
	stored.Webhooks = rendered.Webhooks
	e.must(e.Client.Update(e.t.Context(), stored))
	e.startManager(slices.DeleteFunc(manager.Spec.Template.Spec.Containers[0].Args, func(arg string) bool { return !strings.HasPrefix(arg, "--webhook-") })...)
	e.Eventually(e.status).Should(HaveField("WebhookSkips", HaveLen(2-len(skips))))
}

func TestSettingsThatNeedTheChartSaySo(t *testing.T) {
	e := newEnv(t, apiOnly(), "{includeNamespaces: [kube-system], takeOver: {classes: [windows-2019]}, builds: {allow: [2019, 2022], prefer: 2025}, onUnresolved: Deny}",
		linuxNode(), node2019(), node2022())
	e.must(e.CreateNamespace(t.Context(), "kube-system", nil))
	pinned, dns := barePod("pinned", "spec: {runtimeClassName: windows-2019}", image2022), barePod("dns", "metadata: {namespace: kube-system}", linuxImage)
	explained := func() string {
		stdout, _, _ := e.plugin("explain", "-f", e.file(string(fixture.Must(json.Marshal(pinned)))))
		return stdout
	}
	e.Expect(e.status()).To(And(haveCondition("PodsNotSeen", "webhook.ownClasses"), haveCondition("PodsNotSeen", "webhook.systemNamespaces"), haveCondition("PreferenceIgnored", "spec.builds.prefer")))
	e.Eventually(e.classOf(pinned)).Should(Equal("windows-2019"))
	e.Expect(explained()).To(And(ContainSubstring("WontStart"), ContainSubstring("webhook.ownClasses")))

	e.openWebhookTo(v1alpha1.SkipsOwnClasses, v1alpha1.SkipsSystemNamespaces)
	e.Expect(e.status()).NotTo(haveCondition("PodsNotSeen", ""))
	e.Eventually(e.classOf(pinned)).Should(Equal("windows-2022"))
	e.Expect(explained()).To(ContainSubstring("takes over the class windows-2019"))
	e.Expect(e.admitted(dns)).To(HaveField("Spec.NodeSelector", HaveKeyWithValue(corev1.LabelOSStable, "linux")))
	e.Expect(e.admitted(barePod("unread", "metadata: {namespace: kube-system}", "apps/missing:1"))).To(HaveField("Annotations", HaveKeyWithValue(v1alpha1.OutcomeAnnotation, "Unresolved")))

	t.Log("System namespaces fail open, though the rest fails closed.")
	e.must(e.manager.Stop())
	e.Expect(e.admitted(dns)).To(HaveField("Spec.NodeSelector", BeEmpty()))
	e.Expect(e.admitted(pinned)).Error().To(MatchError(ContainSubstring("failed calling webhook")))
}

func TestAHandMadeClassIsHandedOverWithNoPodRefused(t *testing.T) {
	e := newCluster(t, apiOnly(), node2019(), node2022())
	e.create(fixture.Overlay(&nodev1.RuntimeClass{}, `{metadata: {name: windows-2019, labels: {app.kubernetes.io/managed-by: Helm}}, handler: runhcs-wcow-process,
	  scheduling: {nodeSelector: {kubernetes.io/os: windows, node.kubernetes.io/windows-build: 10.0.17763}, tolerations: [{key: os, value: windows, effect: NoSchedule}]}}`))
	e.installWinfit()
	e.startManager()
	e.setPolicy("")
	e.Expect(e.status()).To(haveCondition(v1alpha1.ConditionNameClash, "would lose its toleration for os=windows:NoSchedule"))
	e.Expect(e.status()).NotTo(haveCondition(v1alpha1.ConditionNameClash, "kubectl label"))

	e.setPolicy("classes: {tolerations: [{key: os, value: windows}]}")
	clash := meta.FindStatusCondition(e.status().Conditions, v1alpha1.ConditionNameClash)
	_, advice, _ := strings.Cut(clash.Message, "hand it over with: ")
	bare, naming := barePod("bare", "", image2019), barePod("naming", "spec: {runtimeClassName: windows-2019}", image2019)
	e.Expect(e.classOf(bare)()).To(Equal("windows"))
	e.whileAdmitting([]*corev1.Pod{bare, naming}, func() {
		e.follow(advice)
		e.Eventually(e.classOf(bare)).Should(Equal("windows-2019"))
		e.Eventually(e.status).ShouldNot(haveCondition(v1alpha1.ConditionNameClash, ""))
	})
}
