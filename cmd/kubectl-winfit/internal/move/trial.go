package move

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/podspec"
)

// ending is how a wait ended.
type ending int

const (
	notYet ending = iota
	passed
	failed
	// overtaken is for a workload that someone else has changed, so that there is nothing more to wait for.
	overtaken
)

// finding is the state of a wait after one look.
type finding struct {
	ending ending
	// evidence is what has failed, or what is being waited for.
	evidence rollout.Evidence
	// soakLeft is set while all is well, and the soak goes on.
	soakLeft time.Duration
}

// patience runs out when no new pod has become Ready for its timeout.
type patience struct {
	timeout time.Duration
	since   time.Time
	ready   sets.Set[types.UID]
}

func newPatience(timeout time.Duration, now time.Time) patience {
	return patience{timeout: timeout, since: now, ready: sets.New[types.UID]()}
}

// renew gives it the whole timeout from some time on.
func (p *patience) renew(from time.Time) {
	if from.After(p.since) {
		p.since = from
	}
}

func (p *patience) hasRunOut(pods []*corev1.Pod, now time.Time) bool {
	for _, pod := range pods {
		if podspec.IsReady(pod) && !p.ready.Has(pod.UID) {
			p.ready.Insert(pod.UID)
			p.renew(now)
		}
	}
	return now.Sub(p.since) >= p.timeout
}

// mostRejected stops a controller that makes pod after pod, each of which kubelet rejects.
const mostRejected = 3

// trial judges one template on the new build: first its rollout, and then the soak.
type trial struct {
	target rollout.Target
	// of is the workload as the trial found it.
	of *rollout.Workload
	patience
	soakFor time.Duration

	// These two are from before the trial, which may take up a move that began long ago.
	rejectedBefore int
	readyAtFirst   rollout.Soak
	// soak is nil until the rollout is complete.
	soak     rollout.Soak
	soakEnds time.Time
}

func newTrial(target rollout.Target, first view, timeout, soak time.Duration, now time.Time) *trial {
	t := &trial{target: target, of: first.workload, patience: newPatience(timeout, now), soakFor: soak}
	t.rejectedBefore = len(target.Rejected(first.pods))
	t.readyAtFirst = rollout.Soak{}
	t.readyAtFirst.Check(first.pods)
	return t
}

// isFor reports whether a workload is still the one on trial, and its move still in progress.
func (t *trial) isFor(w *rollout.Workload) bool {
	if w == nil || w.Spec.Paused {
		return false
	}
	return w.IsMoving(t.target.Build) && w.IsSameRevision(t.of)
}

func (t *trial) look(v view, now time.Time) finding {
	if !t.isFor(v.workload) {
		return finding{ending: overtaken}
	}
	if fault := t.faultIn(v); fault != nil {
		return finding{ending: failed, evidence: *fault}
	}
	seen := v.observe(t.target)
	marked := rollout.Marked(v.pods, t.target.Build)
	if len(marked) == 0 && seen.Phase != rollout.Failed {
		seen.Evidence = rollout.Evidence{Cause: rollout.NotCreated, Words: v.workload.ReplicaFailure()}
	}
	isOutOfTime := t.hasRunOut(marked, now)
	switch {
	case t.isComplete(v, seen):
		return t.goOnSoaking(v, now)
	case isOutOfTime:
		return finding{ending: failed, evidence: seen.Evidence}
	default:
		return finding{evidence: seen.Evidence}
	}
}

func (t *trial) faultIn(v view) *rollout.Evidence {
	if fault := t.target.Hopeless(v.pods, t.readyAtFirst); fault != nil {
		return fault
	}
	if rejected := t.target.Rejected(v.pods); len(rejected)-t.rejectedBefore >= mostRejected {
		return &rollout.Evidence{Cause: rollout.NotRunning, Pod: rejected[len(rejected)-1]}
	}
	if t.soak != nil {
		return t.soak.Check(v.pods)
	}
	return nil
}

func (t *trial) isComplete(v view, seen rollout.Observation) bool {
	w := v.workload
	if !w.IsRolledOut() {
		return false
	}
	if isIdle(v) {
		return true
	}
	// The workload and its pods are not read at one instant, so the pods are counted too.
	return seen.Phase == rollout.Ready && len(rollout.Marked(v.pods, t.target.Build)) >= w.Replicas()
}

func (t *trial) goOnSoaking(v view, now time.Time) finding {
	if t.soak == nil {
		t.soak = rollout.Soak{}
		t.soak.Check(v.pods)
		t.soakEnds = now.Add(t.soakFor)
	}
	// A pod that is evicted from here on gets the whole timeout for its replacement.
	t.renew(now)
	if left := t.soakEnds.Sub(now); left > 0 {
		return finding{soakLeft: left}
	}
	return finding{ending: passed}
}

// homecoming judges a workload that has lost its mark.
type homecoming struct {
	target rollout.Target
	patience
}

func (h *homecoming) look(v view, now time.Time) finding {
	w := v.workload
	if w == nil || w.IsMarked(h.target.Build) {
		return finding{ending: overtaken}
	}
	marked := rollout.Marked(v.pods, h.target.Build)
	current := rollout.Current(w.Kind, v.pods)
	if len(marked) == 0 && w.IsRolledOut() && w.IsHealthy(v.pods) {
		// With its old nodes gone, it needs no mark to land on the new build.
		if h.target.HoldsAll(current) {
			return finding{ending: failed, evidence: rollout.Evidence{Cause: rollout.CameBackOnTarget, Pod: current[0]}}
		}
		return finding{ending: passed}
	}
	var waitsFor finding
	if i := slices.IndexFunc(current, rollout.IsUnready); i >= 0 {
		waitsFor.evidence = rollout.Evidence{Cause: rollout.NotReady, Pod: current[i]}
	}
	if h.hasRunOut(current, now) {
		waitsFor.ending = failed
	}
	return waitsFor
}
