package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

type explained struct {
	Outcome, Message string
	Allowed          bool
	Warnings         []string
	Pod              corev1.Pod
}

func (e *env) explain(args ...string) explained {
	stdout, stderr, _ := e.plugin(append([]string{"explain", "-o", "json"}, args...)...)
	var report struct{ Items []explained }
	e.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
	e.Expect(report.Items).To(HaveLen(1))
	return report.Items[0]
}

// written returns every field that winfit writes.
func written(pod *corev1.Pod) *corev1.Pod {
	s := pod.Spec
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: pod.Annotations}, Spec: corev1.PodSpec{
		RuntimeClassName: s.RuntimeClassName, NodeSelector: s.NodeSelector, Affinity: s.Affinity, Overhead: s.Overhead, OS: s.OS,
		Containers:  []corev1.Container{{Image: s.Containers[0].Image}},
		Tolerations: slices.DeleteFunc(s.Tolerations, func(t corev1.Toleration) bool { return t.TolerationSeconds != nil }),
	}}
}

func TestExplainAgreesWithAServerDryRun(t *testing.T) {
	e := newCluster(t, apiOnly(), linuxNode(), node2022(), node2025().WithHyperV(nil))
	policy := e.file(`{apiVersion: winfit.io/v1alpha1, kind: RuntimeClassPolicy, metadata: {name: default}, spec: {registries: [` +
		string(fixture.Must(json.Marshal(e.registry.Mirror()))) + `]}}`)
	t.Log("It works before winfit is installed.")
	e.Expect(e.explain("--image", image2025, "--policy", policy).Pod.Spec.RuntimeClassName).To(HaveValue(Equal("windows-2025")))

	e.installWinfit()
	e.startManager()
	e.setPolicy(guests + "\nsetPodOS: true\nrules: [{name: strict, podSelector: {matchLabels: {strict: 'yes'}}, onNoFit: Deny}]")
	e.must(e.CreateNamespace(t.Context(), "tenant", map[string]string{v1alpha1.RequireIsolationLabel: "hyperv"}))
	for i, pod := range []*corev1.Pod{
		barePod("p", "", linuxImage), barePod("p", "", image2022), barePod("p", "", image2025), barePod("p", "", image2019),
		barePod("p", `{`+asksHyperV+`, spec: {containers: [{resources: {limits: {cpu: 4, memory: 3Gi}}}]}}`, image2025),
		barePod("p", hostProcess, single2019), barePod("p", `spec: {hostNetwork: true}`, image2019), barePod("p", "", "apps/absent:1"),
		barePod("p", `spec: {`+fixture.Required(`{matchExpressions: [{key: zone, operator: DoesNotExist}]}`)+`}`, image2022),
		barePod("p", "", image2022, linuxImage), barePod("p", `metadata: {labels: {strict: "yes"}}`, image2022, linuxImage),
		barePod("p", `{metadata: {namespace: tenant}, spec: {runtimeClassName: windows}}`, image2022),
	} {
		item := e.explain("-f", e.file(string(fixture.Must(yaml.Marshal(pod)))))
		warnings, err := e.warningsOf(pod)
		if !item.Allowed {
			e.Expect(err).To(MatchError(HaveSuffix(item.Message)), "pod %d", i)
			continue
		}
		e.must(err)
		e.Expect(yaml.Marshal(written(&item.Pod))).To(MatchYAML(fixture.Must(yaml.Marshal(written(pod)))), "pod %d", i)
		e.Expect(warnings).To(HaveLen(len(item.Warnings)), "pod %d", i)
	}

	t.Log("A user who may not list nodes is told what to do.")
	_, stderr, err := process.Output(t.Context(), filepath.Join(bin, "kubectl-winfit"), "audit", "--kubeconfig", fixture.Must(e.KubeconfigOf(t.Context(), namespace, "default")))
	e.Expect(err).To(MatchError(ContainSubstring("exit status 2")))
	e.Expect(stderr).To(And(ContainSubstring("may not list nodes"), ContainSubstring("--cluster")))
}

func TestWorkloadsAreCheckedWhenTheirTemplatesChange(t *testing.T) {
	e := newEnv(t, apiOnly(), "onUnresolved: Deny", linuxNode(), node2022())
	const calls = `winfit_admission_duration_seconds_count{webhook="check-workloads"}`
	e.Eventually(func() ([]string, error) { return e.warningsOf(deployment("shop", 1, "", image2022)) }).
		Should(ConsistOf(`winfit: Deployment "shop": fits Windows Server 2022 with process isolation, as class windows (nodes: win-2022)`))
	e.Expect(e.warningsOf(daemonSet("agent", "", image2022))).To(ContainElement(ContainSubstring(`"nodeSelector":{"kubernetes.io/os":"windows"}`)))
	e.Expect(e.warningsOf(deployment("lost", 1, "", "apps/absent:1"))).To(ConsistOf(ContainSubstring("its pods will be denied")))
	e.Expect(e.warningsOf(deployment("liar", 1, `metadata: {annotations: {winfit.io/image-build: "2022"}}`, image2025))).To(ConsistOf(ContainSubstring("rebuild it on ltsc2022")))
	e.Expect(e.warningsOf(deployment("skipped", 1, `spec: {nodeSelector: {kubernetes.io/os: linux}}`, image2022))).To(ContainElement(ContainSubstring("cannot start on linux")))

	shop := deployment("shop", 1, "", image2022)
	e.Expect(e.warned(func(c client.Client) error { return c.Create(t.Context(), shop) })).To(BeEmpty())
	cron := &batchv1.CronJob{ObjectMeta: named("nightly"), Spec: batchv1.CronJobSpec{Schedule: "@daily"}}
	_, cron.Spec.JobTemplate.Spec.Template = templateOf("nightly", "spec: {restartPolicy: Never}", image2019)
	e.Expect(e.warned(func(c client.Client) error { return c.Create(t.Context(), cron) })).To(ConsistOf(ContainSubstring("rebuild it on ltsc2022")))

	before := e.metric(calls)()
	e.kubectl("scale", "-n", namespace, "deploy/shop", "--replicas=3")
	e.kubectl("patch", "-n", namespace, "deploy/shop", "-p", `{"spec": {"replicas": 4}}`)
	e.kubectl("patch", "-n", namespace, "deploy/shop", "--subresource=status", "-p", `{"status": {"replicas": 4}}`)
	e.kubectl("patch", "-n", namespace, "cronjob/nightly", "-p", `{"spec": {"suspend": true}}`)
	e.kubectl("create", "job", "-n", namespace, "now", "--from=cronjob/nightly")
	e.Expect(e.metric(calls)()).To(Equal(before))

	_, warning := e.kubectl("set", "image", "-n", namespace, "deploy/shop", "a="+image2025)
	e.Expect(warning).To(ContainSubstring("is built for Windows Server 2025"))
	e.Expect(e.explain("-n", namespace, "deploy/shop").Outcome).To(Equal("Waiting"))

	e.kubectl("taint", "node", "win-2022", "dedicated=x:NoSchedule")
	e.Eventually(e.classOf(barePod("p", "", image2022))).Should(Equal("windows"))
	e.Expect(e.warned(func(c client.Client) error { return c.Create(t.Context(), deployment("repelled", 1, "", image2022)) })).To(ConsistOf(ContainSubstring("taint")))
}
