package report

import (
	"fmt"
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// judgeByPods is for a workload that could run on the new build.
func (s *subject) judgeByPods(item *Item) {
	to := s.target.Build
	seen := s.target.Observe(s.owner.Next, s.pods())
	w := s.owner.RolloutIfRecorded()
	isInProgress := w != nil && w.IsMoving(to)
	isMarked := intent.MarkOf(s.owner.Next.Pod.Annotations) == to
	switch {
	case seen.Phase == rollout.Failed:
		item.State = Failing
		item.Message = seen.Evidence.String()
	case w != nil && w.HasFailed(to):
		item.State = Failing
		item.Message = "move put it back: " + w.Record(to).Evidence
	case isInProgress:
		item.State = Moving
		item.Steps = []string{"its move is in progress; if no run is watching it, take it up with " + MoveCommand(item.Ref)}
	case seen.Phase == rollout.Ready && s.staysOnTarget():
		item.State = Done
	case isMarked, seen.Starting > 0:
		item.State = Moving
		item.Message = s.whyStillMoving(seen, item.HeldBy)
	default:
		item.State = Ready
		item.Steps = s.stepsToMove(item.HeldBy)
	}
}

// staysOnTarget reports whether the workload's next pods may use the new build under today's policy.
func (s *subject) staysOnTarget() bool {
	if s.owner.IsBarePod() {
		return true
	}
	next := s.next()
	return slices.ContainsFunc(next.Where(verdict.Group.Fits), func(g verdict.Group) bool { return g.Build == s.target.Build })
}

func (s *subject) whyStillMoving(seen rollout.Observation, heldBy string) string {
	switch {
	case heldBy != "":
		return heldBy + " holds it back"
	case seen.Phase == rollout.Ready:
		return "its next pods would not go to " + s.target.Build.String()
	case seen.Evidence.Cause == rollout.NoPod:
		return "it is marked, and nothing has run yet"
	default:
		return seen.Evidence.String()
	}
}

// heldBy names the setting that keeps the workload's pods from moving, or returns "".
func (s *subject) heldBy() string {
	decision := s.next().Decision
	settings := decision.Settings
	inRule := func(rule string) string {
		if rule == "" {
			return ""
		}
		return fmt.Sprintf(" in the rule %q", rule)
	}
	allowed := settings.Builds.Allow
	switch {
	case s.owner.Next.Kind.OnEachNode():
		return ""
	case settings.Mode != v1alpha1.ModeEnforce:
		return fmt.Sprintf("the mode %s%s", settings.Mode, inRule(settings.Rule))
	case decision.Migration.Moves(), len(allowed) == 0, slices.Contains(allowed, s.target.Build):
		return ""
	default:
		return "builds.allow" + inRule(settings.Builds.Rule)
	}
}

func (s *subject) stepsToMove(heldBy string) []string {
	to := s.target.Build
	switch {
	case heldBy != "":
		return []string{heldBy + " holds it back"}
	case s.owner.Next.Kind.OnEachNode():
		return []string{"nothing: it starts on each new node by itself"}
	case IsLeftOut(s.owner):
		return []string{"let it finish, or create it again once the old nodes are cordoned"}
	case s.today.Cluster.Config().Migration().To != to:
		return []string{fmt.Sprintf("set the policy's migration.to to %s, and run %s", to, MoveCommand(s.owner.Ref))}
	default:
		return []string{MoveCommand(s.owner.Ref)}
	}
}

// IsLeftOut reports whether a workload is of a kind that no mark moves: a DaemonSet, a Job or a bare pod.
func IsLeftOut(owner *cluster.Owner) bool {
	return owner.Next.Kind.OnEachNode() || slices.Contains([]workload.Kind{workload.Job, workload.Pod}, workload.Kind(owner.Kind))
}

// MoveCommand returns the command that moves one workload.
func MoveCommand(ref cluster.Ref) string {
	return fmt.Sprintf("kubectl winfit move %s -n %s", ref, ref.Namespace)
}
