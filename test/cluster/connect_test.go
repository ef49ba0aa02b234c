//go:build cluster

package cluster_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/kube/installed"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/startcases"
)

// cluster is a real one, and what the test has put there.
type cluster struct {
	client.Client
	// test is the whole test, whose clean-ups outlast each step.
	test *testing.T
	// node is the Linux node that is held to the table.
	node       *corev1.Node
	linuxArchs []string
	hasWindows bool
	namespace  string
	// managerImage and testImages are repositories of this run alone.
	managerImage, testImages string
	// registries is the policy's entry for the registry.
	registries []v1alpha1.Registry
}

// patient gives a real node the time for its pulls and back-offs.
func patient(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(3 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	g.EnforceDefaultTimeoutsWhenUsingContexts()
	return g
}

// connect writes nothing.
func connect(ctx context.Context, t *testing.T) *cluster {
	registry := strings.TrimSuffix(os.Getenv("REGISTRY"), "/")
	if os.Getenv("KUBECONFIG") == "" || registry == "" {
		t.Fatal("set KUBECONFIG to a cluster for testing, and REGISTRY to a place that its nodes pull from, such as registry.corp.example/test")
	}
	g := NewWithT(t)
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	config, err := kubeconfig.ClientConfig()
	g.Expect(err).NotTo(HaveOccurred())
	config.QPS = 50
	config.WarningHandler = rest.NoWarnings{}
	t.Logf("This test writes to the context %q (%s), and pushes to %s.", fixture.Must(kubeconfig.RawConfig()).CurrentContext, config.Host, registry)

	run := "winfit-test-" + rand.String(5)
	c := &cluster{test: t, namespace: run, managerImage: registry + "/" + run + "/winfit", testImages: registry + "/" + run + "/app"}
	c.Client, err = client.New(config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	if found := c.winfitsObjects(ctx, t); len(found) > 0 {
		t.Fatalf("this cluster has winfit, or what it leaves behind: %s. The test would remove that, so use another cluster", strings.Join(found, ", "))
	}
	c.readNodes(ctx, t)
	return c
}

func named(apiVersion, kind, name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// leftByUninstall returns what an uninstall keeps, beside the classes.
func leftByUninstall() []client.Object {
	return []client.Object{
		named(apiextensionsv1.SchemeGroupVersion.String(), "CustomResourceDefinition", "runtimeclasspolicies."+v1alpha1.Group),
		named("v1", "Namespace", install.Namespace),
	}
}

func winfitsLabel() client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy}
}

func (c *cluster) winfitsObjects(ctx context.Context, t *testing.T) (names []string) {
	webhooks := named("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", installed.MutatingWebhooks)
	for _, object := range append(leftByUninstall(), webhooks) {
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		NewWithT(t).Expect(client.IgnoreNotFound(err)).To(Succeed())
		if err == nil {
			names = append(names, object.GetName())
		}
	}
	var classes nodev1.RuntimeClassList
	NewWithT(t).Expect(c.List(ctx, &classes, winfitsLabel())).To(Succeed())
	for _, class := range classes.Items {
		names = append(names, "the class "+class.Name)
	}
	return names
}

func (c *cluster) readNodes(ctx context.Context, t *testing.T) {
	var nodes corev1.NodeList
	NewWithT(t).Expect(c.List(ctx, &nodes)).To(Succeed())
	for _, node := range nodes.Items {
		info := node.Status.NodeInfo
		if node.Labels[corev1.LabelOSStable] == "windows" {
			c.hasWindows = true
			continue
		}
		if !slices.Contains(c.linuxArchs, info.Architecture) {
			c.linuxArchs = append(c.linuxArchs, info.Architecture)
		}
		if c.node == nil && len(node.Spec.Taints) == 0 {
			c.node = &node
			t.Logf("Its Linux node has kubelet %s and %s, on %s.", info.KubeletVersion, info.ContainerRuntimeVersion, info.Architecture)
		}
	}
	if c.node == nil {
		t.Fatal("the cluster needs a Linux node with no taint")
	}
}

// cleanUp runs at the end of the whole test, even after Ctrl-C.
func (c *cluster) cleanUp(step func(context.Context)) {
	c.test.Cleanup(func() { step(context.WithoutCancel(c.test.Context())) })
}

// create makes an object, and removes it at the end unless its namespace does that.
func (c *cluster) create(ctx context.Context, t *testing.T, object client.Object) {
	// Ctrl-C must not leave in doubt whether it was made.
	NewWithT(t).Expect(c.Create(context.WithoutCancel(ctx), object)).To(Succeed())
	if object.GetNamespace() == "" {
		c.cleanUp(func(ctx context.Context) { c.remove(ctx, object) })
	}
}

func (c *cluster) remove(ctx context.Context, object client.Object) {
	isGone := func() error {
		err := c.Delete(ctx, object)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(errors.New(object.GetName()+" is still there"), err)
	}
	if err := process.Await(ctx, "a deletion", func(context.Context) error { return isGone() }); err != nil {
		c.test.Error(err)
	}
}

func (c *cluster) deploymentOf(image startcases.Image) *appsv1.Deployment {
	app := map[string]string{"app": string(image)}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: string(image)},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: app},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: startcases.SpecOf(image.In(c.testImages))},
		},
	}
}

func (c *cluster) pods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := c.List(ctx, &pods, client.InNamespace(c.namespace))
	return pods.Items, err
}

// podStates describes each pod of a Deployment, such as "index: Ready".
func (c *cluster) podStates(ctx context.Context) (states []string, err error) {
	pods, err := c.pods(ctx)
	for _, pod := range pods {
		state := string(pod.Status.Phase)
		for _, condition := range pod.Status.Conditions {
			if condition.Reason == corev1.PodReasonUnschedulable {
				state = "unscheduled"
			} else if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				state = "Ready"
			}
		}
		states = append(states, pod.Labels["app"]+": "+state)
	}
	return states, err
}
