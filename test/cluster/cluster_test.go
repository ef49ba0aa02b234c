//go:build cluster

// This test runs winfit on a real cluster. CONTRIBUTING.md says how.
package cluster_test

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/startcases"
)

type step struct {
	name string
	run  func(context.Context, *testing.T)
}

// TestARealCluster is make test-cluster. Each step rests on those before it.
func TestARealCluster(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	// This runs after every other clean-up, so that a second Ctrl-C does not end those.
	t.Cleanup(stop)
	c := connect(ctx, t)
	steps := []step{
		{"build and push", c.buildAndPush},
		{"the node does what the simulator does", c.compareNodeWithTable},
		{"install", c.install},
		{"pods of a wrong platform are named", c.checkWrongPlatformsAreNamed},
		{"pods that can start do", c.checkPlacement},
		{"an upgrade loses no pod", c.checkUpgrade},
	}
	if c.hasWindows {
		steps = append(steps, step{"verify the Windows nodes", c.verifyWindows})
	} else {
		defer t.Log("The cluster has no Windows node, so Windows was NOT tested.")
	}
	for _, step := range append(steps, step{"an uninstall loses no pod", c.checkUninstall}) {
		if !t.Run(step.name, func(t *testing.T) { step.run(ctx, t) }) {
			return
		}
	}
}

func (c *cluster) compareNodeWithTable(ctx context.Context, t *testing.T) {
	g := patient(t)
	c.create(ctx, t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.namespace}})
	c.create(ctx, t, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: startcases.UnknownHandler}, Handler: startcases.UnknownHandler})
	for _, row := range realCases() {
		// The namespace's ServiceAccount may not be there yet.
		g.Eventually(ctx, func() error { return c.Create(ctx, row.Pod(c.namespace, c.node.Name, c.testImages)) }).Should(Succeed())
	}
	for _, row := range realCases() {
		t.Run(row.Name, func(t *testing.T) {
			patient(t).Eventually(ctx, row.Observe).WithArguments(c.Client, c.namespace).Should(Equal(row.Want))
		})
		g.Expect(ctx.Err()).NotTo(HaveOccurred())
	}
}

func realCases() []startcases.Case {
	return slices.DeleteFunc(startcases.All(), func(row startcases.Case) bool { return row.NeedsUnfitPause })
}

// checkWrongPlatformsAreNamed is about the table's pods, which are still on their node.
func (c *cluster) checkWrongPlatformsAreNamed(ctx context.Context, t *testing.T) {
	g := patient(t)
	var stranded []string
	for _, row := range realCases() {
		if !row.Image.IsOfWrongPlatform() || row.Want.Phase == corev1.PodFailed {
			continue
		}
		stranded = append(stranded, row.Name)
		output, err := c.plugin(ctx, "explain", "pod/"+row.Name)
		g.Expect(err).To(exitWith1(), row.Name)
		g.Expect(output).To(ContainSubstring("ImageMismatch: the pod cannot start on "+c.node.Name), row.Name)
	}
	g.Expect(c.audit(ctx, t, "Stranded")).To(ConsistOf(stranded))
	g.Expect(c.doctor(ctx, t)).To(HaveKeyWithValue("pods", HavePrefix("fail")))

	g.Expect(c.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(c.namespace))).To(Succeed())
	g.Eventually(ctx, c.pods).Should(BeEmpty())
}

