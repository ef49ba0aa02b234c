//go:build cluster

package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/startcases"
)

// chart and the other paths here are from the top of the checkout, where make runs the test.
const chart = "deploy/helm/winfit"

func run(ctx context.Context, t *testing.T, program string, args ...string) {
	t.Helper()
	stdout, _, err := process.Output(ctx, program, args...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), stdout)
}

func (c *cluster) helm(ctx context.Context, t *testing.T, args ...string) {
	t.Helper()
	folder, err := process.Tool(ctx, "helm")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	run(ctx, t, filepath.Join(folder, "helm"), args...)
}

// install follows the README, whose policy is in Audit mode, and so changes nobody's pods.
func (c *cluster) install(ctx context.Context, t *testing.T) {
	g := patient(t)
	command := regexp.MustCompile(`(?m)^helm (install .*)`).FindSubmatch(fixture.Must(os.ReadFile("README.md")))
	g.Expect(command).To(ContainElement(ContainSubstring("mode=Audit")))
	args := append(strings.Fields(string(command[1])), "--set=image.repository="+c.managerImage, "--set=image.tag="+firstTag, "--wait")
	if len(c.registries) > 0 {
		args = append(args, "--set-json=policy.spec.registries="+string(fixture.Must(json.Marshal(c.registries))))
	}
	// GKE admits a critical pod only under a quota.
	if c.node.Labels["cloud.google.com/gke-nodepool"] != "" {
		args = append(args, "--set=resourceQuota.enabled=true")
	}
	c.cleanUp(c.uninstall)
	c.helm(ctx, t, args...)
	g.Eventually(ctx, c.admitted).Should(HaveField("Annotations", HaveKey(v1alpha1.OutcomeAnnotation)))
}

// enforce does that for the test's namespace alone.
func (c *cluster) enforce(ctx context.Context, t *testing.T) {
	rules := fmt.Sprintf(`[{"name": "test", "mode": "Enforce", "namespaceSelector": {"matchLabels": {%q: %q}}}]`, corev1.LabelMetadataName, c.namespace)
	c.helm(ctx, t, "upgrade", "winfit", chart, "-n", install.Namespace, "--reuse-values", "--set-json=policy.spec.rules="+rules)
	// Each replica takes up the policy by itself.
	patient(t).Eventually(ctx, c.admitted).MustPassRepeatedly(10).Should(HaveField("Spec.NodeSelector", HaveKey(corev1.LabelOSStable)))
}

// admitted returns a pod that can start, as a dry run leaves it.
func (c *cluster) admitted(ctx context.Context) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: "probe"}, Spec: startcases.SpecOf(startcases.RightIndex.In(c.testImages))}
	return pod, c.Create(ctx, pod, client.DryRunAll)
}

// uninstall follows docs/install.md.
func (c *cluster) uninstall(ctx context.Context) {
	helm := filepath.Join(fixture.Must(process.Tool(ctx, "helm")), "helm")
	if _, _, err := process.Output(ctx, helm, "uninstall", "winfit", "-n", install.Namespace, "--ignore-not-found"); err != nil {
		c.test.Error(err)
	}
	for _, object := range leftByUninstall() {
		c.remove(ctx, object)
	}
	// Only now is there no manager that would make them again.
	if err := c.DeleteAllOf(ctx, &nodev1.RuntimeClass{}, winfitsLabel()); err != nil {
		c.test.Error(err)
	}
}

func (c *cluster) managerImages(ctx context.Context) (images []string, err error) {
	var pods corev1.PodList
	err = c.List(ctx, &pods, client.InNamespace(install.Namespace))
	for _, pod := range pods.Items {
		images = append(images, pod.Spec.Containers[0].Image)
	}
	return images, err
}

func (c *cluster) plugin(ctx context.Context, args ...string) (stdout string, err error) {
	stdout, _, err = process.Output(ctx, "bin/kubectl-winfit", append(args, "-n", c.namespace)...)
	return stdout, err
}

func exitWith1() OmegaMatcher { return MatchError(ContainSubstring("exit status 1")) }

// audit expects a failure, and returns the workloads that have a risk.
func (c *cluster) audit(ctx context.Context, t *testing.T, risk string) (names []string) {
	var report struct{ Items []struct{ Name, Risk string } }
	output, err := c.plugin(ctx, "audit", "-o", "json")
	NewWithT(t).Expect(err).To(exitWith1(), output)
	NewWithT(t).Expect(json.Unmarshal([]byte(output), &report)).To(Succeed())
	for _, item := range report.Items {
		if item.Risk == risk {
			names = append(names, item.Name)
		}
	}
	return names
}

// doctor returns each check's status and message, by its name.
func (c *cluster) doctor(ctx context.Context, t *testing.T) map[string]string {
	var report struct {
		Checks []struct{ Name, Status, Message string }
	}
	output, err := c.plugin(ctx, "doctor", "-o", "json")
	NewWithT(t).Expect(json.Unmarshal([]byte(output), &report)).To(Succeed(), fmt.Sprint(err))
	checks := map[string]string{}
	for _, check := range report.Checks {
		checks[check.Name] = check.Status + ": " + check.Message
	}
	return checks
}
