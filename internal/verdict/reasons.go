package verdict

import (
	"cmp"
	"slices"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// refusalReasons adds to a denial the decision's reason, which has the code of its cause.
func refusalReasons(a *admission) []reason.Reason {
	if a.judged.Refused {
		return []reason.Reason{reason.Denied{Cause: a.judged.Summary}, a.judged.Reason}
	}
	return []reason.Reason{a.refusal}
}

// whyWontStart picks what a person needs to hear of a pod that no open node takes and can start.
func (e Evaluator) whyWontStart(a *admission) (reasons []reason.Reason, curable bool) {
	if explainsItself(&a.judged) {
		reasons = []reason.Reason{a.judged.Reason}
		// The failures would only say the same of the images again.
		if a.judged.Reason.Code() != reason.CodeImageMismatch {
			reasons = append(reasons, failuresOf(a.Groups, reason.Fix{})...)
		}
		return reasons, false
	}
	examined := e.examine(a.Pod)
	os := examined.OS(e.Answers)
	able := a.Where(func(g Group) bool { return g.Fault == nil && isWorthNaming(a, g, os.Name) })
	curable = e.isCurable(a.Groups, able, os.Name)
	switch {
	case len(able) > 0:
		return append(failuresOf(a.Groups, reason.Fix{}), obstaclesOf(able)...), curable
	case slices.ContainsFunc(a.Groups, failsForMoreThanImages):
		return failuresOf(a.Groups, fixFor(a)), false
	default:
		return []reason.Reason{e.whyNoNodeRuns(a, os.Name, examined.Isolation())}, curable
	}
}

// explainsItself reports whether the decision saw the real images and found no node for them, or knows what it could not see.
func explainsItself(decision *policy.Decision) bool {
	if _, notAllowed := decision.Reason.(reason.BuildsNotAllowed); notAllowed {
		return true
	}
	if unresolved, _ := decision.Reason.(reason.Unresolved); unresolved.KeepsPins {
		return true
	}
	if decision.Outcome == v1alpha1.Waiting {
		return decision.Declared.Build == 0
	}
	return decision.Outcome == v1alpha1.Conflict
}

// isWorthNaming reports whether a group that could run the images is one that the pod's author would want.
func isWorthNaming(a *admission, g Group, os platform.OS) bool {
	bothKnown := os != "" && g.OS != ""
	if bothKnown && g.OS != os {
		return false
	}
	if a.judged.Isolation == v1alpha1.IsolationHyperV && !g.HyperV {
		return false
	}
	if ruledOutByWinfit := g.has(reason.CodeImageMismatch); !ruledOutByWinfit {
		return true
	}
	if _, unlabelled := g.Doubt.(reason.Unlabelled); unlabelled {
		return false
	}
	// What winfit rules out today, and by the real images, is no fix.
	return a.stored || a.judged.Declared.Build != 0
}

// isCurable reports whether time or an autoscaler may let the pod start. able are the groups that could run its images.
func (e Evaluator) isCurable(groups, able []Group, os platform.OS) bool {
	// Waiting does not mend a node that takes the pod and cannot start it.
	if slices.ContainsFunc(groups, Group.Fails) {
		return false
	}
	// A node may be uncordoned, or one added that is larger or has the device.
	if slices.ContainsFunc(able, isMerelyClosedOrSmall) {
		return true
	}
	// What is left is a Linux pool at zero.
	if os != platform.Linux || slices.ContainsFunc(groups, Group.isSelected) {
		return false
	}
	// Such a pool is unlikely to have an architecture that no Linux node has.
	return len(able) > 0 || len(e.Cluster.Hosts(platform.Linux)) == 0
}

func isMerelyClosedOrSmall(g Group) bool {
	cured := []reason.Code{reason.CodeTooLarge, reason.CodeResourceMissing}
	return !slices.ContainsFunc(g.Obstacles, func(r reason.Reason) bool { return !slices.Contains(cured, r.Code()) })
}

func failsForMoreThanImages(g Group) bool {
	if mismatch, ok := g.Fault.(reason.Mismatch); ok && mismatch.VM == 0 {
		return false
	}
	return g.Fails()
}

// whyNoNodeRuns is for a pod whose images no node runs, whatever the pod selects.
func (e Evaluator) whyNoNodeRuns(a *admission, os platform.OS, isolation v1alpha1.Isolation) reason.Reason {
	containers, _ := e.Images(a.Pod)
	images := reason.Images{Containers: containers}
	if os == "" && !containers.AllHold(platform.Linux) {
		return reason.MixedOS{Images: images, Cluster: e.Cluster.Platforms()}
	}
	os = cmp.Or(os, platform.Linux)
	why := e.Cluster.WhyNoNodeRuns(fleet.Need{Images: images, OS: os, Isolation: isolation})
	if lack, ok := why.(reason.NoNodeRuns); ok && len(e.Cluster.Hosts(os)) == 0 {
		lack.SelectsNone = !slices.ContainsFunc(a.Groups, Group.isSelected)
		return lack
	}
	return why
}
