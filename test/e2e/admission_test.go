package e2e

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/manager/webhooks"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

const (
	podCalls    = `winfit_admission_duration_seconds_count{webhook="mutate-pods"}`
	asksHyperV  = `metadata: {annotations: {winfit.io/isolation: hyperv}}`
	hostProcess = `spec: {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}`
)

func (e *env) warningsOf(object client.Object) ([]string, error) {
	return e.warned(func(c client.Client) error { return c.Create(e.t.Context(), object, client.DryRunAll) })
}

func TestWinfitIsCalledOncePerPodAndOnlyWhenNeeded(t *testing.T) {
	e := newEnv(t, apiOnly(), hyperV+"\nclasses: {tolerations: [{key: spot, value: 'yes'}]}", linuxNode(), node2022().WithHyperV(nil), node2025())
	for name, labels := range map[string]map[string]string{"kube-system": nil, "openshift-dns": nil, "winfit-system": nil, "opted-out": {v1alpha1.SkipLabel: "true"}} {
		e.must(e.CreateNamespace(t.Context(), name, labels))
	}
	e.kubectl("label", "namespace", "winfit-system", "pod-security.kubernetes.io/enforce-")
	for overlay, calls := range map[string]float64{
		``: 1, asksHyperV: 1,
		`spec: {nodeName: win-2022}`: 1,
		`spec: {tolerations: [{key: os, value: windows}, {key: spot, operator: Exists}]}`:      1,
		`spec: {nodeSelector: {kubernetes.io/os: linux}}`:                                      0,
		`spec: {nodeSelector: {beta.kubernetes.io/os: linux}}`:                                 0,
		`spec: {runtimeClassName: windows}`:                                                    0,
		`metadata: {labels: {winfit.io/skip: "true"}}`:                                         0,
		`{metadata: {annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: linux}}`: 0,
		`metadata: {namespace: kube-system}`:                                                   0, `metadata: {namespace: openshift-dns}`: 0, `metadata: {namespace: winfit-system}`: 0, `metadata: {namespace: opted-out}`: 0,
	} {
		before := e.metric(podCalls)()
		e.Expect(e.admitted(barePod("p", overlay, image2022))).Error().NotTo(HaveOccurred(), overlay)
		e.Expect(e.metric(podCalls)()-before).To(Equal(calls), overlay)
	}

	t.Log("Everything that winfit does not write survives its patch.")
	rich := barePod("rich", `{metadata: {annotations: {"a/b": c}, finalizers: [example.com/f]}, spec: {automountServiceAccountToken: false, hostname: h,
	  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}, volumes: [{name: v, emptyDir: {}}],
	  containers: [{env: [{name: A, value: b}], ports: [{containerPort: 80}], volumeMounts: [{name: v, mountPath: /v}]}]}}`, image2022)
	placed := fixture.Must(e.admitted(rich))
	rich.Labels[v1alpha1.SkipLabel] = "true"
	untouched := fixture.Must(e.admitted(rich))
	e.Expect(placed.Annotations).To(And(HaveKeyWithValue("a/b", "c"), HaveKeyWithValue(v1alpha1.OutcomeAnnotation, "Placed")))
	e.Expect(placed.Finalizers).To(Equal(untouched.Finalizers))

	t.Log("A copy of the admitted pod is admitted as it is.")
	placed.ResourceVersion, placed.UID, placed.ManagedFields = "", "", nil
	e.Expect(e.admitted(placed)).To(And(HaveField("Spec", placed.Spec), HaveField("Annotations", placed.Annotations)))
	placed.Spec.RuntimeClassName, placed.Spec.NodeSelector, placed.Spec.Affinity.NodeAffinity = nil, nil, nil
	placed.Spec.Tolerations = placed.Spec.Tolerations[:len(untouched.Spec.Tolerations)]
	e.Expect(placed.Spec).To(Equal(untouched.Spec))
}

