package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/internal/testsupport/fixture"
)

// cmd takes a single quote as text, and neither it nor PowerShell continues a line with a backslash.
func TestCommandsNeedNoOneShell(t *testing.T) {
	g := NewWithT(t)
	command, found := regexp.MustCompile(`(?m)^ *(?:\$ )?(?:kubectl |helm |echo |sed |\{\{ \$upgrade).*$`), 0
	for _, page := range append(fixture.Must(filepath.Glob("*.md")), "../README.md", "../deploy/helm/winfit/templates/NOTES.txt") {
		for _, line := range command.FindAllString(string(fixture.Must(os.ReadFile(page))), -1) {
			g.Expect(line).NotTo(MatchRegexp(`'|\\$|\\"|^ *sed `), page)
			found++
		}
	}
	g.Expect(found).To(BeNumerically(">", 20))
}
