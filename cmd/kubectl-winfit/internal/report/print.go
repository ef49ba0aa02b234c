package report

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/text"
)

// table is a header and its rows. Every format shows the same ones.
type table struct {
	Header []string
	Rows   [][]string
}

func groupName(name string) string { return cmp.Or(name, "(none)") }

// ToDo returns the item's steps and its message as one line.
func (item *Item) ToDo() string {
	steps := strings.Join(item.Steps, "; ")
	needsChange := item.State == NeedsRebuild || item.State == NeedsEdit
	if needsChange && item.HelmRelease != "" {
		steps += " (Helm release " + item.HelmRelease + ")"
	}
	return message.Join(steps, item.Message)
}

// without returns the table less the columns that have one of some headings.
func (t table) without(headings ...string) table {
	kept := func(cells []string) (left []string) {
		for i, cell := range cells {
			if !slices.Contains(headings, t.Header[i]) {
				left = append(left, cell)
			}
		}
		return left
	}
	narrow := table{Header: kept(t.Header)}
	for _, row := range t.Rows {
		narrow.Rows = append(narrow.Rows, kept(row))
	}
	return narrow
}

func (r *Report) rebuilds() table {
	t := table{Header: []string{"Image to rebuild", "Workloads that wait for it"}}
	for _, rebuild := range r.Rebuilds {
		var names []string
		for _, ref := range rebuild.Workloads {
			names = append(names, ref.Namespace+"/"+ref.String())
		}
		t.Rows = append(t.Rows, []string{rebuild.Image, strings.Join(names, ", ")})
	}
	return t
}

func (r *Report) workloads() table {
	t := table{Header: []string{"State", "Group", "Namespace", "Workload", "Can run on", "Runs on", "To do"}}
	for _, item := range r.Items {
		t.Rows = append(t.Rows, []string{
			string(item.State), groupName(item.Group), item.Namespace, item.String(),
			terminal.Some(item.CanRunOn, true), terminal.Some(item.RunsOn, true), item.ToDo(),
		})
	}
	return t
}

func (r *Report) totals() table {
	t := table{Header: append(append([]string{"Group", "Workloads"}, text.Strings(furthestFirst())...), "Percent done")}
	add := func(name string, p Progress) {
		row := []string{name, strconv.Itoa(p.Count())}
		for _, state := range furthestFirst() {
			row = append(row, strconv.Itoa(p.Totals[state]))
		}
		t.Rows = append(t.Rows, append(row, fmt.Sprint(p.PercentDone, "%")))
	}
	for _, group := range r.Groups {
		add(groupName(group.Name), group.Progress)
	}
	add("(all)", r.Progress)
	return t
}

// Print writes the rows and the totals for a terminal.
func (r *Report) Print(out *terminal.Writer) {
	if len(r.Items) == 0 {
		out.Linef("No Windows workloads were found.")
		return
	}
	tones := map[State]terminal.Tone{
		Done:         terminal.Good,
		Ready:        terminal.Plain,
		Moving:       terminal.Plain,
		Failing:      terminal.Bad,
		NeedsEdit:    terminal.Warning,
		NeedsRebuild: terminal.Bad,
		Unknown:      terminal.Warning,
	}
	show := func(t table, tone func(row int) terminal.Tone) {
		rows := make([]terminal.Row, len(t.Rows))
		for i, cells := range t.Rows {
			rows[i] = terminal.Row{Tone: tone(i), Cells: cells}
		}
		for i, name := range t.Header {
			t.Header[i] = strings.ToUpper(name)
		}
		out.Table("", t.Header, rows)
	}
	// A terminal is narrow, so it is spared the columns that say nothing.
	workloads := r.workloads()
	if !slices.ContainsFunc(r.Items, func(item Item) bool { return item.Group != item.Namespace }) {
		workloads = workloads.without("Group")
	}
	absent := slices.DeleteFunc(furthestFirst(), func(state State) bool { return r.Totals[state] > 0 })
	show(workloads, func(row int) terminal.Tone { return tones[r.Items[row].State] })
	out.Linef("")
	plain := func(int) terminal.Tone { return terminal.Plain }
	show(r.totals().without(text.Strings(absent)...), plain)
	for _, sentence := range r.Support {
		out.Linef("%s", sentence)
	}
	if len(r.Rebuilds) > 0 {
		out.Linef("")
		show(r.rebuilds(), plain)
	}
	out.Linef("")
}

// CSV returns a row for each workload.
func (r *Report) CSV() ([]byte, error) {
	// A spreadsheet takes such a cell for a formula, and a quote before it makes it text. In many countries a semicolon starts a cell too.
	formula := regexp.MustCompile(`(^|;)([ "]*[-=+@])`)
	t := r.workloads()
	for _, row := range t.Rows {
		for i, cell := range row {
			row[i] = formula.ReplaceAllString(text.Printable(cell), "$1'$2")
			if cell == "-" {
				row[i] = ""
			}
		}
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(append([][]string{t.Header}, t.Rows...))
	return out.Bytes(), err
}

// Markdown returns the totals, and then the rows.
func (r *Report) Markdown() []byte {
	// These two would make a link.
	escapes := []string{"://", `\://`, "www.", `www\.`}
	for _, markup := range "\\`*_[]<>|&~$#!@" {
		escapes = append(escapes, string(markup), `\`+string(markup))
	}
	asText := strings.NewReplacer(escapes...)
	out := fmt.Appendf(nil, "# The move to Windows Server %s\n", r.To)
	for _, sentence := range r.Support {
		out = fmt.Appendf(out, "\n%s\n", sentence)
	}
	for _, t := range []table{r.totals(), r.workloads(), r.rebuilds()} {
		if len(t.Rows) == 0 {
			continue
		}
		out = fmt.Appendf(out, "\n| %s |\n|%s\n", strings.Join(t.Header, " | "), strings.Repeat("---|", len(t.Header)))
		for _, row := range t.Rows {
			for _, cell := range row {
				out = fmt.Appendf(out, "| %s ", asText.Replace(text.Printable(cell)))
			}
			out = append(out, "|\n"...)
		}
	}
	return out
}
