package verify

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy/text"
)

func (r *Report) summary() string {
	untested := len(r.where(func(t *Trial) bool { return t.Observed == NotTested }))
	wrong := len(r.where((*Trial).disagrees))
	summary := fmt.Sprintf("Of %d trials, %d agree with winfit, %d disagree, and %d were not tested.",
		len(r.Items), len(r.Items)-untested-wrong, wrong, untested)
	if unproven := len(r.where(func(t *Trial) bool { return t.Predicted == Starts && t.Observed == NotTested })); unproven > 0 {
		summary += fmt.Sprintf(" That leaves %d that should start unproven.", unproven)
	}
	return summary
}

// Print writes a row for each trial, and what to change. wide adds the nodes' own words for a failure that was predicted.
func (r *Report) Print(out *terminal.Writer, wide bool) error {
	var rows []terminal.Row
	for _, t := range r.Items {
		tone := terminal.Good
		agrees := "yes"
		why := string(t.Cause)
		if t.disagrees() {
			tone = terminal.Bad
			agrees = "NO"
		} else if t.Observed == NotTested {
			tone = terminal.Warning
			agrees = "-"
		}
		isWorthQuoting := wide || tone != terminal.Good
		if isWorthQuoting && t.Message != "" {
			why += ": " + text.Truncate(t.Message, 400)
		}
		rows = append(rows, terminal.Row{Tone: tone, Cells: []string{agrees, t.Node, t.Class, t.ImageBuild, string(t.Predicted), string(t.Observed), why}})
	}
	out.Table("", []string{"AGREES", "NODE", "CLASS", "IMAGE", "PREDICTED", "OBSERVED", "WHY"}, rows)
	out.Linef("")
	out.Linef("%s", r.summary())
	if classes := r.classesThatStartedNothing(); len(classes) > 0 {
		out.Toned(terminal.Bad, "No pod started under "+text.List(classes)+", though some should have.")
	}
	for _, advice := range r.Advice {
		out.Toned(terminal.Warning, advice)
	}
	if r.Patch == nil {
		return nil
	}
	patch, err := yaml.Marshal(r.Patch)
	out.Linef("")
	out.Linef("Merge this into the policy, where you keep it. As a file, it suits kubectl patch runtimeclasspolicy default --type merge --patch-file FILE")
	out.Linef("")
	out.Block("", string(patch))
	return err
}

// Markdown has no name of a node, a registry or a class, and none of the nodes' own words, so that it can be made public.
func (r *Report) Markdown() []byte {
	page := fmt.Appendf(nil, "kubectl winfit verify, %s\n\n| Host | Isolation | Image | Predicted | Observed | Why |\n|---|---|---|---|---|---|\n", version.String())
	seen := map[string]bool{}
	for _, t := range r.Items {
		isolation := string(t.class.Isolation)
		if !t.isProcess() {
			isolation += ", " + t.class.ImageBuilds[0].String() + " VM"
		}
		host := "`" + strings.NewReplacer("`", "'", "|", "/").Replace(text.Printable(t.Host)) + "`"
		if row := fmt.Sprintf("| %s | %s | %s | %s | %s | %s |\n", host, isolation, t.ImageBuild, t.Predicted, t.Observed, t.Cause); !seen[row] {
			page = append(page, row...)
			seen[row] = true
		}
	}
	return fmt.Appendf(page, "\n%s\n", r.summary())
}