func (c *cluster) checkPlacement(ctx context.Context, t *testing.T) {
	g := patient(t)
	c.enforce(ctx, t)
	wrong := []startcases.Image{startcases.OtherOSIndex, startcases.OtherOSSingle, startcases.OtherArchIndex, startcases.OtherArchSingle}
	for _, image := range append(wrong, startcases.RightIndex, startcases.RightSingle) {
		c.create(ctx, t, c.deploymentOf(image))
	}
	for _, image := range wrong {
		output, err := c.plugin(ctx, "explain", "deployment/"+string(image))
		g.Expect(err).To(exitWith1(), output)
		g.Expect(output).To(ContainSubstring("WontStart"))
	}
	g.Expect(c.audit(ctx, t, "FitsNowhere")).To(ConsistOf(text.Strings(wrong)))

	t.Log("Only the right ones get a node, and they run.")
	g.Eventually(ctx, c.podStates).Should(ConsistOf(
		"index: Ready", "single: Ready", "other-os-index: unscheduled", "other-os-single: unscheduled",
		"other-arch-index: unscheduled", "other-arch-single: unscheduled",
	))
	for _, image := range wrong {
		g.Expect(c.Delete(ctx, c.deploymentOf(image))).To(Succeed())
	}
	g.Eventually(ctx, c.podStates).Should(HaveLen(2))
	_, err := c.plugin(ctx, "audit")
	g.Expect(err).NotTo(HaveOccurred())
	// Other pods of the cluster may be stranded, and the manager's count of ours takes a moment to fall.
	g.Eventually(ctx, func() map[string]string { return c.doctor(ctx, t) }).Should(And(
		HaveKeyWithValue("install", HavePrefix("ok")), HaveKeyWithValue("certificate", HavePrefix("ok")), HaveKeyWithValue("classes", HavePrefix("ok")),
		HaveKeyWithValue("webhook", Not(HavePrefix("fail"))), HaveKeyWithValue("policy", Not(HavePrefix("fail"))),
		HaveKeyWithValue("pods", Not(Or(ContainSubstring(c.namespace), ContainSubstring("the manager counts")))),
	))
}

func (c *cluster) verifyWindows(ctx context.Context, t *testing.T) {
	args := []string{"verify", "--yes", "-o", "markdown"}
	if repository := os.Getenv("NANOSERVER"); repository != "" {
		args = append(args, "--image-repository", repository)
	}
	output, err := c.plugin(ctx, args...)
	t.Log(output)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
}

func (c *cluster) checkUpgrade(ctx context.Context, t *testing.T) {
	unplaced := c.whileCreatingPods(ctx, t, func() {
		c.helm(ctx, t, "upgrade", "winfit", chart, "-n", install.Namespace, "--reset-then-reuse-values", "--set=image.tag="+nextTag, "--wait")
		patient(t).Eventually(ctx, c.managerImages).Should(HaveEach(HaveSuffix(":" + nextTag)))
	})
	NewWithT(t).Expect(unplaced).To(BeZero(), "pods that winfit did not place")
}

func (c *cluster) checkUninstall(ctx context.Context, t *testing.T) {
	c.whileCreatingPods(ctx, t, func() {
		c.helm(ctx, t, "uninstall", "winfit", "-n", install.Namespace, "--wait")
		patient(t).Eventually(ctx, c.managerImages).Should(BeEmpty())
	})
}

// whileCreatingPods fails if a change refuses a pod, or disturbs one that runs. It returns how many pods winfit did not place meanwhile.
func (c *cluster) whileCreatingPods(ctx context.Context, t *testing.T, change func()) (unplaced int) {
	g := patient(t)
	before := fixture.Must(c.pods(ctx))
	var refusals []error
	sent := 0
	streaming, stop := context.WithCancel(ctx)
	var stream sync.WaitGroup
	stream.Go(func() {
		wait.Until(func() {
			sent++
			if pod, err := c.admitted(ctx); err != nil {
				refusals = append(refusals, err)
			} else if pod.Spec.NodeSelector[corev1.LabelOSStable] == "" {
				unplaced++
			}
		}, 100*time.Millisecond, streaming.Done())
	})
	func() {
		defer stream.Wait()
		defer stop()
		change()
	}()
	t.Logf("Of %d pods that were sent as dry runs, %d were refused, and %d were not placed.", sent, len(refusals), unplaced)
	g.Expect(refusals).To(BeEmpty())
	for _, pod := range before {
		g.Expect(c.pods(ctx)).To(ContainElement(And(HaveField("UID", pod.UID), HaveField("Status.ContainerStatuses", Equal(pod.Status.ContainerStatuses)))))
	}
	return unplaced
}
