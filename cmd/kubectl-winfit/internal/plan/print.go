package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
)

// Print writes a row for each workload, the classes and the totals.
func (r *Report) Print(out *terminal.Writer) {
	var rows []terminal.Row
	for _, item := range r.Items {
		tone := terminal.Warning
		if item.Effect.isBad() {
			tone = terminal.Bad
		} else if item.Effect == Stays {
			tone = terminal.Plain
		}
		rows = append(rows, terminal.Row{Tone: tone, Cells: []string{
			string(item.Effect), item.Namespace, strings.ToLower(item.Kind) + "/" + item.Name,
			terminal.Some(item.From, true), terminal.Some(item.To, true), terminal.Some(item.Rebuild, true), item.Message,
		}})
	}
	if len(rows) > 0 {
		out.Table("", []string{"EFFECT", "NAMESPACE", "WORKLOAD", "FROM", "TO", "REBUILD", "WHY"}, rows)
		out.Linef("")
	}
	out.Linef("Classes added: %s", cmp.Or(strings.Join(r.ClassesAdded, ", "), "none"))
	out.Linef("Classes retired: %s", cmp.Or(strings.Join(r.ClassesRetired, ", "), "none"))
	var totals []string
	for _, effect := range worstFirst() {
		if r.Totals[effect] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", r.Totals[effect], effect))
		}
	}
	out.Linef("Workloads: %s", cmp.Or(strings.Join(totals, ", "), "none"))
}
