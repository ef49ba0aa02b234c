package move

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
)

// Runner carries out a plan.
type Runner struct {
	API   *cluster.API
	Clock clock.Clock
	// Out gets what happens, as it happens.
	Out *terminal.Writer
	// Check is the user's own test of a workload that has moved. It is nil if there is none.
	Check func(context.Context, cluster.Ref) error

	Parallel      int
	Timeout, Soak time.Duration
	KeepGoing     bool

	// printing keeps the lines of parallel moves apart.
	printing sync.Mutex
}

// Run takes the workloads in turn. Once the context ends or a failure stops the run, it starts nothing more.
func (r *Runner) Run(ctx context.Context, plan *Plan) *Summary {
	api := &client{api: r.API, clock: r.Clock, tell: func(err error) {
		r.say(terminal.Warning, "The API server does not answer, so move waits and tries again: "+err.Error())
	}}
	live := plan.request
	live.target = api.withNewNodes(ctx, live.target)

	summary := plan.Unstarted()
	var isStopped atomic.Bool
	var jobs errgroup.Group
	jobs.SetLimit(r.Parallel)
	for i, planned := range plan.steps {
		if !planned.action.writes() {
			continue
		}
		jobs.Go(func() error {
			if isStopped.Load() || ctx.Err() != nil {
				return nil //nolint:nilerr // the workload stays NotTried
			}
			j := &job{Runner: r, plan: plan, client: api, request: live, step: *planned}
			ended := j.run(ctx)
			if ended.stops {
				isStopped.Store(true)
			}
			summary.Items[i].outcome = ended
			j.sayf(ended.Result.tone(), "%s: %s", ended.Result, ended.Message)
			return nil
		})
	}
	_ = jobs.Wait() // a failure is a result too
	return summary
}

func (r *Runner) print(lines func(*terminal.Writer)) {
	r.printing.Lock()
	defer r.printing.Unlock()
	r.Out.Progress("")
	lines(r.Out)
}

func (r *Runner) say(tone terminal.Tone, line string) {
	r.print(func(out *terminal.Writer) { out.Toned(tone, line) })
}

func (j *job) sayf(tone terminal.Tone, format string, args ...any) {
	j.say(tone, nameOf(j.item.Ref)+": "+fmt.Sprintf(format, args...))
}

// showWait rewrites a terminal's last line.
func (j *job) showWait(found finding, waited time.Duration) {
	words := fmt.Sprintf("waiting for %s: %s", waited.Round(time.Second), found.evidence)
	if found.soakLeft > 0 {
		words = fmt.Sprintf("watching for %s more", found.soakLeft.Round(time.Second))
	}
	j.printing.Lock()
	defer j.printing.Unlock()
	j.Out.Progress(j.item.String() + ": " + words)
}
