package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
)

func read(path string) string { return string(fixture.Must(os.ReadFile(path))) }

// The console blocks of a guide are run as they stand. Its YAML block is added to the policy's file.
func TestTheGuidesWorkInThePlayground(t *testing.T) {
	g, s := NewWithT(t), &stage{}
	t.Cleanup(s.strike)
	g.Expect(s.build(t.Context())).To(Succeed())
	g.Expect(s.firstAct(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(s.prepareGuides(t.Context())).To(Succeed())

	blocks := regexp.MustCompile("(?ms)^```(console|yaml)\n(.*?)^```")
	for _, guide := range []string{"getting-started.md", "migration.md"} {
		found := blocks.FindAllStringSubmatch(read("../../docs/"+guide), -1)
		g.Expect(len(found)).To(BeNumerically(">", 5), guide)
		for _, block := range found {
			if block[1] == "yaml" {
				policy := s.path("policy.yaml")
				g.Expect(os.WriteFile(policy, []byte(read(policy)+block[2]), 0o600)).To(Succeed())
				continue
			}
			for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
				command, shown, _ := strings.Cut(step, "\n")
				s.follow(t, command, shown)
			}
		}
	}
	s.followUninstall(t)
}

// followUninstall runs the steps before helm uninstall, for the workloads that the guides have moved.
func (s *stage) followUninstall(t *testing.T) {
	const gate = "kubectl winfit plan --without-winfit -n " + fleetNamespace
	s.follow(t, gate, "kubectl winfit pin")
	steps := regexp.MustCompile(`(?m)^kubectl .*(saved|pinned)\.yaml`).FindAllString(read("../../docs/install.md"), -1)
	NewWithT(t).Expect(steps).To(HaveLen(4))
	for _, step := range steps {
		s.follow(t, strings.Replace(step, "-n shop", "-n "+fleetNamespace, 1), "")
	}
	s.follow(t, "kubectl rollout status deployment -n "+fleetNamespace, "")
	s.follow(t, gate, "")
}

// follow runs a command. Its output must hold what the guide shows, where ... stands for anything.
func (s *stage) follow(t *testing.T, command, shown string) {
	g := NewWithT(t)
	// move asks only on a terminal.
	command = strings.Replace(command, "winfit move ", "winfit move --yes ", 1)
	output, err := exec.CommandContext(t.Context(), "bash", "-c", s.shellSetUp()+"COLUMNS=100 "+command).CombinedOutput()
	t.Logf("$ %s\n%s", command, output)
	// A guide shows the output of a command that finds a problem.
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !strings.Contains(command, "winfit") || shown == "" {
		g.Expect(err).NotTo(HaveOccurred(), command)
	}
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := regexp.MustCompile(` ?\\\.\\\.\\\. ?`).ReplaceAllString(regexp.QuoteMeta(words(shown)), ".*")
	g.Expect(words(string(output))).To(MatchRegexp(pattern), command)
	if strings.Contains(command, "kubectl winfit") {
		g.Expect(string(output)).NotTo(MatchRegexp(`(?m)^.{101}`), "a line of %s does not fit the terminal", command)
	}
	g.Expect(install.AwaitPolicy(t.Context(), s.cluster)).To(Succeed())
}

// The playground has no Helm release. make test-compat runs the README's commands.
func TestTheGuideInstallsAsTheREADMEDoes(t *testing.T) {
	g, helm := NewWithT(t), regexp.MustCompile(`(?m)^helm .*`)
	commands := helm.FindAllString(read("../../docs/getting-started.md"), -1)
	g.Expect(commands).To(HaveLen(2))
	g.Expect(commands).To(Equal(helm.FindAllString(read("../../README.md"), -1)))
}
