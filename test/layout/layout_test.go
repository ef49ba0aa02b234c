// Package layout_test guards the boundaries that docs/architecture.md describes.
package layout_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
)

const (
	root   = "../.."
	module = "github.com/winfit/winfit/"
)

// listed returns a list of go list's, such as Imports, for each package that matches a pattern. The project's own are written as ./path.
func listed(t *testing.T, field, pattern string) map[string][]string {
	format := `-f={{.ImportPath}} {{join .` + field + ` " "}}`
	output := fixture.Must(exec.CommandContext(t.Context(), "go", "list", "-C", root, format, pattern).Output())
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "./")) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	NewWithT(t).Expect(packages).NotTo(BeEmpty(), pattern)
	return packages
}

func TestEachLayerUsesOnlyThoseBelowIt(t *testing.T) {
	const (
		core    = `policy`
		shared  = core + `|runtimeclasses|internal/(kube|registry|verdict|version)`
		manager = shared + `|admission|internal/manager`
	)
	for pattern, allowed := range map[string]string{
		"./policy/...":             core,
		"./runtimeclasses/...":     core,
		"./internal/verdict/...":   core,
		"./internal/kube/...":      core + `|internal/kube`,
		"./internal/registry/...":  core + `|internal/registry`,
		"./images/...":             shared,
		"./admission/...":          shared,
		"./internal/manager/...":   manager,
		"./cmd/winfit/...":         manager,
		"./cmd/kubectl-winfit/...": shared + `|cmd/kubectl-winfit`,
		// The simulated kubelet must be free to disagree with winfit.
		"./test/support/simnode": `test/support/process`,
	} {
		isAllowed := regexp.MustCompile(`^\./(` + allowed + `)(/|$)`).MatchString
		for name, imports := range listed(t, "Imports", pattern) {
			forbidden := slices.DeleteFunc(imports, func(path string) bool { return !strings.HasPrefix(path, "./") || isAllowed(path) })
			NewWithT(t).Expect(forbidden).To(BeEmpty(), "%s may not import these", name)
		}
	}
}

func TestTheDecisionAndTheVerdictDoNoIO(t *testing.T) {
	doesIO := MatchRegexp(`^(os|net|io|context|log|k8s\.io/client-go|sigs\.k8s\.io/controller-runtime)(/|$)`)
	for _, pattern := range []string{"./policy/...", "./runtimeclasses/...", "./internal/verdict/..."} {
		g := NewWithT(t)
		for name, imports := range listed(t, "Imports", pattern) {
			g.Expect(imports).NotTo(ContainElement(doesIO), name)
		}
		for folder, files := range listed(t, "GoFiles", pattern) {
			for _, file := range files {
				source := fixture.Must(os.ReadFile(root + "/" + folder + "/" + file))
				g.Expect(regexp.MustCompile(`\btime\.(Now|Since|Until|Sleep|After)\(`).FindString(string(source))).To(BeEmpty(), "%s/%s reads a clock", folder, file)
			}
		}
	}
}

func TestInternalHasOnlyItsLayers(t *testing.T) {
	NewWithT(t).Expect(os.ReadDir(root + "/internal")).To(HaveEach(HaveField("Name()", BeElementOf("kube", "manager", "registry", "verdict", "version"))))
}
