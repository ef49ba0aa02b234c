package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/report"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
)

// job takes one workload through its steps. It keeps nothing that the workload's record does not hold.
type job struct {
	*Runner
	plan    *Plan
	client  *client
	request request
	step
}

func (j *job) run(ctx context.Context) outcome {
	ended, err := j.begin(ctx)
	switch {
	case err == nil:
		return ended
	case ctx.Err() != nil:
		return outcome{Result: Skipped, Message: "the run was interrupted while this was under way; run the command again to take it up", isUnderWay: true}
	default:
		return outcome{Result: Skipped, Message: "the API server refused: " + err.Error(), stops: !j.KeepGoing}
	}
}

// begin asks the table again, since the plan may be hours old by now, and makes the first write.
func (j *job) begin(ctx context.Context) (outcome, error) {
	planned := j.view.workload
	for {
		var err error
		if j.view, err = j.client.read(ctx, j.item.Ref); err != nil {
			return outcome{}, err
		}
		if j.view.workload == nil {
			return outcome{Result: Skipped, Message: "it has been deleted"}, nil
		}
		j.action, j.why = decide(j.request, j.forecast, j.view)
		if j.why != isUnderWay && !j.view.workload.IsSameRevision(planned) {
			return outcome{Result: Skipped, Message: "its template has changed since the plan was made; run the command again"}, nil
		}
		if ended, err := j.act(ctx); !errors.Is(err, errChanged) {
			return ended, err
		}
	}
}

// act returns errChanged only if its first write did not happen.
func (j *job) act(ctx context.Context) (outcome, error) {
	w := j.view.workload
	to := j.request.target.Build
	switch j.action {
	case markOnly:
		return outcome{Result: Marked, Message: j.words(j.request)}, j.client.write(ctx, w, to, rollout.Done, "")
	case unmarkOnly:
		return outcome{Result: PutBack, Message: "its mark is off, and it has no pods to replace"}, j.client.write(ctx, w, to, rollout.TakenBack, "")
	case moveIt:
		if err := j.checkBeforeDowntime(ctx); err != nil {
			return outcome{Result: Skipped, Message: "it would have stayed down: " + err.Error()}, ctx.Err()
		}
		if err := j.client.write(ctx, w, to, rollout.InProgress, ""); err != nil {
			return outcome{}, err
		}
		return j.forward(ctx)
	case moveBack:
		if err := j.client.write(ctx, w, to, rollout.TakenBack, ""); err != nil {
			return outcome{}, err
		}
		return j.comeBack(ctx, "")
	case resumeMove:
		return j.forward(ctx)
	case resumeReturn:
		return j.comeBack(ctx, w.Record(to).Evidence)
	default:
		return j.unstarted(j.request), nil
	}
}

// forward tries a marked workload until a template of it has passed or failed. A team's deploy in the middle begins a new trial.
func (j *job) forward(ctx context.Context) (outcome, error) {
	to := j.request.target.Build
	var last finding
	for {
		v, err := j.client.read(ctx, j.item.Ref)
		if err != nil {
			return outcome{}, err
		}
		t := newTrial(j.request.target, v, j.Timeout, j.Soak, j.Clock.Now())
		if !t.isFor(v.workload) {
			return j.overtaken(ctx, v, last)
		}
		j.sayf(terminal.Plain, "marked; waiting for its pods to be Ready on %s", to)
		v, last, err = j.try(ctx, t, v)
		if err != nil {
			return outcome{}, err
		}
		if ended, err := j.finish(ctx, t, v, last); !errors.Is(err, errOvertaken) {
			return ended, err
		}
	}
}

// errOvertaken is for a trial whose result is no longer about the workload as it stands.
var errOvertaken = errors.New("someone else has changed the workload")

// finish acts on how a trial ended.
func (j *job) finish(ctx context.Context, t *trial, v view, found finding) (outcome, error) {
	switch found.ending {
	case passed:
		return j.moved(v), j.conclude(ctx, t, v, rollout.Done, "")
	case failed:
		j.printEvidence(ctx, found.evidence)
		return j.putBack(ctx, t, v, found.evidence)
	default:
		return outcome{}, errOvertaken
	}
}

