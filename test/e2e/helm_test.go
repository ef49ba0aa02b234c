package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
)

const (
	root  = "../.."
	chart = root + "/deploy/helm/winfit"
)

func (e *env) helm(args ...string) (string, error) {
	program := filepath.Join(fixture.Must(process.Tool(e.t.Context(), "helm")), "helm")
	stdout, _, err := process.Output(e.t.Context(), program, append(args, "--kubeconfig="+e.Kubeconfig)...)
	return stdout, err
}

func (e *env) mustHelm(args ...string) string {
	e.t.Helper()
	stdout, err := e.helm(args...)
	e.must(err)
	return stdout
}

// grant applies the chart's RBAC for a value.
func (e *env) grant(value string) {
	e.kubectl("apply", "-f", e.file(e.mustHelm("template", "winfit", chart, "-n", install.Namespace, "--show-only=templates/rbac.yaml", "--set", value)))
}

// mirrorValue makes the chart's policy use the test's registry.
func (e *env) mirrorValue() string {
	return "--set-json=policy.spec.registries=[" + string(fixture.Must(json.Marshal(e.registry.Mirror()))) + "]"
}

// commandsIn returns the lines of a page or of the chart's notes that begin in one of some ways.
func commandsIn(text string, beginnings ...string) (commands []string) {
	for line := range strings.Lines(text) {
		for _, beginning := range beginnings {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, beginning+" ") {
				commands = append(commands, line)
			}
		}
	}
	return commands
}

// follow runs a helm or kubectl command as it is written. It uses no shell, so
// a command that needs one shell's quoting fails.
func (e *env) follow(command string, more ...string) {
	e.t.Helper()
	words := strings.Fields(strings.NewReplacer("CHART", chart, "deploy/", root+"/deploy/").Replace(command))
	if args := append(words[1:], more...); words[0] == "helm" {
		e.mustHelm(args...)
	} else {
		e.kubectl(args...)
	}
}
