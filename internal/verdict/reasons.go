package verdict

import (
	"cmp"
	"slices"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// refusalReasons adds to a denial the decision's reason, which has the code of its cause.
func refusalReasons(a *admission) []reason.Reason {
	if a.judged.Refused {
		return []reason.Reason{reason.Denied{Message: a.judged.Message}, a.judged.Reason}
	}
	return []reason.Reason{a.refusal}
}

func (e Evaluator) reasonsFor(a *admission, s *subject) (reasons []reason.Reason, curable bool) {
	switch a.Verdict {
	case Starts:
		return nil, false
	case Unknown:
		return doubtsOf(a.Groups), false
	case MayNotStart:
		return failuresOf(a.Groups, fixFor(a)), false
	}
	images := e.imagesOf(s)
	os := osOf(a, s, images)
	able := slices.DeleteFunc(a.Where(func(g Group) bool { return g.Fault == nil }), func(g Group) bool { return !isWorthNaming(a, g, os) })
	selectsNone := !slices.ContainsFunc(a.Groups, func(g Group) bool { return !g.has(reason.CodeNotSelected) })
	if !slices.ContainsFunc(a.Groups, Group.Fails) {
		curable = slices.ContainsFunc(able, isMerelyClosedOrSmall) || selectsNone && os == platform.Linux && holds(images, os) && !e.lacksArchitecture(able)
	}

	switch {
	case explainsItself(a):
		reasons = []reason.Reason{a.judged.Reason}
		if a.judged.Reason.Code() != reason.CodeImageMismatch {
			reasons = append(reasons, failuresOf(a.Groups, reason.Fix{})...)
		}
		return reasons, false
	case len(able) > 0:
		return append(failuresOf(a.Groups, reason.Fix{}), obstaclesOf(able)...), curable
	case slices.ContainsFunc(a.Groups, func(g Group) bool { return g.Fails() && !isAboutImagesAlone(g.Fault) }):
		return failuresOf(a.Groups, fixFor(a)), false
	default:
		return []reason.Reason{e.whyNoNodeRuns(images, os, selectsNone)}, curable
	}
}

// explainsItself reports whether the decision saw the real images, and found no node for them.
func explainsItself(a *admission) bool {
	if _, notAllowed := a.judged.Reason.(reason.BuildsNotAllowed); notAllowed || a.judged.Outcome == v1alpha1.Conflict {
		return true
	}
	return a.judged.Outcome == v1alpha1.Waiting && a.judged.Declared.Build == 0
}

func isAboutImagesAlone(fault reason.Reason) bool {
	mismatch, ok := fault.(reason.Mismatch)
	return ok && mismatch.VM == 0
}

// isWorthNaming reports whether a group that could run the images is one that the pod's author would want.
func isWorthNaming(a *admission, g Group, os platform.OS) bool {
	if os != "" && g.OS != "" && g.OS != os {
		return false
	}
	if a.judged.Isolation == v1alpha1.IsolationHyperV && !g.HyperV {
		return false
	}
	if !g.has(reason.CodeImageMismatch) {
		return true
	}
	// What winfit ruled out by the real images is no fix.
	_, unlabelled := g.Doubt.(reason.Unlabelled)
	return !unlabelled && (a.stored || a.judged.Declared.Build != 0)
}

func isMerelyClosedOrSmall(g Group) bool {
	return !slices.ContainsFunc(g.Obstacles, func(r reason.Reason) bool { return r.Code() != reason.CodeTooLarge })
}

func (e Evaluator) imagesOf(s *subject) (images reason.Images) {
	for _, c := range e.Cluster.Config().Containers(s.own, e.Answers) {
		if podspec.IsHostProcess(s.own) {
			c.Image = c.Image.ForHostProcess()
		}
		if c.Err == nil {
			images.Containers = append(images.Containers, reason.Container{Name: c.Name, ImageName: c.ImageName, Image: c.Image})
		}
	}
	return images
}

func holds(images reason.Images, os platform.OS) bool {
	return !slices.ContainsFunc(images.Containers, func(c reason.Container) bool { return !c.Image.Has(os) })
}

// osOf returns the OS that a pod is meant for, or "" if it could be either or neither.
func osOf(a *admission, s *subject, images reason.Images) platform.OS {
	linux := holds(images, platform.Linux)
	windows := holds(images, platform.Windows)
	if linux && windows {
		if a.judged.OS != "" {
			return a.judged.OS
		}
		linux, windows = podspec.SelectableOS(s.own)
	}
	switch {
	case linux == windows:
		return ""
	case linux:
		return platform.Linux
	default:
		return platform.Windows
	}
}

// whyNoNodeRuns is for a pod whose images no node runs, whatever the pod selects.
func (e Evaluator) whyNoNodeRuns(images reason.Images, os platform.OS, selectsNone bool) reason.Reason {
	cluster := e.Cluster.Platforms()
	compatibility := e.Cluster.Config().Compatibility()
	if os == "" && !holds(images, platform.Linux) {
		return reason.MixedOS{Images: images, Cluster: cluster}
	}
	os = cmp.Or(os, platform.Linux)
	hosts := []platform.Platform{{OS: os, Arch: platform.AMD64}}
	for _, c := range images.Containers {
		for _, entry := range c.Image.Entries {
			hosts = append(hosts, platform.Platform{OS: entry.OS, Arch: cmp.Or(entry.Arch, platform.AMD64), Build: entry.Build})
		}
	}
	for _, host := range hosts {
		if host.OS == os && images.AllRunOn(host, compatibility) {
			why := reason.NewNoNodeRuns(images, host, cluster, compatibility)
			why.SelectsNone = selectsNone && len(why.Cluster.Of(os)) == 0
			return why
		}
	}
	return reason.NoCommonHost{Images: images, Cluster: cluster}
}

// fixFor returns what would keep a new pod off the nodes where it fails.
func fixFor(a *admission) reason.Fix {
	skipped, isSkipped := a.judged.Reason.(reason.Skipped)
	switch {
	case a.stored:
		return reason.Fix{Action: reason.ReplacePod}
	case isSkipped && skipped.Cause == reason.OwnClass:
		return reason.Fix{Action: reason.RemoveClass}
	case isSkipped && skipped.Cause == reason.SystemNamespace:
		return reason.Fix{Action: reason.PinTemplate}
	case isSkipped && skipped.Cause != reason.ModeDisabled:
		return reason.Fix{Action: reason.AddSelector}
	case slices.ContainsFunc(a.Groups, missesGuestEntry):
		return reason.Fix{Action: reason.PinDigests}
	case a.judged.Isolation == v1alpha1.IsolationHyperV && slices.ContainsFunc(a.Groups, lacksHandler):
		return reason.Fix{Action: reason.ConfigureHandler}
	case a.judged.Declared.Build != 0:
		return reason.Fix{Action: reason.CorrectDeclaredBuild, Declared: a.judged.Declared}
	case a.judged.Settings.Mode != v1alpha1.ModeEnforce:
		return reason.Fix{Action: reason.Enforce}
	default:
		return selectorIfItHelps(a)
	}
}

// selectorIfItHelps gives no fix where a selector would cure none of the faults, whose sentences have their own.
func selectorIfItHelps(a *admission) reason.Fix {
	aboutImages := func(g Group) bool { return g.Fails() && g.Fault.Code() == reason.CodeImageMismatch }
	if slices.ContainsFunc(a.Groups, Group.Fits) || slices.ContainsFunc(a.Groups, aboutImages) {
		return reason.Fix{Action: reason.AddSelector}
	}
	return reason.Fix{}
}

func missesGuestEntry(g Group) bool {
	_, misses := g.Fault.(reason.GuestEntryNotPulled)
	return misses
}

func lacksHandler(g Group) bool { return g.Fails() && g.Fault.Code() == reason.CodeHandlerMissing }

// lacksArchitecture reports whether there are Linux nodes, and none of them could run a Linux pod's images.
func (e Evaluator) lacksArchitecture(able []Group) bool {
	return len(able) == 0 && slices.ContainsFunc(e.Cluster.Platforms(), func(p platform.Platform) bool { return p.OS == platform.Linux })
}
