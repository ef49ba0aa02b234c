package explain

import (
	"cmp"
	"slices"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
)

// NodeGroup is a set of nodes that a pod fits, or does not fit for one reason.
type NodeGroup struct {
	// Nodes is empty for a declared pool.
	Nodes    []string    `json:"nodes"`
	Pool     string      `json:"pool,omitempty"`
	Platform string      `json:"platform"`
	HyperV   bool        `json:"hyperV"`
	Fits     bool        `json:"fits"`
	Reason   string      `json:"reason"`
	Code     reason.Code `json:"code,omitempty"`

	// fails is set if the pod may land there, and would not start.
	fails bool
}

// nodeGroups joins the groups that differ only in what does not matter to the reader.
func nodeGroups(all []verdict.Group) []NodeGroup {
	type rowKey struct {
		pool, platform, reason string
		hyperV, fits, fails    bool
	}
	groups := []NodeGroup{}
	positions := map[rowKey]int{}
	for _, g := range all {
		next := NodeGroup{Nodes: []string{}, Platform: g.String(), HyperV: g.HyperV, Fits: g.Fits(), fails: g.Fails()}
		if why := g.Reason(); why != nil {
			next.Code = why.Code()
			next.Reason = message.Brief(why)
		}
		if g.Declared {
			next.Pool = g.Sample.Name
		}
		key := rowKey{next.Pool, next.Platform, next.Reason, next.HyperV, next.Fits, next.fails}
		if _, seen := positions[key]; !seen {
			positions[key] = len(groups)
			groups = append(groups, next)
		}
		row := &groups[positions[key]]
		row.Nodes = append(row.Nodes, g.Names()...)
	}
	for _, group := range groups {
		slices.Sort(group.Nodes)
	}
	slices.SortStableFunc(groups, func(a, b NodeGroup) int { return cmp.Compare(a.Platform, b.Platform) })
	return groups
}
