package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
)

// Print writes a row for each workload at risk, and the totals. With wide, the unchecked ones get a row too.
func (r *Report) Print(out *terminal.Writer, wide bool) {
	listed := r.Items
	if wide {
		listed = slices.Concat(listed, r.Unchecked)
	}
	var rows []terminal.Row
	for _, item := range listed {
		tone := terminal.Warning
		if item.stopsPods() {
			tone = terminal.Bad
		}
		rows = append(rows, terminal.Row{Tone: tone, Cells: []string{item.Risk.term(), item.Namespace, item.String(), fmt.Sprint(item.Pods), item.Message}})
	}
	if len(rows) > 0 {
		out.Table("", []string{"RISK", "NAMESPACE", "WORKLOAD", "PODS", "WHY"}, rows)
		out.Linef("")
	}
	for _, ref := range r.WithoutNodes {
		out.Linef("Note: %s in the namespace %s is for Windows and has no node; if it should run, see kubectl winfit explain", ref, ref.Namespace)
	}
	totals := ""
	for _, risk := range worstFirst() {
		if count := r.Totals[risk]; count > 0 && risk != None {
			totals += fmt.Sprintf(", %d %s", count, risk.term())
		}
	}
	out.Linef("%d of %d workloads at risk%s", len(r.Items), len(r.Items)+r.Totals[None], strings.Replace(totals, ",", ":", 1))
	if len(r.Unchecked) > 0 && !wide {
		out.Toned(terminal.Warning, fmt.Sprintf("%d more could not be checked, though none of them can use a Windows node; -o wide says why", len(r.Unchecked)))
	}
}
