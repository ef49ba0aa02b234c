//go:build compat

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/process"
)

// shapeOf returns the path and the type of each value in some decoded JSON, but not of those within an admitted pod.
func shapeOf(path string, value any) []string {
	shape := []string{fmt.Sprintf("%s is %T", path, value)}
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if !strings.HasSuffix(path, ".pod") {
				shape = append(shape, shapeOf(path+"."+key, member)...)
			}
		}
	case []any:
		for _, item := range value {
			shape = append(shape, shapeOf(path+"[]", item)...)
		}
	}
	return shape
}

// outputOf returns the exit status and the shape of each command's JSON. The
// saved cluster declares its images, so no registry is asked.
func outputOf(t *testing.T, bin string, format int) (shape []string) {
	commands := []string{"explain deploy", "explain deploy/shop", "explain pods", "audit -A", "audit -n empty", "plan --remove-build 2019 --add-build 2025", "matrix"}
	if format >= 2 {
		const steering = " --policy=testdata/steering-policy.yaml"
		commands = append(commands, "explain deploy"+steering, "plan"+steering, "report --to 2022", "report --to 2025"+steering)
	}
	for _, command := range commands {
		args := append(strings.Fields(command), "--cluster=testdata/saved-cluster.yaml", "-o=json")
		stdout, stderr, err := process.Output(t.Context(), filepath.Join(bin, "kubectl-winfit"), args...)
		status := 0
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			status = exit.ExitCode()
		}
		var output any
		NewWithT(t).Expect(json.Unmarshal([]byte(stdout), &output)).To(Succeed(), stderr)
		shape = append(append(shape, fmt.Sprint(command, " exits with ", status)), shapeOf(command+": ", output)...)
	}
	return shape
}

func TestCompatJSONAndExitStatuses(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		released := outputOf(t, r.bin, r.format)
		keepsAll(t, "JSON fields and exit statuses", released, outputOf(t, bin, r.format))

		t.Log("The saved cluster must bring out every field that the release could print.")
		for _, file := range []string{"explain/item.go", "explain/groups.go", "audit/audit.go", "plan/plan.go"} {
			for _, tag := range regexp.MustCompile(`json:"(\w+)`).FindAllStringSubmatch(readFile(r.source, "cmd/kubectl-winfit/internal", file), -1) {
				if withinPod := tag[1] == "apiVersion" || tag[1] == "spec"; !withinPod {
					NewWithT(t).Expect(released).To(ContainElement(ContainSubstring("." + tag[1] + " is ")))
				}
			}
		}
	})
}
