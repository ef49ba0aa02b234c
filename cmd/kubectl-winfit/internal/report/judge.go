package report

import (
	"cmp"
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
)

// judge gives a workload its state, in the cluster as it would be after the move.
func (s *subject) judge(moved *cluster.Snapshot, to platform.Build) Item {
	item := Item{Ref: s.owner.Ref, ImageBuilds: namesOf(s.images.Builds()), RunsOn: s.hostBuilds()}
	if len(s.unresolved) > 0 {
		item.State = Unknown
		item.Message = message.Of(reason.Unreadable{Containers: s.unresolved[:1]})
		return item
	}
	next := s.evaluate(moved)
	targets := next.Where(func(g verdict.Group) bool { return g.Build == to })
	closest := verdict.Closest(targets, verdict.Group.Blockers)[0]
	if !closest.Fits() {
		item.Rebuild = s.needingRebuild(moved, to)
	}
	switch {
	case s.namesNoBuild() && !s.isDone(to):
		// A selector that holds it is all that tells which build it needs, so to remove that would do harm.
		item.State = Unknown
		item.Message = "an image names no Windows build; set its os.version, or list it in the policy's images"
	case len(item.Rebuild) > 0:
		item.State = NeedsRebuild
	case len(closest.Blockers()) > 0:
		item.State = NeedsEdit
		item.Edit = edits(&next, closest.Blockers())
	case s.isDone(to):
		item.State = Done
		item.Message = otherNodesWarning(&next)
	case closest.Doubt != nil:
		item.State = Unknown
		item.Message = message.Of(closest.Doubt)
	default:
		item.State = Ready
		item.Message = cmp.Or(takenOver(&next.Decision), otherNodesWarning(&next))
	}
	item.Message = message.Join(item.Message, message.Join(moved.Assumptions(s.owner, &next)...))
	return item
}

func otherNodesWarning(next *verdict.Result) string {
	if next.Verdict != verdict.MayNotStart {
		return ""
	}
	return "while other nodes remain, it may land on one that cannot start it; see kubectl winfit audit"
}

// namesNoBuild is false for a HostProcess pod, whose images run on any build.
func (s *subject) namesNoBuild() bool {
	return !podspec.IsHostProcess(s.owner.Next.Pod) && len(s.images.NamingNoBuild()) > 0
}

func (s *subject) needingRebuild(moved *cluster.Snapshot, to platform.Build) []string {
	hosts := slices.DeleteFunc(moved.Cluster.Hosts(platform.Windows), func(host compiled.Host) bool { return host.Build != to })
	return moved.Evaluator(s.owner.Namespace).NeedingRebuild(s.owner.Next.Pod, hosts).ImageNames()
}
