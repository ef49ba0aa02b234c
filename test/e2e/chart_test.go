package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

func TestTheChartsValues(t *testing.T) {
	e := newCluster(t, apiOnly())
	e.must(e.CreateNamespace(t.Context(), "strict", map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}))
	e.Expect(e.helm("lint", "--strict", chart)).Error().NotTo(HaveOccurred())
	for value, complaint := range map[string]string{"webhook.failurePolicy=fail": "failurePolicy", "replica=3": "replica", "lookupTimeout=3": "lookupTimeout"} {
		e.Expect(e.helm("template", chart, "--set", value)).Error().To(MatchError(ContainSubstring(complaint)))
	}

	values := e.file(`{networkPolicy: {enabled: true, webhookFrom: [{ipBlock: {cidr: 192.0.2.0/24}}]}, pullSecrets: {clusterWide: true, namespaces: [team]},
	  proxy: {httpsProxy: "http://proxy.example.com:3128", noProxy: .corp.example}, podAnnotations: {a: b}, podLabels: {c: d}, extraArgs: [--v=1], image: {tag: 7},
	  credentialProviders: {providers: [{name: ecr, matchImages: ["*.example.com"], apiVersion: credentialprovider.kubelet.k8s.io/v1, defaultCacheDuration: 1h}]}}`)
	e.Expect(e.helm("install", "winfit", chart, "-n", "strict", "-f", values)).NotTo(ContainSubstring("cannot read private images"))
	template := get[appsv1.Deployment](e, "strict", "winfit").Spec.Template
	e.Expect(template.Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "NO_PROXY", Value: "$(KUBERNETES_SERVICE_HOST),.corp.example"}))
	e.Expect(get[corev1.ConfigMap](e, "strict", "winfit").Data["config.yaml"]).To(ContainSubstring("name: ecr"))
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = "strict", "winfit"
	e.Expect(e.admitted(pod)).Error().NotTo(HaveOccurred(), "the pod must pass the restricted level")

	// These kinds have no CRD here, so they are only rendered.
	e.Expect(e.helm("template", chart, "--set", "certManager.enabled=true,serviceMonitor.enabled=true,prometheusRule.enabled=true,serviceMonitor.labels.a=b")).To(And(
		ContainSubstring("cert-manager.io/inject-ca-from: default/winfit"), ContainSubstring("admissions.enforcer/disabled"), ContainSubstring("--cert-dir="), ContainSubstring("kind: ServiceMonitor"),
		ContainSubstring("alert: WinfitDown"), Not(ContainSubstring("winfit-tls")), Not(ContainSubstring("verbs: [list, watch, update]"))))
	built, _ := e.kubectl("kustomize", "../../deploy")
	e.Expect(built).To(And(ContainSubstring("kind: Deployment"), Not(MatchRegexp("(?m)^kind: RuntimeClassPolicy"))))
}

func TestAlertsAndTheDashboardUseMetricsThatExistFromTheStart(t *testing.T) {
	e := newCluster(t, apiOnly())
	e.installWinfit()
	e.startManager()
	_, _, err := process.Output(t.Context(), filepath.Join(fixture.Must(process.Tool(t.Context(), "promtool")), "promtool"), "test", "rules", "../../deploy/monitoring/alerts_test.yaml")
	e.must(err)

	dashboard, docs := fixture.Must(os.ReadFile("../../deploy/monitoring/dashboard.json")), string(fixture.Must(os.ReadFile("../../docs/metrics.md")))
	e.Expect(json.Valid(dashboard)).To(BeTrue())
	series, name := fixture.Must(e.manager.Metrics(t.Context())), regexp.MustCompile(`\bwinfit_\w+`)
	for _, used := range name.FindAllString(string(dashboard)+docs+string(fixture.Must(os.ReadFile(chart+"/files/alerts.yaml"))), -1) {
		e.Expect(series).To(HaveKey(HavePrefix(used)))
	}
	for served := range series {
		e.Expect(docs).To(ContainSubstring(regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name.FindString(served), "")))
	}
}
