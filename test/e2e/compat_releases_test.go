//go:build compat

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/test/support/fixture"
)

// release is an earlier release, taken from git and built.
type release struct {
	commit, source, bin string
	// format is the version of what it stores. The second brought steering and the Go examples.
	format int
}

// releases are those that the promises in docs/architecture.md are made to.
var releases = sync.OnceValue(func() []release { //nolint:gochecknoglobals // the tests share one build of each
	return []release{checkOut("c66293f", 1), checkOut("e4a5628", 2)}
})

func (r release) chart() string { return filepath.Join(r.source, "deploy", "helm", "winfit") }

func checkOut(commit string, format int) release {
	// TestMain removes bin.
	r := release{commit: commit, format: format, source: filepath.Join(bin, commit), bin: filepath.Join(bin, commit, "bin")}
	archive := r.source + ".tar"
	fixture.Must(r, os.Mkdir(r.source, 0o700))
	mustRun(root, "git", "archive", "--output="+archive, commit)
	mustRun(r.source, "tar", "xf", archive)
	mustRun(r.source, "go", "build", "-buildvcs=false", "-o", r.bin+"/", "./cmd/...")
	return r
}

func mustRun(dir, program string, args ...string) {
	command := exec.Command(program, args...) //nolint:noctx // releases outlives any one test
	command.Dir, command.Stderr = dir, os.Stderr
	fixture.Must(command, command.Run())
}

func forEachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Parallel()
	for _, r := range releases() {
		t.Run(r.commit, func(t *testing.T) { test(t, r) })
	}
}

// keepsAll fails for each name of a release that is gone, and if the release seemed to have none.
func keepsAll(t *testing.T, what string, released, current []string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(released).NotTo(BeEmpty(), "found no %s in the release", what)
	g.Expect(sets.List(sets.New(released...).Delete(current...))).To(BeEmpty(), "these %s of the release are gone", what)
}
