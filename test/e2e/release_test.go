package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

// Other platforms differ only in Go's target, and .ci/run type-checks the plugin for those.
func TestTheReleasedProgramsWorkOutsideTheCheckout(t *testing.T) {
	e := newCluster(t, apiOnly(), linuxNode(), node2022())
	dist, unpacked, platform := t.TempDir(), t.TempDir(), "linux/"+runtime.GOARCH
	run := func(dir string, args ...string) string {
		command := exec.CommandContext(t.Context(), args[0], args[1:]...)
		command.Dir, command.Env = dir, append(os.Environ(), "HELM_DATA_HOME="+unpacked, "HELM_CACHE_HOME="+unpacked, "KUBECONFIG="+e.Kubeconfig)
		output, err := command.CombinedOutput()
		e.Expect(err).NotTo(HaveOccurred(), string(output))
		return string(output)
	}
	release := []string{"go", "run", "./hack/release", "-version=v1.2.3+gabc", "-platforms=" + platform}
	helm := filepath.Join(fixture.Must(process.Tool(t.Context(), "helm")), "helm")
	run("../..", append(release, "-out="+dist, "-helm="+helm)...)
	run("../..", append(release, "-push="+e.registry.OpenHost+"/winfit")...)

	const imageName = `"registry.example.com/winfit:v1.2.3"`
	suffix := "_" + strings.ReplaceAll(platform, "/", "_")
	e.Expect(strings.Count(run(dist, "sha256sum", "--check", "checksums.txt"), ": OK")).To(Equal(6))
	e.Expect(string(fixture.Must(os.ReadFile(filepath.Join(dist, "krew.yaml"))))).To(ContainSubstring(strings.Fields(run(dist, "sha256sum", "kubectl-winfit"+suffix+".tar.gz"))[0]))
	e.Expect(e.helm("template", filepath.Join(dist, "winfit-1.2.3.tgz"))).To(ContainSubstring(imageName))
	e.Expect(run(dist, "cat", "install.yaml")).To(ContainSubstring(imageName))
	e.Expect(run(dist, "tar", "xOf", "winfit-image"+suffix+".tar", "manifest.json")).To(ContainSubstring(imageName))
	run(unpacked, "tar", "xzf", filepath.Join(dist, "kubectl-winfit"+suffix+".tar.gz"))

	image := fixture.Must(crane.Load(filepath.Join(dist, "winfit-image"+suffix+".tar")))
	e.Expect(image.ConfigFile()).To(HaveField("Config.User", "65532:65532"))
	e.Expect(crane.Config(e.registry.OpenHost+"/winfit:v1.2.3", crane.WithPlatform(fixture.Must(image.ConfigFile()).Platform()))).To(Equal(fixture.Must(image.RawConfigFile())))
	files := fixture.Must(os.Create(filepath.Join(unpacked, "image.tar")))
	e.must(crane.Export(image, files))
	e.must(files.Close())
	run(unpacked, "tar", "xf", "image.tar")
	e.Expect(strings.Count(run(unpacked, "cat", "etc/ssl/certs/ca-certificates.crt"), "BEGIN CERTIFICATE")).To(BeNumerically(">", 50))
	e.Expect(run(unpacked, "sh", "-c", `echo '{"image": "example.com/a"}' | ./winfit-cloud-login`)).To(ContainSubstring("CredentialProviderResponse"))
	e.Expect(run(unpacked, "./winfit", "--version")).To(Equal("winfit v1.2.3+gabc\n"))

	e.installWinfit()
	t.Cleanup(fixture.Must(e.installation.StartManager(t.Context(), unpacked)).Kill)
	e.setPolicy("")
	e.Eventually(e.classOf(barePod("p", "", image2022))).Should(Equal("windows"))
	e.Expect(run(unpacked, "./kubectl-winfit", "explain", "--image", image2022, "--kubeconfig", e.Kubeconfig)).To(ContainSubstring("as class windows"))

	t.Log("Helm takes the post-renderer, and installs a pinned chart.")
	run(dist, helm, "plugin", "install", "--verify=false", "./helm-winfit"+suffix+".tgz")
	vendors := fixture.Must(filepath.Abs("testdata/vendor-chart"))
	run(unpacked, helm, "install", "agent", vendors, "-n", namespace, "--set=image="+image2022, "--post-renderer=winfit", "--post-renderer-args=--namespace="+namespace)
	e.Expect(get[appsv1.DaemonSet](e, namespace, "agent").Spec.Template.Spec.NodeSelector).To(HaveKeyWithValue("kubernetes.io/os", "windows"))
}
