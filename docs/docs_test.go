package docs_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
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

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	g, found := NewWithT(t), 0
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range append(fixture.Must(filepath.Glob("*.md")), fixture.Must(filepath.Glob("../*.md"))...) {
		for _, parts := range link.FindAllStringSubmatch(string(fixture.Must(os.ReadFile(page))), -1) {
			found++
			target := filepath.Join(filepath.Dir(page), cmp.Or(parts[1], filepath.Base(page)))
			g.Expect(target).To(BeAnExistingFile(), page)
			if parts[2] != "" {
				g.Expect(anchorsOf(target)).To(ContainElement(parts[2]), page)
			}
		}
	}
	g.Expect(found).To(BeNumerically(">", 50))
}

func anchorsOf(page string) (anchors []string) {
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for _, title := range heading.FindAllStringSubmatch(string(fixture.Must(os.ReadFile(page))), -1) {
		anchors = append(anchors, strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(title[1], "")), " ", "-"))
	}
	return anchors
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	g, page := NewWithT(t), string(fixture.Must(os.ReadFile("architecture.md")))
	packages := strings.Fields(string(fixture.Must(exec.CommandContext(t.Context(), "go", "list", "-f={{if .GoFiles}}{{.Dir}}{{end}}", "../...").Output())))
	g.Expect(len(packages)).To(BeNumerically(">", 30))
	for _, folder := range packages {
		g.Expect(strings.Contains(page, filepath.Base(folder)+"`")).To(BeTrue(), folder)
	}
}
