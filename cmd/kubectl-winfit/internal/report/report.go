// Package report says how far each Windows workload is from a build, and what it needs to get there.
package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
)

// State is the first of these that applies to a workload.
type State string

// The states.
const (
	Unknown      State = "Unknown"
	NeedsRebuild State = "NeedsRebuild"
	NeedsEdit    State = "NeedsEdit"
	Failing      State = "Failing"
	Done         State = "Done"
	Moving       State = "Moving"
	Ready        State = "Ready"
)

func furthestFirst() []State {
	return []State{Done, Moving, Ready, Failing, NeedsEdit, NeedsRebuild, Unknown}
}

// Report is the output of report -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	// To is the build, such as "2025".
	To     string  `json:"to"`
	Items  []Item  `json:"items"`
	Groups []Group `json:"groups"`
	Progress
	Rebuilds []Rebuild `json:"rebuilds,omitempty"`
	// Support has a sentence on the end of support of each other build that the cluster has.
	Support []string `json:"support,omitempty"`
}

// Rebuild is an image, and the workloads that wait for it to be rebuilt.
type Rebuild struct {
	Image     string        `json:"image"`
	Workloads []cluster.Ref `json:"workloads"`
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
	// CanRunOn are the builds that run all its images with process isolation.
	CanRunOn []string `json:"canRunOn"`
	Rebuild  []string `json:"rebuild,omitempty"`
	Edit     []string `json:"edit,omitempty"`
	// Reasons are all that stands in its way on the build, as the verdict has them.
	Reasons []cluster.Reason `json:"reasons,omitempty"`
	// Steps say what to do next.
	Steps       []string `json:"steps,omitempty"`
	HelmRelease string   `json:"helmRelease,omitempty"`
	Message     string   `json:"message,omitempty"`
	// TakenOver is set if it would not start without a takeOver. Unpin is the command that ends that.
	TakenOver reason.TakenOver `json:"takenOver,omitzero"`
	Unpin     string           `json:"unpin,omitempty"`

	// Owner is the workload, and HeldBy the setting that keeps its pods off the build, if one does.
	Owner  *cluster.Owner `json:"-"`
	HeldBy string         `json:"-"`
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
		w := newSubject(today, owner, target.Build)
		if !w.isForWindows() || !w.dependsOn(target.From) {
			continue
		}
		item := w.judge(moved)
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
	report.Rebuilds = rebuildsOf(report.Items)
	return report, nil
}

func rebuildsOf(items []Item) (rebuilds []Rebuild) {
	waiting := map[string][]cluster.Ref{}
	for _, item := range items {
		for _, image := range item.Rebuild {
			waiting[image] = append(waiting[image], item.Ref)
		}
	}
	for _, image := range slices.Sorted(maps.Keys(waiting)) {
		rebuilds = append(rebuilds, Rebuild{Image: image, Workloads: waiting[image]})
	}
	return rebuilds
}

// NoteSupport says how long there is to leave each of a cluster's other builds.
func (r *Report) NoteSupport(today *cluster.Snapshot, to platform.Build, now time.Time) {
	for _, build := range today.BuildsBeside(to) {
		if support, isKnown := build.Support(today.Vendor); isKnown {
			r.Support = append(r.Support, "The cluster has nodes of "+message.Windows(build)+", "+message.Support(support, now)+".")
		}
	}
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