func TestBadImagesGetAClearAnswer(t *testing.T) {
	e := newCluster(t, apiOnly(), linuxNode(), node2022())
	closed := process.FreeAddress()
	e.installWinfit()
	e.startManager("--lookup-timeout=2s")
	e.setPolicy(`registries: [{host: "` + closed + `"}]`)
	e.Eventually(e.classOf(barePod("p", "", image2022))).Should(Equal("windows"))
	e.registry.Intercept(func(_ http.ResponseWriter, request *http.Request) bool { <-request.Context().Done(); return true })

	// The API server gives up on a webhook that misses its deadline, and then there is no warning.
	for image, cause := range map[string]string{closed + "/app:1": "is unreachable", "NOT/a:name:": "not a valid image name", linuxImage: "timed out"} {
		e.Expect(e.warningsOf(barePod("p", "", image))).To(ConsistOf(And(ContainSubstring(image), ContainSubstring(cause))))
	}
	e.Expect(e.classOf(barePod("p", "", image2022))()).To(Equal("windows"))

	e.setPolicy("onUnresolved: Deny")
	e.Expect(e.admitted(barePod("p", "", "bad name\r\n\"x\""))).Error().To(MatchError(ContainSubstring(`container "a" (bad name??"x") cannot be read`)))
}

func TestAPanicAdmitsThePodUnchanged(t *testing.T) {
	e := newCluster(t, apiOnly())
	registry := prometheus.NewRegistry()
	// With no store, the handler dereferences nil.
	e.addWebhook("broken", registrationv1.NeverReinvocationPolicy, webhooks.New(nil, nil, metrics.New(registry)).MutatePods())
	pod := barePod("p", "", image2022)
	e.Eventually(func() ([]string, error) { return e.warningsOf(pod.DeepCopy()) }).Should(ConsistOf(ContainSubstring("internal fault: \"panic")))
	e.Expect(e.admitted(pod)).To(And(HaveField("Annotations", BeEmpty()), HaveField("Spec.NodeSelector", BeEmpty())))
	e.Expect(registry.Gather()).To(ContainElement(And(HaveField("GetName()", "winfit_internal_faults_total"),
		HaveField("Metric", ContainElement(HaveField("Counter.GetValue()", BeNumerically(">=", 2)))))))
}

func TestRequiredIsolationCannotBeEscaped(t *testing.T) {
	e := newEnv(t, apiOnly(), hyperV, linuxNode(), node2019(), node2022().WithHyperV(nil))
	e.must(e.CreateNamespace(t.Context(), "tenant", map[string]string{v1alpha1.RequireIsolationLabel: "HyperV"}))
	e.create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "plain"}, Handler: "runhcs-wcow-process"})
	inTenant := func(overlay, image string) *corev1.Pod {
		return fixture.Overlay(barePod("p", overlay, image), "metadata: {namespace: tenant}")
	}
	const forged = `annotations: {winfit.io/injected: '{"class": "windows-2022-hyperv"}'}`
	escapes := []*corev1.Pod{
		inTenant(`metadata: {labels: {winfit.io/skip: "true"}}`, image2022),
		inTenant(`spec: {runtimeClassName: windows-2022}`, image2022),
		inTenant(`spec: {nodeName: win-2019}`, image2019),
		inTenant(`spec: {nodeName: win-2022, nodeSelector: {kubernetes.io/os: linux}}`, image2022),
		inTenant(hostProcess, image2022),
		inTenant(`spec: {runtimeClassName: windows-2022-hyperv, hostNetwork: true, containers: [{securityContext: {windowsOptions: {hostProcess: true}}}]}`, image2022),
		inTenant(`{metadata: {`+forged+`}, spec: {runtimeClassName: plain}}`, image2022),
		inTenant(`{metadata: {annotations: {winfit.io/injected: '{"class": "windows"}'}}, spec: {runtimeClassName: windows}}`, linuxImage),
		inTenant("", image2019),
	}
	denied := MatchError(ContainSubstring("Hyper-V"))
	e.Eventually(e.classOf(inTenant(`metadata: {annotations: {winfit.io/isolation: process}}`, image2022))).Should(Equal("windows-2022-hyperv"))
	e.Expect(e.classOf(inTenant(`{metadata: {`+forged+`}, spec: {runtimeClassName: windows-2022-hyperv}}`, image2022))()).To(Equal("windows-2022-hyperv"))
	e.Expect(e.admitted(inTenant("", linuxImage))).To(HaveField("Spec.NodeSelector", HaveKeyWithValue(corev1.LabelOSStable, "linux")))
	for i, pod := range escapes {
		e.Expect(e.admitted(pod)).Error().To(denied, "escape %d", i)
	}

	t.Log("Nor while winfit is stopped, when other namespaces still get their pods.")
	e.must(e.manager.Stop())
	for i, pod := range append(escapes, inTenant("", image2022)) {
		e.Expect(e.admitted(pod)).Error().To(denied, "escape %d", i)
	}
	e.Expect(e.admitted(barePod("p", "", image2022))).To(HaveField("Annotations", BeEmpty()))
}
