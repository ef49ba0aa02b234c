package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/cloudtest"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/registrytest"
)

// onCloud is a cluster with the chart installed from an example's values.
type onCloud struct {
	*replicas
	cloud   *cloudtest.Cloud
	plugins string
	running *install.Manager
	images  int
}

func newCloud(t *testing.T, example string, hosts ...string) *onCloud {
	e := newCluster(t, apiOnly(), linuxNode(), node2022())
	c := &onCloud{cloud: fixture.Must(cloudtest.Start(e.Dir, e.registry.OpenHost, hosts...)), plugins: t.TempDir()}
	t.Cleanup(c.cloud.Close)
	// These are a release's settings, so that the SDKs are compiled once.
	build := exec.CommandContext(t.Context(), "go", "build", "-C", root+"/cmd/winfit-cloud-login", "-trimpath", "-o", c.plugins, ".")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	e.must(build.Run())

	e.must(e.CreateNamespace(t.Context(), install.Namespace, map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}))
	// Naming the hosts spares the manager from resolving them.
	named := `--set-json=policy.spec.registries=[{"host": "` + strings.Join(hosts, `"}, {"host": "`) + `"}]`
	e.mustHelm("install", "winfit", chart, "-n", install.Namespace, "-f", root+"/deploy/examples/values/"+example+".yaml", freeServicePort(), named,
		"--set=lookupTimeout=25s,webhook.timeoutSeconds=30")
	c.replicas = e.serve(install.Namespace)
	return c
}

func (c *onCloud) template() corev1.PodTemplateSpec {
	return get[appsv1.Deployment](c.env, install.Namespace, "winfit").Spec.Template
}

func (c *onCloud) account() *corev1.ServiceAccount {
	return get[corev1.ServiceAccount](c.env, install.Namespace, "winfit")
}

// restart runs the manager with the chart's configuration, and with what the cloud would put in its environment.
func (c *onCloud) restart(environment []string) {
	if c.running != nil {
		c.running.Kill()
		c.forget(c.running)
	}
	config := c.file(get[corev1.ConfigMap](c.env, install.Namespace, "winfit").Data["config.yaml"])
	c.running = c.addWith(environment, "--leader-elect=false", "--image-credential-provider-config="+config, "--image-credential-provider-bin-dir=/absent:"+c.plugins)
	c.must(install.AwaitPolicy(c.t.Context(), c.Cluster))
}

func (c *onCloud) newImage(host string) string {
	c.images++
	name := fmt.Sprintf("private/app-%d:1", c.images)
	c.must(c.registry.Push(name, registrytest.Single(registrytest.WS2022)))
	return host + "/" + name
}

// outcomeOf returns the outcome with its message, which never holds a token.
func (c *onCloud) outcomeOf(image string) string {
	pod, err := c.admitted(barePod("p", "", image))
	if err != nil {
		return err.Error()
	}
	said := pod.Annotations[v1alpha1.OutcomeAnnotation] + ": " + pod.Annotations[v1alpha1.MessageAnnotation]
	if strings.Contains(said+c.running.Log(), cloudtest.SecretPrefix) {
		c.t.Errorf("a token is in the log, or in: %s", said)
	}
	return said
}

// checkIdentity takes one through a login, a missing role, an expired login and a refusal.
func (c *onCloud) checkIdentity(environment []string, host, identity, needs, refusal string) {
	c.t.Helper()
	c.cloud.Behave(cloudtest.Behaviour{Lifetime: time.Hour})
	c.restart(environment)
	c.Expect(c.outcomeOf(c.newImage(host))).To(HavePrefix("Placed"))
	c.cloud.Behave(cloudtest.Behaviour{RefusesReads: true})
	c.Expect(c.outcomeOf(c.newImage(host))).To(And(HavePrefix("Unresolved"), ContainSubstring(identity), ContainSubstring(needs)))

	c.cloud.Behave(cloudtest.Behaviour{Lifetime: 2 * time.Second})
	c.restart(environment)
	valid := func() int { _, valid := c.cloud.Logins(); return valid }
	lasting, placed := valid(), func() string { return c.outcomeOf(c.newImage(host)) }
	for range 2 {
		c.Eventually(placed).Should(HavePrefix("Placed"))
		c.Eventually(valid).Should(Equal(lasting))
	}
	c.cloud.Behave(cloudtest.Behaviour{RefusesIdentity: true})
	c.Eventually(placed).Should(And(HavePrefix("Unresolved"), ContainSubstring(identity), ContainSubstring(refusal)))
	c.cloud.Behave(cloudtest.Behaviour{Lifetime: time.Hour})
}

