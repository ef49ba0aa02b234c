package move

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/report"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// verb is the action in the plan's table.
func (a action) verb() string {
	switch a {
	case markOnly:
		return "mark"
	case unmarkOnly:
		return "unmark"
	case moveIt:
		return "move"
	case moveBack:
		return "move back"
	case resumeMove, resumeReturn:
		return "take up"
	default:
		return "skip"
	}
}

// words says why a step has its action and, for a skip, what to do.
func (s *step) words(r request) string {
	w := s.view.workload
	to := r.target.Build
	switch s.why {
	case isSafe:
		return "it keeps pods up while the new ones start"
	case hasDowntime:
		return "an old pod stops before its replacement starts"
	case isUnderWay:
		return "an earlier run did not finish"
	case isOnTarget:
		return "it runs on " + to.String()
	case isNotMarked:
		return "it has no mark"
	case hasNoPods:
		return "nothing has run yet with the mark, so kubectl winfit report tells how its next pods fare"
	case isBlocked:
		return fmt.Sprintf("%s: %s", s.item.State, s.item.ToDo())
	case isHeldBack:
		return s.item.HeldBy + " holds it back"
	case isNotPlaced:
		return fmt.Sprintf("winfit would not send its marked pods to %s; see kubectl winfit explain %s", to, s.where())
	case failedBefore:
		return fmt.Sprintf("it was put back before: %s; to try the same template again, run %s", w.Record(to).Evidence, report.MoveCommand(s.item.Ref))
	case isPaused:
		return "it is paused; run kubectl rollout resume " + s.where()
	case isUnhealthy:
		return "it is not healthy now: " + s.whyUnhealthy(r)
	case hasOwner:
		return fmt.Sprintf("%s manages it; put %s on the pod template there", s.ownerName(), markWords(r))
	case markIsOwned:
		return fmt.Sprintf("the field manager %s owns its mark; change the mark in the manifest that it applies", w.MarkOwner())
	case needsRestart:
		return s.restartWords()
	case hasExclusiveClaim:
		return fmt.Sprintf("a new pod could not attach the claim %s beside an old one; give it the strategy Recreate, "+
			"and use --allow-downtime", s.exclusiveClaim)
	case needsConsent:
		return "an old pod would stop before its replacement starts; give --allow-downtime"
	case hasNoOldNode:
		return "no open node of another build would take it"
	default:
		return s.byHandWords(r)
	}
}

func (s *step) where() string { return fmt.Sprintf("%s -n %s", s.item.Ref, s.item.Namespace) }

func markWords(r request) string {
	return fmt.Sprintf("the annotation %s: %q", v1alpha1.MoveToAnnotation, r.target.Build.String())
}

func (s *step) whyUnhealthy(r request) string {
	if seen := s.view.observe(r.target); seen.Phase == rollout.Failed {
		return seen.Evidence.String()
	}
	if i := slices.IndexFunc(s.view.pods, rollout.IsUnready); i >= 0 {
		return rollout.Evidence{Cause: rollout.NotReady, Pod: s.view.pods[i]}.String()
	}
	return "it lacks pods, or is in the middle of a rollout; see kubectl rollout status " + s.where()
}

func (s *step) ownerName() string {
	if owners := s.view.workload.OwnerReferences; len(owners) > 0 {
		return strings.ToLower(owners[0].Kind) + "/" + owners[0].Name
	}
	return "an Argo Rollout"
}

func (s *step) restartWords() string {
	if s.view.workload.Kind == workload.CronJob {
		return "it is marked, and a run from before that is still going; its next run moves"
	}
	// Flux would undo a restart under kubectl's own name.
	return fmt.Sprintf("it is marked, and has pods elsewhere; run kubectl rollout restart %s --field-manager=%s", s.where(), rollout.FieldManager)
}

func (s *step) byHandWords(r request) string {
	if r.back {
		return fmt.Sprintf("move cannot replace its pods; take %s off its pod template, and replace them yourself", markWords(r))
	}
	return fmt.Sprintf("move cannot replace its pods; put %s on its pod template, and replace them yourself", markWords(r))
}
