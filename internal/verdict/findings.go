package verdict

import (
	"reflect"
	"slices"

	"github.com/winfit/winfit/policy/reason"
)

// mostReasons bounds a result's. A cluster may have a thousand groups, each with a taint of its own.
const mostReasons = 6

// finding is a reason with all the nodes that it holds for.
type finding struct {
	reason reason.Reason
	nodes  []string
}

type findings []finding

func (all *findings) add(why reason.Reason, g Group) {
	names := g.Names()
	if g.Declared {
		names = []string{g.Sample.Name}
	}
	for i := range *all {
		if known := &(*all)[i]; known.absorb(why) {
			known.nodes = append(known.nodes, names...)
			return
		}
	}
	if len(*all) < mostReasons {
		*all = append(*all, finding{why, names})
	}
}

// absorb takes in a reason that is the same, or that is about the same images on other hosts.
func (f *finding) absorb(other reason.Reason) bool {
	mine, isMismatch := f.reason.(reason.Mismatch)
	theirs, alsoMismatch := other.(reason.Mismatch)
	if !isMismatch || !alsoMismatch {
		return reflect.DeepEqual(f.reason, other)
	}
	if mine.VM != theirs.VM || !reflect.DeepEqual(mine.Images, theirs.Images) {
		return false
	}
	mine.Hosts = slices.Concat(mine.Hosts, theirs.Hosts)
	f.reason = mine
	return true
}

func (all findings) as(wrap func(why reason.Reason, nodes []string) reason.Reason) (reasons []reason.Reason) {
	for _, f := range all {
		slices.Sort(f.nodes)
		reasons = append(reasons, wrap(f.reason, f.nodes))
	}
	return reasons
}

func doubtsOf(groups []Group) []reason.Reason {
	var all findings
	for _, g := range groups {
		if g.isInDoubt() {
			all.add(g.Doubt, g)
		}
	}
	return all.as(func(why reason.Reason, _ []string) reason.Reason { return why })
}

func failuresOf(groups []Group, fix reason.Fix) []reason.Reason {
	var all findings
	for _, g := range groups {
		if g.Fails() {
			all.add(g.Fault, g)
		}
	}
	return all.as(func(why reason.Reason, nodes []string) reason.Reason {
		return reason.Fails{Cause: why, Nodes: nodes, Fix: fix}
	})
}

// obstaclesOf names what keeps a pod off those of some groups that it is closest to using now.
func obstaclesOf(groups []Group) []reason.Reason {
	closest := Closest(groups, obstaclesNow)
	var all findings
	// What holds on the nodes that the pod selects comes first.
	for _, selected := range []bool{true, false} {
		for _, g := range closest {
			if g.isSelected() != selected {
				continue
			}
			for _, why := range obstaclesNow(g) {
				all.add(why, g)
			}
		}
	}
	return all.as(func(why reason.Reason, nodes []string) reason.Reason {
		return reason.KeptOff{Obstacle: why, Nodes: nodes}
	})
}

func obstaclesNow(g Group) []reason.Reason {
	if g.Closed {
		return append(slices.Clip(g.Obstacles), g.whyClosed)
	}
	return g.Obstacles
}
