package verdict

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
)

// Group is what a pod meets on a group of nodes.
type Group struct {
	fleet.Group
	// Obstacles keep the pod off these nodes for good.
	Obstacles []reason.Reason
	// Closed is set if the nodes take no such pod for now.
	Closed    bool
	whyClosed reason.Closed
	// Fault is why they could not start it. Doubt is why that is not known.
	Fault, Doubt reason.Reason
}

// MayUse reports whether the pod may be given these nodes, once they are Ready and uncordoned.
func (g Group) MayUse() bool { return len(g.Obstacles) == 0 }

// Fits reports whether the pod may use these nodes, and nothing is known to stop it there.
func (g Group) Fits() bool { return g.MayUse() && g.Fault == nil }

// TakesItNow reports whether the pod fits these nodes, and they are open to it.
func (g Group) TakesItNow() bool { return g.Fits() && !g.Closed }

// Fails reports whether the pod may use these nodes, and would not start there.
func (g Group) Fails() bool { return g.MayUse() && g.Fault != nil }

func (g Group) isUsableWindows() bool { return g.MayUse() && g.OS == platform.Windows }

// Reason returns the first thing to say of the group, or nil if the pod simply starts there.
func (g Group) Reason() reason.Reason {
	switch {
	case g.has(reason.CodeNotSelected):
		return g.Obstacles[0]
	case g.Fault != nil:
		return g.Fault
	case !g.MayUse():
		return g.Obstacles[0]
	case g.Closed:
		return g.whyClosed
	default:
		return g.Doubt
	}
}

// IsKeptOffBy reports whether a taint of the nodes is one that the pod does not tolerate.
func (g Group) IsKeptOffBy(taint corev1.Taint) bool {
	return slices.ContainsFunc(g.Blockers(), func(why reason.Reason) bool {
		tainted, _ := why.(reason.Tainted)
		return tainted.Taint.MatchTaint(&taint)
	})
}

func (g Group) has(code reason.Code) bool {
	return slices.ContainsFunc(g.Obstacles, func(r reason.Reason) bool { return r.Code() == code })
}

func (g Group) isSelected() bool { return !g.has(reason.CodeNotSelected) }

func (g Group) isInDoubt() bool { return g.Fits() && g.Doubt != nil }

// Blockers returns all that keeps a pod from running on the nodes for good. A pool's lack of nodes is not among them.
func (g Group) Blockers() (blockers []reason.Reason) {
	for _, why := range append(slices.Clip(g.Obstacles), g.Fault) {
		switch why := why.(type) {
		case nil, reason.NoNodeYet:
		case reason.StaysPending:
			blockers = append(blockers, why.Obstacle)
		default:
			blockers = append(blockers, why)
		}
	}
	return blockers
}

// Closest returns those of some groups with the fewest of something against them, such as Group.Blockers.
func Closest(groups []Group, against func(Group) []reason.Reason) (closest []Group) {
	fewest := math.MaxInt
	for _, g := range groups {
		count := len(against(g))
		if count < fewest {
			fewest = count
			closest = nil
		}
		if count == fewest {
			closest = append(closest, g)
		}
	}
	return closest
}

// after applies what the API server said of the pod before any node was asked.
func (g Group) after(refusal reason.Reason) Group {
	if isDoubt(refusal) {
		// A class that was not read may keep the pod from where it would fail.
		g.Fault = nil
		g.Doubt = refusal
	} else if refusal != nil {
		g.Obstacles = append(g.Obstacles, refusal)
	}
	return g
}
