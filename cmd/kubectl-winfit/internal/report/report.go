// Package report says how far each Windows workload is from a build, and what it needs to get there.
package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy/reason"
)

// State is the first of these that applies to a workload.
type State string

// The states.
const (
	Unknown      State = "Unknown"
	NeedsRebuild State = "NeedsRebuild"
	NeedsEdit    State = "NeedsEdit"
	Done         State = "Done"
	Ready        State = "Ready"
)

func furthestFirst() []State { return []State{Done, Ready, NeedsEdit, NeedsRebuild, Unknown} }

// Report is the output of report -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	// To is the build, such as "2025".
	To     string  `json:"to"`
	Items  []Item  `json:"items"`
	Groups []Group `json:"groups"`
	Progress
}

// Group is the workloads that share a namespace, or a label's value.
type Group struct {
	Name string `json:"name"`
	Progress
}

// Progress counts some workloads.
type Progress struct {
	Totals map[State]int `json:"totals"`
	// PercentDone is rounded down, so that 100 means all.
	PercentDone int `json:"percentDone"`
}

// Item is one Windows workload.
type Item struct {
	cluster.Ref
	Group string `json:"group"`
	State State  `json:"state"`
	// ImageBuilds are those that its images hold, and RunsOn those of its pods' nodes.
	ImageBuilds []string `json:"imageBuilds"`
	RunsOn      []string `json:"runsOn"`
	Rebuild     []string `json:"rebuild,omitempty"`
	Edit        []string `json:"edit,omitempty"`
	Message     string   `json:"message,omitempty"`
	// TakenOver is set if it would not start without a takeOver. Unpin is the command that ends that.
	TakenOver reason.TakenOver `json:"takenOver,omitzero"`
	Unpin     string           `json:"unpin,omitempty"`
}

// Build judges owners for a move to a build. groupBy is a label, or "" for the namespace.
func Build(today *cluster.Snapshot, owners []*cluster.Owner, target Target, groupBy string) (*Report, error) {
	moved, err := afterMove(today, target)
	if err != nil {
		return nil, err
	}
	report := &Report{To: target.Build.String(), Items: []Item{}, Groups: []Group{}}
	byGroup := map[string][]Item{}
	for _, owner := range owners {
		w := newSubject(today, owner)
		if !w.isForWindows() {
			continue
		}
		item := w.judge(moved, target.Build)
		item.Group = owner.Namespace
		if groupBy != "" {
			item.Group = today.LabelOf(owner, groupBy)
		}
		byGroup[item.Group] = append(byGroup[item.Group], item)
	}
	order := furthestFirst()
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		items := byGroup[name]
		// What needs work comes first.
		slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(slices.Index(order, b.State), slices.Index(order, a.State)) })
		report.Groups = append(report.Groups, Group{name, progressOf(items)})
		report.Items = append(report.Items, items...)
	}
	report.Progress = progressOf(report.Items)
	return report, nil
}

func progressOf(items []Item) Progress {
	p := Progress{Totals: map[State]int{}}
	for _, state := range furthestFirst() {
		p.Totals[state] = 0
	}
	for _, item := range items {
		p.Totals[item.State]++
	}
	p.PercentDone = 100 * p.Totals[Done] / max(len(items), 1)
	return p
}

// Count returns the number of workloads.
func (p Progress) Count() (count int) {
	for _, n := range p.Totals {
		count += n
	}
	return count
}
