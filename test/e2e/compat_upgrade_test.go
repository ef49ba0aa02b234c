//go:build compat

package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

func TestCompatAnUpgradeLosesNothing(t *testing.T) {
	forEachRelease(t, func(t *testing.T, old release) {
		e := newCluster(t, apiOnly(), linuxNode(), node2022(), node2025().WithHyperV(nil))
		e.mustHelm("install", "winfit", old.chart(), "-n", home, "--create-namespace", "--set=webhook.failurePolicy=Fail", freeServicePort())
		r := e.serve(home)
		r.bin = old.bin
		r.add()
		r.add()
		e.setPolicy(guests + "\nsetPodOS: true\ncompatibility: [{host: 10.0.26200.1, runs: [LTSC2025, 20348]}]")
		e.Eventually(e.classOf(barePod("p", "", image2019))).MustPassRepeatedly(10).Should(Equal("windows-2019-on-2025-hyperv"))

		// Between them, the records of these pods use every field.
		pods := []*corev1.Pod{
			barePod("on-linux", "", linuxImage), barePod("by-affinity", "", image2022), barePod("by-class", "", image2025),
			barePod("in-a-guest", "spec: {containers: [{resources: {limits: {cpu: 4}}}]}", image2019),
		}
		for _, pod := range pods {
			e.create(pod.DeepCopy())
		}
		policy, classes, secret, series := e.policy(), e.classObjects(), r.secret(), r.series()

		r.underLoad("an upgrade", func() {
			e.mustHelm("upgrade", "winfit", chart, "-n", home, "--reset-then-reuse-values")
			r.bin = bin
			r.rollingRestart()
			e.Eventually(r.leaders).Should(HaveLen(1))
		})

		e.Expect(r.secret()).To(Equal(secret))
		e.Expect(e.policy()).To(And(HaveField("UID", policy.UID), HaveField("Spec", policy.Spec)))
		e.Expect(e.policy().Spec.Repair.Evict).To(HaveValue(BeFalse()), "an upgrade must not turn eviction on")
		keepsAll(t, "metrics", series, r.series())
		for _, pod := range pods {
			e.expectRecordOpens(pod)
		}

		t.Log("The new leader takes the policy and the classes as its own.")
		e.kubectl("patch", "runtimeclasspolicy", "default", "--type=merge", "-p", `{"spec": {"onNoFit": "Deny"}}`)
		e.Eventually(e.status).Should(HaveField("ObservedGeneration", policy.Generation+1))
		e.Expect(e.status()).To(And(HaveField("Conditions", ConsistOf(HaveField("Reason", "MatrixApplied"))), HaveField("Classes", policy.Status.Classes)))
		for i, class := range e.classObjects() {
			was := classes[i]
			e.Expect(class).To(And(HaveField("UID", was.UID), HaveField("Scheduling", was.Scheduling), HaveField("Overhead", was.Overhead)))
			e.Expect(class.Annotations).To(Equal(map[string]string{v1alpha1.CreatedAsAnnotation: class.Name}))
		}
		e.Expect(get[appsv1.Deployment](e, home, "winfit").Spec.Template.Spec.Containers[0].Args).To(ContainElement("--tag-refresh-after=2s"))

		t.Log("It reconciles them and retires them.")
		e.kubectl("delete", "pods", "--all", "-n", namespace)
		e.setPolicy("classes: {retireAfter: 0s, processHandler: other}")
		e.Expect(e.class("windows-2022")().Handler).To(Equal("other"))
		e.Eventually(e.classes).Should(ConsistOf("windows", "windows-2022", "windows-2025"))
	})
}

func (e *env) classObjects() []nodev1.RuntimeClass {
	return fixture.Must(e.Clientset.NodeV1().RuntimeClasses().List(e.t.Context(), metav1.ListOptions{})).Items
}

// series returns winfit's own, with their labels. Only the version may change.
func (r *replicas) series() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(fixture.Must(r.managers()[0].Metrics(r.t.Context())))) {
		if strings.HasPrefix(name, "winfit_build_info{") {
			name = "winfit_build_info"
		}
		if strings.HasPrefix(name, "winfit_") {
			names = append(names, name)
		}
	}
	return names
}

// expectRecordOpens gives a stored pod another image and sends it again. Only
// if all that its record names is undone does it end as a new pod would.
func (e *env) expectRecordOpens(original *corev1.Pod) {
	stored := get[corev1.Pod](e, namespace, original.Name)
	e.Expect(stored.Annotations).To(HaveKey(v1alpha1.InjectedAnnotation))
	again := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "again", Annotations: stored.Annotations}, Spec: stored.Spec}
	fresh := original.DeepCopy()
	fresh.Name = again.Name
	otherImage := linuxImage
	if original.Spec.Containers[0].Image == linuxImage {
		otherImage = image2025
	}
	// A pinned digest stays on, for the record to take off.
	again.Spec.Containers[0].Image = strings.Replace(again.Spec.Containers[0].Image, original.Spec.Containers[0].Image, otherImage, 1)
	fresh.Spec.Containers[0].Image = otherImage
	e.Expect(written(fixture.Must(e.admitted(again)))).To(Equal(written(fixture.Must(e.admitted(fresh)))), original.Name)
}