// try waits for the rollout, watches for the soak, and runs the user's command.
func (j *job) try(ctx context.Context, t *trial, first view) (view, finding, error) {
	refusals := &refusalCheck{job: j}
	wasSoaking := false
	v, found, err := j.wait(ctx, first, &t.patience, func(v view, now time.Time) finding {
		found := t.look(v, now)
		if found.soakLeft > 0 && !wasSoaking {
			wasSoaking = true
			j.sayf(terminal.Plain, "Ready; watching it for %s", j.Soak)
		}
		if found.ending == notYet {
			return refusals.look(ctx, v, now, found)
		}
		return found
	})
	if err != nil || found.ending != passed {
		return v, found, err
	}
	if j.Check == nil || isIdle(v) {
		return v, found, nil
	}
	return j.runCheck(ctx, t)
}

// runCheck looks at the pods again after the user's command, which may have been their first traffic.
func (j *job) runCheck(ctx context.Context, t *trial) (view, finding, error) {
	j.sayf(terminal.Plain, "running the command")
	checkErr := j.Check(ctx, j.item.Ref)
	v, err := j.client.read(ctx, j.item.Ref)
	if err != nil {
		return v, finding{}, err
	}
	if checkErr != nil {
		evidence := rollout.Evidence{Cause: rollout.CheckFailed, Words: checkErr.Error()}
		return v, finding{ending: failed, evidence: evidence}, nil //nolint:nilerr // it is the evidence
	}
	if found := t.look(v, j.Clock.Now()); found.ending != notYet {
		return v, found, nil
	}
	return v, finding{ending: passed}, nil
}

// wait shows what it is waiting for. Time in which the API server did not answer is not held against the workload.
func (j *job) wait(ctx context.Context, first view, p *patience, look func(view, time.Time) finding) (view, finding, error) {
	began := j.Clock.Now()
	return j.client.await(ctx, j.item.Ref, first, func(v view) finding {
		p.renew(j.client.outageEnd())
		found := look(v, j.Clock.Now())
		j.showWait(found, j.Clock.Since(began))
		return found
	})
}

// conclude writes a trial's result. A change that leaves the template and the move as they were, such as a new status, does not stop it.
func (j *job) conclude(ctx context.Context, t *trial, v view, stage rollout.Stage, evidence string) error {
	for t.isFor(v.workload) {
		err := j.client.write(ctx, v.workload, t.target.Build, stage, evidence)
		if !errors.Is(err, errChanged) {
			return err
		}
		if v, err = j.client.read(ctx, j.item.Ref); err != nil {
			return err
		}
	}
	return errOvertaken
}

func (j *job) moved(v view) outcome {
	if isIdle(v) {
		return outcome{Result: Marked, Message: "it was scaled to zero meanwhile"}
	}
	return outcome{Result: Moved, Message: "it runs on " + j.request.target.Build.String()}
}

// overtaken is for a move that someone else has ended. last is how this run's own trial ended, if it did.
func (j *job) overtaken(ctx context.Context, v view, last finding) (outcome, error) {
	w := v.workload
	to := j.request.target.Build
	switch {
	case w == nil:
		return outcome{Result: Skipped, Message: "it was deleted meanwhile"}, nil
	case w.IsMoving(to):
		return outcome{Result: Skipped, Message: "it is paused; resume it, and run the command again to take its move up", isUnderWay: true}, nil
	case w.IsMarked(to) && last.ending == failed:
		words := "another run has ended its move, so it was not put back, although %s; to take it back, run %s --back"
		return outcome{Result: Skipped, Message: fmt.Sprintf(words, last.evidence, report.MoveCommand(j.item.Ref)), stops: true}, nil
	case w.IsMarked(to) && w.Record(to).Stage == rollout.Done:
		return j.moved(v), nil
	case w.WasUnmarked(to):
		return j.comeBack(ctx, cmp.Or(w.Record(to).Evidence, "another run took its mark off"))
	case w.IsMarked(to):
		return outcome{Result: Skipped, Message: "someone removed its record meanwhile, so its move was not checked; " +
			"see kubectl winfit report", stops: true}, nil
	default:
		words := "a GitOps tool or a person removed its mark meanwhile; commit %s on its pod template instead"
		return outcome{Result: Skipped, Message: fmt.Sprintf(words, markWords(j.request)), stops: true}, nil
	}
}
