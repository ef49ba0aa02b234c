// Package plan foresees what a change of nodes or of policy does to workloads.
package plan

import (
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
)

// Effect is what a change does to a workload.
type Effect string

// The effects.
const (
	Stranded Effect = "Stranded"
	// MayNotStart is for pods that fit some nodes, and may be scheduled on others.
	MayNotStart   Effect = "MayNotStart"
	Unresolved    Effect = "Unresolved"
	MovesToHyperV Effect = "MovesToHyperV"
	Moves         Effect = "Moves"
	Stays         Effect = "Stays"
)

// term is the word for an effect in a table, which is that of the verdict where there is one. JSON keeps the effect's own.
func (e Effect) term() string {
	switch e {
	case Stranded:
		return string(verdict.WontStart)
	case Unresolved:
		return string(verdict.Unknown)
	default:
		return string(e)
	}
}

func worstFirst() []Effect {
	return []Effect{Stranded, MayNotStart, Unresolved, MovesToHyperV, Moves, Stays}
}

func (e Effect) isBad() bool { return slices.Contains([]Effect{Stranded, MayNotStart, Unresolved}, e) }

// Report is the output of plan -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	Items          []Item         `json:"items"`
	Totals         map[Effect]int `json:"totals"`
	ClassesAdded   []string       `json:"classesAdded"`
	ClassesRetired []string       `json:"classesRetired"`
	Capacity       []*Capacity    `json:"capacity"`
}

// Compare judges owners in two snapshots.
func Compare(before, after *cluster.Snapshot, owners []*cluster.Owner) *Report {
	report := &Report{
		Items:          []Item{},
		Totals:         map[Effect]int{},
		ClassesAdded:   classesOnlyIn(after, before),
		ClassesRetired: slices.DeleteFunc(classesOnlyIn(before, after), after.Cluster.Config().TakesOverClass),
	}
	order := worstFirst()
	for _, effect := range order {
		report.Totals[effect] = 0
	}
	moving := demand{}
	for _, owner := range owners {
		c := compare(before, after, owner)
		item := c.item()
		moving.add(c, item.Effect)
		report.Totals[item.Effect]++
		report.Items = append(report.Items, item)
	}
	report.Capacity = moving.beside(after, owners)
	slices.SortStableFunc(report.Items, func(a, b Item) int { return slices.Index(order, a.Effect) - slices.Index(order, b.Effect) })
	return report
}

// classesOnlyIn leaves out names that another's class has, since winfit neither makes nor retires those.
func classesOnlyIn(snapshot, other *cluster.Snapshot) []string {
	names := []string{}
	for _, entry := range snapshot.Matrix.Entries {
		existing := snapshot.Class(entry.Name)
		if existing != nil && !classstate.IsOwn(existing) {
			continue
		}
		if !other.Matrix.Has(entry.Name) {
			names = append(names, entry.Name)
		}
	}
	return names
}

func hostsOf(groups []verdict.Group) (hosts []compiled.Host) {
	for _, g := range groups {
		hosts = append(hosts, g.Host)
	}
	return hosts
}

func hostName(host compiled.Host) string {
	if host.Build != 0 {
		return host.Build.String()
	}
	return string(host.OS)
}

func hostNames(hosts []compiled.Host) []string {
	names := []string{}
	for _, host := range hosts {
		names = append(names, hostName(host))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Passes reports whether every workload would start after the change.
func (r *Report) Passes() bool { return len(r.Items) == 0 || !r.Items[0].Effect.isBad() }
