package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/message"
)

// Print writes a row for each workload, the classes and the totals. wide adds what each workload's next pods get.
func (r *Report) Print(out *terminal.Writer, wide bool) {
	var rows []terminal.Row
	rebuilds := sets.New[string]()
	for _, item := range r.Items {
		tone := terminal.Warning
		if item.Effect.isBad() {
			tone = terminal.Bad
		} else if item.Effect == Stays && item.Message == "" {
			tone = terminal.Plain
		}
		rows = append(rows, terminal.Row{Tone: tone, Cells: []string{
			item.Effect.term(), item.Namespace, item.String(), terminal.Some(item.From, true), terminal.Some(item.To, true), item.Message,
		}})
		rebuilds.Insert(item.Rebuild...)
	}
	if len(rows) > 0 {
		out.Table("", []string{"EFFECT", "NAMESPACE", "WORKLOAD", "FROM", "TO", "WHY"}, rows)
		out.Linef("")
	}
	if wide {
		printChanges(out, r.Items)
	}
	printCapacity(out, r.Capacity)
	if len(rebuilds) > 0 {
		out.Linef("Images to rebuild: %s", strings.Join(sets.List(rebuilds), ", "))
	}
	out.Linef("Classes added: %s", cmp.Or(strings.Join(r.ClassesAdded, ", "), "none"))
	out.Linef("Classes retired: %s", cmp.Or(strings.Join(r.ClassesRetired, ", "), "none"))
	var totals []string
	for _, effect := range worstFirst() {
		if r.Totals[effect] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", r.Totals[effect], effect.term()))
		}
	}
	out.Linef("Workloads: %s", cmp.Or(strings.Join(totals, ", "), "none"))
}

func printChanges(out *terminal.Writer, items []Item) {
	var rows []terminal.Row
	for _, item := range items {
		add := func(change, value string) {
			rows = append(rows, terminal.Row{Tone: terminal.Plain, Cells: []string{item.Namespace, item.String(), change, value}})
		}
		for _, taken := range message.TakenOver(item.TakenOver) {
			add("(taken over)", taken)
		}
		for _, field := range item.Injected {
			add(field.Name, field.Value)
		}
	}
	if len(rows) > 0 {
		out.Table("", []string{"NAMESPACE", "WORKLOAD", "INJECTED", "VALUE"}, rows)
		out.Linef("")
	}
}

func printCapacity(out *terminal.Writer, all []*Capacity) {
	requestsSomething := func(c *Capacity) bool { return !c.Moving.Cpu().IsZero() || !c.Moving.Memory().IsZero() }
	if !slices.ContainsFunc(all, requestsSomething) {
		return
	}
	var rows []terminal.Row
	for _, c := range all {
		cells := []string{c.Host, amount(c.Moving), amount(c.Requested), amount(c.Allocatable), amount(c.AddedNode)}
		rows = append(rows, terminal.Row{Tone: terminal.Plain, Cells: cells})
	}
	out.Table("", []string{"TO", "REQUESTS THAT MOVE", "REQUESTED THERE", "ITS NODES HOLD", "AN ADDED NODE HOLDS"}, rows)
	out.Linef("")
}

func amount(resources corev1.ResourceList) string {
	if len(resources) == 0 {
		return "-"
	}
	const gibibyte = 1 << 30
	gibibytes := math.Round(resources.Memory().AsApproximateFloat64()/gibibyte*100) / 100
	return fmt.Sprintf("%g CPU, %gGi", float64(resources.Cpu().MilliValue())/1000, gibibytes)
}
