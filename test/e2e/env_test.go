package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/test/support/controlplane"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/registrytest"
	"github.com/winfit/winfit/test/support/simnode"
)

// The registry's images. A "*" mirror sends these names to it.
const (
	linuxImage  = "apps/linux:1"
	image2019   = "apps/old:1"
	single2019  = "apps/single:1"
	image2022   = "apps/shop:1"
	image2025   = "apps/new:1"
	imageForAll = "apps/agent:1"
)

const (
	namespace = "team"
	hyperV    = `hyperV: {nodeSelector: {example.com/hyperv: "true"}}`
	guests    = `hyperV: {nodeSelector: {example.com/hyperv: "true"}, guests: [{build: ltsc2019, handler: vm-2019, pinDigests: true}]}`
)

func linuxNode() simnode.Node { return simnode.Node{Name: "linux"} }
func node2019() simnode.Node  { return simnode.Node{Name: "win-2019", Build: simnode.WS2019} }
func node2022() simnode.Node  { return simnode.Node{Name: "win-2022", Build: simnode.WS2022} }
func node2025() simnode.Node  { return simnode.Node{Name: "win-2025", Build: simnode.WS2025} }

// env is one test's own cluster.
type env struct {
	*WithT
	*controlplane.Cluster
	t            *testing.T
	registry     *registrytest.Registry
	fleet        *simnode.Fleet
	installation *install.Installation
	manager      *install.Manager
	// faultsExpected is set by a test that denies the manager a permission.
	faultsExpected bool
}

// newCluster starts one without winfit.
func newCluster(t *testing.T, options controlplane.Options, nodes ...simnode.Node) *env {
	t.Parallel()
	e := &env{WithT: NewWithT(t), t: t, registry: fixture.Must(registrytest.Start(t.TempDir(), registrytest.Setup{}))}
	e.SetDefaultEventuallyTimeout(3 * time.Minute)
	e.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	t.Cleanup(e.registry.Close)
	for name, image := range map[string]remote.Taggable{
		linuxImage: registrytest.Index(registrytest.Linux), image2019: registrytest.Index(registrytest.WS2019),
		single2019: registrytest.Single(registrytest.WS2019), image2022: registrytest.Index(registrytest.WS2022), image2025: registrytest.Index(registrytest.WS2025),
		imageForAll: registrytest.Index(registrytest.Linux, registrytest.WS2019, registrytest.WS2022, registrytest.WS2025),
	} {
		e.must(e.registry.Push(name, image))
	}
	var err error
	options.AuditUser = install.User
	e.Cluster, err = controlplane.Start(t.Context(), t.TempDir(), options)
	t.Cleanup(e.Stop)
	e.must(err)
	t.Cleanup(e.checkLogs)
	e.fleet = simnode.Start(t.Context(), e.Client, e.Clientset, e.registry.OpenHost)
	t.Cleanup(e.fleet.Stop)
	e.must(e.CreateNamespace(t.Context(), namespace, nil))
	e.join(nodes...)
	return e
}

// newEnv starts one with winfit and a policy.
func newEnv(t *testing.T, options controlplane.Options, policy string, nodes ...simnode.Node) *env {
	e := newCluster(t, options, nodes...)
	e.installWinfit()
	e.startManager()
	e.setPolicy(policy)
	return e
}

func apiOnly() controlplane.Options         { return controlplane.Options{} }
func withControllers() controlplane.Options { return controlplane.Options{Controllers: true} }

func (e *env) must(err error) {
	e.t.Helper()
	e.Expect(err).NotTo(HaveOccurred())
}

func (e *env) installWinfit() {
	var err error
	e.installation, err = install.Apply(e.t.Context(), e.Cluster)
	e.must(err)
}

func (e *env) startManager(args ...string) {
	// On a busy machine the default could turn a slow test registry into a wrong outcome.
	manager, err := e.installation.StartManager(e.t.Context(), bin, append([]string{"--lookup-timeout=4500ms"}, args...)...)
	e.must(err)
	e.t.Cleanup(manager.Kill)
	e.manager = manager
}

func (e *env) storePolicy(policy string) {
	spec := fixture.Spec(policy)
	spec.Registries = append(spec.Registries, e.registry.Mirror())
	e.must(install.SetPolicy(e.t.Context(), e.Cluster, *spec))
}

func (e *env) setPolicy(policy string) {
	e.storePolicy(policy)
	e.must(install.AwaitPolicy(e.t.Context(), e.Cluster))
}

func (e *env) join(nodes ...simnode.Node) {
	e.must(e.fleet.Join(e.t.Context(), nodes...))
	e.must(simnode.AwaitUntainted(e.t.Context(), e.Client))
}

func (e *env) kubectl(args ...string) (stdout, stderr string) {
	e.t.Helper()
	stdout, stderr, err := e.RunKubectl(e.t.Context(), args...)
	e.must(err)
	return stdout, stderr
}

func (e *env) plugin(args ...string) (stdout, stderr string, err error) {
	return process.Output(e.t.Context(), filepath.Join(bin, "kubectl-winfit"), append(args, "--kubeconfig="+e.Kubeconfig)...)
}

func (e *env) file(content string) string {
	file := fixture.Must(os.CreateTemp(e.Dir, "*.yaml"))
	defer file.Close()
	fixture.Must(file.WriteString(content))
	return file.Name()
}

func readFile(path ...string) string {
	return string(fixture.Must(os.ReadFile(filepath.Join(path...))))
}

func (e *env) metric(series string) func() float64 {
	return func() float64 {
		all, _ := e.manager.Metrics(e.t.Context())
		return all[series]
	}
}

func (e *env) editNode(name string, edit func(*corev1.Node)) {
	e.Eventually(func() error {
		node := get[corev1.Node](e, "", name)
		edit(node)
		status := node.Status
		if err := e.Client.Update(e.t.Context(), node); err != nil {
			return err
		}
		node.Status = status
		return e.Client.Status().Update(e.t.Context(), node)
	}).Should(Succeed())
}

// checkLogs fails a test in which a manager raced, panicked or lacked a permission.
func (e *env) checkLogs() {
	for _, path := range fixture.Must(filepath.Glob(filepath.Join(e.Dir, "winfit-*.log"))) {
		log := string(fixture.Must(os.ReadFile(path)))
		if failure := regexp.MustCompile(`DATA RACE|panic|is forbidden: User.*`).FindString(log); failure != "" && !e.faultsExpected {
			e.t.Errorf("a manager's log has %q", failure)
		}
		if e.t.Failed() {
			e.t.Logf("%s:\n%s", filepath.Base(path), log[max(0, len(log)-4000):])
		}
	}
}