func TestECR(t *testing.T) {
	const host, china, bucket = "111122223333.dkr.ecr.eu-west-1.amazonaws.com", "111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn", "111122223333.dkr.ecr.s3.amazonaws.com"
	const role = "arn:aws:iam::111122223333:role/winfit"
	c := newCloud(t, "eks", host, china, bucket)
	pod := &corev1.Pod{ObjectMeta: c.template().ObjectMeta, Spec: c.template().Spec}
	pod.Namespace, pod.Name = install.Namespace, "winfit"
	c.Expect(c.admitted(pod)).Error().NotTo(HaveOccurred(), "the pod must pass the restricted level")
	c.Expect(pod.Spec.Containers[0].Args).To(ContainElement("--image-credential-provider-bin-dir=/"))
	c.checkIdentity(c.cloud.PodIdentity("eu-west-1"), host, "EKS Pod Identity", "ecr:BatchGetImage", "ExpiredTokenException")

	c.mustHelm("upgrade", "winfit", chart, "-n", install.Namespace, "--reuse-values", "--set=cloudLogin.identity="+role)
	c.Expect(c.template().Annotations).NotTo(Equal(pod.Annotations), "pods get their identity when they are created")
	c.Expect(c.account().Annotations).To(HaveKeyWithValue("eks.amazonaws.com/role-arn", role))
	c.checkIdentity(c.cloud.IRSA("eu-west-1", role), host, role, "ecr:BatchGetImage", "ExpiredTokenException")

	t.Log("A bucket that looks like a registry, and a registry of another partition, get no token.")
	c.Expect(c.outcomeOf(c.newImage(bucket))).To(HavePrefix("Unresolved"))
	c.Expect(c.outcomeOf(c.newImage(china))).To(ContainSubstring("of the partition aws,"))
	c.Expect(c.cloud.CredentialsSentTo()).To(ConsistOf(host))

	t.Log("200 pods of as many images at once cause one login.")
	c.restart(c.cloud.IRSA("cn-north-1", "arn:aws-cn:iam::111122223333:role/winfit"))
	before, _ := c.cloud.Logins()
	outcomes := make([]string, 200)
	for i := range outcomes {
		outcomes[i] = c.newImage(china)
	}
	var pods sync.WaitGroup
	for i, image := range outcomes {
		pods.Go(func() { outcomes[i] = c.outcomeOf(image) })
	}
	pods.Wait()
	after, _ := c.cloud.Logins()
	c.Expect(outcomes).To(HaveEach(HavePrefix("Placed")))
	c.Expect(after - before).To(Equal(1))
}

func TestACR(t *testing.T) {
	const host, government, alike = "corp.azurecr.io", "corp.azurecr.us", "corp.azurecr.io.example.com"
	c := newCloud(t, "aks", host, government, alike)
	clientID := c.account().Annotations["azure.workload.identity/client-id"]
	c.Expect(clientID).NotTo(BeEmpty())
	c.Expect(c.template().Labels).To(HaveKeyWithValue("azure.workload.identity/use", "true"))
	c.checkIdentity(c.cloud.AzureWorkloadIdentity("login.microsoftonline.com", clientID), host, "workload identity "+clientID, "AcrPull", "AADSTS700024")
	c.Expect(c.outcomeOf(c.newImage(government))).To(ContainSubstring("another Azure cloud"))
	c.Expect(c.outcomeOf(c.newImage(alike))).To(HavePrefix("Unresolved"))
	c.Expect(c.cloud.CredentialsSentTo()).To(ConsistOf(host))
	c.restart(c.cloud.AzureWorkloadIdentity("login.microsoftonline.us", clientID))
	c.Expect(c.outcomeOf(c.newImage(government))).To(HavePrefix("Placed"))

	c.mustHelm("upgrade", "winfit", chart, "-n", install.Namespace, "--reuse-values", "--set=cloudLogin.nodeIdentity=true")
	c.Expect(c.template().Labels).NotTo(HaveKey("azure.workload.identity/use"))
	c.checkIdentity(c.cloud.NodeIdentity(), host, "managed identity "+clientID, "AcrPull", "must be assigned")
}

func TestArtifactRegistry(t *testing.T) {
	const host, alike = "europe-west4-docker.pkg.dev", "europe-west4-python.pkg.dev"
	c := newCloud(t, "gke", host, alike)
	c.checkIdentity(c.cloud.NodeIdentity(), host, cloudtest.GoogleAccount, "roles/artifactregistry.reader", "HTTP 403")
	c.Expect(c.outcomeOf(c.newImage(alike))).To(HavePrefix("Unresolved"))
	c.Expect(c.cloud.CredentialsSentTo()).To(ConsistOf(host))
	c.Expect(c.helm("template", chart, "--set=cloudLogin.provider=google")).Error().To(MatchError(ContainSubstring("gcp")))
}
