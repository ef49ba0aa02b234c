package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/move"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

type moveFlags struct {
	all      *bool
	from     *platform.Build
	output   *format
	selector selectorFlag
	// names are the workloads, and check is the command after --.
	names, check []string

	parallel                                    int
	timeout, soak                               time.Duration
	yes, dryRun, back, allowDowntime, keepGoing bool
}

func (c *invocation) moveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "move [TYPE/NAME...] [-n NAMESPACE | -A] [-l SELECTOR] [--from BUILD] [-- COMMAND...]",
		Short: "Move workloads to the build of the policy's migration, and put back what fails",
		Long: `Move Windows workloads to the build that the policy's migration.to names, one at a time.

It marks a workload's pod template, waits for the rollout, watches the new pods for a while, and runs COMMAND
if there is one. A workload that fails is put back. It asks first, and a later run takes up where one ended.

COMMAND gets WINFIT_KIND, WINFIT_NAMESPACE and WINFIT_NAME. Any status but 0 is a failure.`,
		Example: `  kubectl winfit move -A --dry-run
  kubectl winfit move -n shop --from 2019 -- ./smoke-test.sh
  kubectl winfit move deployment/cart -n shop --back`,
	}
	f := &moveFlags{selector: selectorFlag{labels.Everything()}}
	f.output = addFormat(command)
	f.all = addAllNamespaces(command, "Cover every namespace")
	f.from = addFrom(command)
	flags := command.Flags()
	flags.VarP(&f.selector, "selector", "l", "Only workloads with these labels, such as team=shop")
	flags.IntVar(&f.parallel, "parallel", 1, "How many workloads to move at a time")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Minute, "How long to wait for the next pod to become Ready")
	flags.DurationVar(&f.soak, "soak", 2*time.Minute, "How long to watch a workload once it is Ready")
	flags.BoolVarP(&f.yes, "yes", "y", false, "Do not ask before the first write")
	flags.BoolVar(&f.dryRun, "dry-run", false, "Print the plan, and write nothing")
	flags.BoolVar(&f.back, "back", false, "Take the mark off workloads that were moved")
	flags.BoolVar(&f.allowDowntime, "allow-downtime", false, "Also move workloads whose old pods stop before new ones start")
	flags.BoolVar(&f.keepGoing, "keep-going", false, "Go on after a workload was put back")
	command.RunE = func(command *cobra.Command, args []string) error {
		f.names = args
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			f.names = args[:dash]
			f.check = args[dash:]
		}
		if err := c.checkMoveFlags(f); err != nil {
			return err
		}
		return c.move(command.Context(), f)
	}
	return command
}

func (c *invocation) checkMoveFlags(f *moveFlags) error {
	switch {
	case len(c.clusterFiles) > 0, c.policyFile != "":
		return errors.New("move works on a live cluster under its own policy, so it takes neither --cluster nor --policy; kubectl winfit report takes both")
	case f.parallel < 1:
		return errors.New("--parallel must be 1 or more")
	case f.timeout <= 0, f.soak < 0:
		return errors.New("--timeout must be above zero and --soak at least zero, such as 30m and 2m")
	case len(f.check) == 0:
		return nil
	case f.back:
		return errors.New("--back runs no command; leave out what follows --")
	}
	// A command that is not there must not be taken for the first workload's failure.
	if _, err := exec.LookPath(f.check[0]); err != nil {
		return fmt.Errorf("the command after -- cannot be run, and gets no shell: %w", err)
	}
	return nil
}

func (c *invocation) move(ctx context.Context, f *moveFlags) error {
	plan, api, err := c.planMove(ctx, f)
	if err != nil {
		return err
	}
	narration := c.out
	if f.output.isData() {
		narration = c.err
	}
	plan.Print(narration)
	summary := plan.Unstarted()
	if f.dryRun {
		narration.Linef("This was a dry run, so nothing was changed.")
	} else {
		if plan.Writes() && !f.yes && !c.confirmed() {
			return errors.New("nothing was changed; give --yes to go on")
		}
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		runner := &move.Runner{
			API: api, Clock: clock.RealClock{}, Out: narration, Check: c.checkOf(f.check, stop),
			Parallel: f.parallel, Timeout: f.timeout, Soak: f.soak, KeepGoing: f.keepGoing,
		}
		summary = runner.Run(ctx, plan)
		summary.Print(narration)
		c.unfit = !summary.Succeeded()
	}
	if f.output.isData() {
		return encode(c.out, summary, *f.output)
	}
	return nil
}

func (c *invocation) planMove(ctx context.Context, f *moveFlags) (*move.Plan, *cluster.API, error) {
	state, err := c.readState(ctx)
	if err != nil {
		return nil, nil, err
	}
	state.CheckAdmission(ctx)
	if err := move.CheckCluster(state.WithPolicy(cmp.Or(state.Policy, &v1alpha1.PolicySpec{}), false), f.back); err != nil {
		return nil, nil, err
	}
	scope, err := c.moveScope(ctx, state, f)
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := c.snapshot(ctx, state)
	if err != nil {
		return nil, nil, err
	}
	c.lookUp(ctx, snapshot, snapshot.ImagesOf(slices.Concat(scope.Chosen, scope.DaemonSets)))
	plan, err := move.NewPlan(snapshot, scope)
	if err != nil {
		return nil, nil, err
	}
	return plan, state.API(), plan.CheckPlacement(ctx, state.API())
}

// checkOf returns nil for no command. interrupt ends the run.
func (c *invocation) checkOf(words []string, interrupt func()) func(context.Context, cluster.Ref) error {
	if len(words) == 0 {
		return nil
	}
	return func(ctx context.Context, ref cluster.Ref) error {
		check := exec.CommandContext(ctx, words[0], words[1:]...)
		check.Env = append(os.Environ(), "WINFIT_KIND="+ref.Kind, "WINFIT_NAMESPACE="+ref.Namespace, "WINFIT_NAME="+ref.Name)
		// Standard output is for the result.
		check.Stdout = c.streams.ErrOut
		check.Stderr = c.streams.ErrOut
		err := check.Run()
		// Ctrl-C reaches the command too, and may end it before this process has heard.
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			if status, _ := exit.Sys().(syscall.WaitStatus); status.Signaled() && status.Signal() == syscall.SIGINT {
				interrupt()
			}
		}
		return err
	}
}
