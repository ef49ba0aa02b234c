package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/test/support/fixture"
)

// updateCalls returns the API server's own count of its calls about updates.
func (e *env) updateCalls() string {
	metrics, _ := e.kubectl("get", "--raw=/metrics")
	return regexp.MustCompile(`apiserver_admission_webhook_request_total\{.*updates.winfit.io.*`).FindString(metrics)
}

func TestAPlacedPodsManifestCanBeAppliedAgain(t *testing.T) {
	host := node2022()
	host.Labels = map[string]string{"example.com/hyperv": "true"}
	host.Taints = []corev1.Taint{{Key: "os", Value: "windows", Effect: corev1.TaintEffectNoSchedule}}
	e := newEnv(t, apiOnly(), guests, linuxNode(), host, node2025())
	own := "spec: {nodeSelector: {kubernetes.io/arch: amd64}, tolerations: [{key: mine, operator: Exists}], " +
		fixture.Required("{matchExpressions: [{key: mine, operator: DoesNotExist}]}") + "}"
	chart := t.TempDir()
	e.must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	e.must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: pod, version: 1.0.0}"), 0o600))
	manifest := filepath.Join(chart, "templates", "pod.yaml")

	for tool, apply := range map[string]func(release string){
		"client": func(string) { e.kubectl("apply", "-f", manifest) },
		"server": func(string) { e.kubectl("apply", "--server-side", "-f", manifest) },
		"helm":   func(release string) { e.mustHelm("upgrade", "--install", release, chart, "-n", namespace) },
	} {
		for kind, image := range map[string]string{"linux": linuxImage, "process": image2022, "guest": image2019} {
			name := tool + "-" + kind
			pod := barePod(name, own, image)
			e.must(os.WriteFile(manifest, fixture.Must(json.Marshal(pod)), 0o600))
			apply(name)
			first := get[corev1.Pod](e, namespace, name)
			e.Expect(first.Annotations).To(HaveKey("winfit.io/injected"), name)

			pod.Labels["round"] = "second"
			e.must(os.WriteFile(manifest, fixture.Must(json.Marshal(pod)), 0o600))
			apply(name)
			second := get[corev1.Pod](e, namespace, name)
			e.Expect(second.Labels).To(HaveKey("round"), name)
			e.Expect(second.Spec).To(Equal(first.Spec), name)
			e.Expect(second.Annotations["winfit.io/injected"]).To(Equal(first.Annotations["winfit.io/injected"]), name)
		}
	}

	t.Log("A gated pod's manifest may add to its selector.")
	for _, selector := range []string{"{}", "{disk: ssd}"} {
		gated := barePod("gated", "spec: {schedulingGates: [{name: queue}], nodeSelector: "+selector+"}", image2022)
		e.kubectl("apply", "--server-side", "-f", e.file(string(fixture.Must(json.Marshal(gated)))))
	}
	e.Expect(get[corev1.Pod](e, namespace, "gated").Spec.NodeSelector).To(And(HaveKey("disk"), HaveKey(corev1.LabelOSStable)))

	t.Log("A new image replaces even one that winfit has pinned to a digest.")
	e.kubectl("set", "image", "-n", namespace, "pod/server-guest", "*="+single2019)
	e.Expect(get[corev1.Pod](e, namespace, "server-guest").Spec.Containers[0].Image).To(Equal(single2019))

	t.Log("An update that touches none of winfit's fields does not call it.")
	before := e.updateCalls()
	e.Expect(before).NotTo(BeEmpty())
	e.kubectl("label", "-n", namespace, "pods", "--all", "round=third", "--overwrite")
	e.kubectl("set", "image", "-n", namespace, "pod/server-process", "*="+imageForAll)
	e.Expect(e.updateCalls()).To(Equal(before))
}
