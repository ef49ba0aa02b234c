// Package move moves workloads to the build of the policy's migration, and puts back those that fail there.
//
//	table.go     what to do with a workload, and why; words.go has the sentences
//	plan.go      the table's answer for each workload, and the warnings
//	ready.go     the checks before the first write
//	trial.go     when a wait is over, and how it ended
//	run.go       the workloads in turn; job.go takes one through its steps, and back.go puts it back
//	client.go    reads and writes that outlast a lost connection; follow.go watches
//	evidence.go  what is printed of a failure
//	summary.go   the results, and the next step
//
// table.go and trial.go do no I/O.
package move

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/report"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// action is what move does with a workload.
type action int

const (
	nothing action = iota
	skip
	// markOnly and unmarkOnly are for a workload that has no pods to wait for.
	markOnly
	unmarkOnly
	moveIt
	moveBack
	// resumeMove and resumeReturn take up where another run ended.
	resumeMove
	resumeReturn
)

func (a action) writes() bool { return a != nothing && a != skip }

// why is the row of the table that gave an action.
type why int

const (
	isSafe why = iota
	hasDowntime
	isUnderWay
	isOnTarget
	isNotMarked
	hasNoPods
	isBlocked
	isHeldBack
	isNotPlaced
	failedBefore
	isPaused
	isUnhealthy
	hasOwner
	markIsOwned
	needsRestart
	hasExclusiveClaim
	needsConsent
	cannotMark
	hasNoOldNode
)

// request is what the user asked for.
type request struct {
	target        rollout.Target
	back          bool
	allowDowntime bool
	// isNamed is set if the workloads were given by name.
	isNamed bool
}

// forecast is what the plan found out about a workload's template.
type forecast struct {
	state      report.State
	isHeldBack bool
	isMarked   bool
	// markMovesIt is set if winfit would send its marked pods to the new build.
	markMovesIt bool
	// hasOldNode is set if an open node of another build would take its pods without the mark.
	hasOldNode     bool
	exclusiveClaim string
	// lendsTemplate is set for a Deployment whose template an Argo Rollout runs.
	lendsTemplate bool
}

// view is a workload and its pods at one moment. The workload is nil if it has gone, or is of a kind that move cannot mark.
type view struct {
	workload *rollout.Workload
	pods     []*corev1.Pod
}

func (v view) observe(target rollout.Target) rollout.Observation {
	return target.Observe(workload.Workload{Kind: v.workload.Kind, Replicas: v.workload.Replicas()}, v.pods)
}

// decide is the table. The first row that fits decides.
func decide(r request, f forecast, v view) (action, why) {
	if r.back {
		return decideBack(r, f, v)
	}
	w := v.workload
	if w == nil {
		return decideOtherKind(f)
	}
	to := r.target.Build
	seen := v.observe(r.target).Phase
	switch {
	case w.IsMoving(to):
		return resumeMove, isUnderWay
	case w.IsReturning(to, v.pods):
		return resumeReturn, isUnderWay
	case f.state == report.Done:
		return nothing, isOnTarget
	case w.IsMarked(to) && seen == rollout.Failed:
		return skip, isUnhealthy
	case w.IsMarked(to) && isIdle(v):
		return nothing, hasNoPods
	case f.isBlocked():
		return skip, isBlocked
	case f.isHeldBack:
		return skip, isHeldBack
	case w.IsMarked(to) && seen == rollout.Ready:
		return nothing, isOnTarget
	case w.HasFailed(to) && !r.isNamed:
		return skip, failedBefore
	case !isSettled(v) && !w.Spec.Paused:
		return skip, isUnhealthy
	}
	if why, isOthers := belongsToOthers(f, w); isOthers {
		return skip, why
	}
	switch {
	case !f.markMovesIt:
		return skip, isNotPlaced
	case w.IsMarked(to):
		return skip, needsRestart
	case w.Replicas() == 0:
		return markOnly, hasNoPods
	default:
		return byStrategy(moveIt, r.allowDowntime, f, w)
	}
}

func decideOtherKind(f forecast) (action, why) {
	switch {
	case f.state == report.Done:
		return nothing, isOnTarget
	case f.isBlocked():
		return skip, isBlocked
	case f.isHeldBack:
		return skip, isHeldBack
	default:
		return skip, cannotMark
	}
}

func decideBack(r request, f forecast, v view) (action, why) {
	w := v.workload
	to := r.target.Build
	switch {
	case w == nil && f.isMarked:
		return skip, cannotMark
	case w == nil:
		return nothing, isNotMarked
	case w.IsReturning(to, v.pods):
		return resumeReturn, isUnderWay
	case !w.IsMarked(to) && !w.IsHealthy(v.pods):
		return skip, isUnhealthy
	case !w.IsMarked(to):
		return nothing, isNotMarked
	}
	if why, isOthers := belongsToOthers(f, w); isOthers {
		return skip, why
	}
	switch {
	case !f.hasOldNode:
		return skip, hasNoOldNode
	case w.Replicas() == 0:
		return unmarkOnly, hasNoPods
	default:
		// Downtime was agreed to for a move in progress, and a workload that is down has none to fear.
		isDown := len(slices.DeleteFunc(rollout.Current(w.Kind, v.pods), rollout.IsUnready)) == 0
		return byStrategy(moveBack, r.allowDowntime || w.IsMoving(to) || isDown, f, w)
	}
}

func (f forecast) isBlocked() bool {
	return slices.Contains([]report.State{report.Unknown, report.NeedsRebuild, report.NeedsEdit}, f.state)
}

// isIdle reports whether a workload wants no pod now, and has none.
func isIdle(v view) bool {
	return v.workload.Replicas() == 0 && !slices.ContainsFunc(v.pods, podspec.ShouldRun)
}

// isSettled reports whether a workload is healthy, and not in the middle of a rollout that the mark would join.
func isSettled(v view) bool {
	w := v.workload
	if w.ReplacesAllPods() && w.Replicas() > 0 {
		return w.IsRolledOut() && w.IsHealthy(v.pods)
	}
	return w.IsHealthy(v.pods)
}

// belongsToOthers finds someone whom a write would cross.
func belongsToOthers(f forecast, w *rollout.Workload) (why, bool) {
	switch {
	case w.Spec.Paused:
		return isPaused, true
	case len(w.OwnerReferences) > 0, f.lendsTemplate:
		return hasOwner, true
	default:
		return markIsOwned, w.MarkOwner() != ""
	}
}

// byStrategy is for a workload whose pods are to be replaced.
func byStrategy(replace action, allowDowntime bool, f forecast, w *rollout.Workload) (action, why) {
	switch {
	case w.IsRollingDeployment() && f.exclusiveClaim != "":
		return skip, hasExclusiveClaim
	case w.KeepsAPod():
		return replace, isSafe
	case !w.ReplacesAllPods():
		return skip, cannotMark
	case allowDowntime:
		return replace, hasDowntime
	default:
		return skip, needsConsent
	}
}
