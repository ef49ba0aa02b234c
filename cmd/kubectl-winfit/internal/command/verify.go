package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/distribution/reference"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/verify"
	"github.com/winfit/winfit/policy/text"
)

type verifyFlags struct {
	repository  string
	timeout     time.Duration
	yes, dryRun bool
}

func (c *invocation) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify [--yes | --dry-run]",
		Short: "Start small pods on the Windows nodes, and compare with what winfit predicts",
		Long: `Start a small pod for each class and each image build, on one Windows node of each kind, and print
what winfit predicted beside what happened. For a disagreement it prints the change of policy, and exits with 1.

It writes to the cluster: it creates a namespace with pods, and deletes it again, also on Ctrl-C.`,
		Example: `  kubectl winfit verify --dry-run
  kubectl winfit verify --yes --image-repository registry.corp.example/nanoserver -o markdown`,
		Args: cobra.NoArgs,
	}
	output := addFormat(command, asMarkdown)
	flags := verifyFlags{}
	command.Flags().StringVar(&flags.repository, "image-repository", "mcr.microsoft.com/windows/nanoserver",
		"Where nodes pull the tags ltsc2019, ltsc2022 and ltsc2025, with no pull secret")
	command.Flags().DurationVar(&flags.timeout, "timeout", 15*time.Minute, "How long the pods of one class may take to pull and start")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "Do not ask before creating the pods")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "Print the trials and the predictions, and create nothing")
	command.RunE = func(command *cobra.Command, _ []string) error {
		report, err := c.verify(command.Context(), flags)
		if report == nil {
			return err
		}
		c.unfit = !flags.dryRun && !report.Passes()
		return errors.Join(c.printTrials(report, *output), err)
	}
	return command
}

func (c *invocation) printTrials(report *verify.Report, output format) error {
	switch {
	case output.isData():
		return encode(c.out, report, output)
	case output == asMarkdown:
		c.out.Document(report.Markdown())
		return nil
	default:
		return report.Print(c.out, output == asWide)
	}
}

// verify returns a report beside an error, if the run began and did not end well.
func (c *invocation) verify(ctx context.Context, flags verifyFlags) (*verify.Report, error) {
	if named, err := reference.ParseNormalizedNamed(flags.repository); err != nil || !reference.IsNameOnly(named) {
		return nil, fmt.Errorf("--image-repository is %q; write it like registry.corp.example/nanoserver, with no tag", flags.repository)
	}
	state, err := c.liveState(ctx)
	if err != nil {
		return nil, err
	}
	if state.Policy == nil {
		return nil, errors.New("no policy could be read, so there are no classes to try; see kubectl winfit doctor")
	}
	snapshot := state.WithPolicy(state.Policy, true)
	images := verify.Images(flags.repository)
	if hyperV := state.Policy.HyperV; hyperV != nil && len(hyperV.Guests) > 0 {
		wanted := cluster.Wanted{}
		wanted.Add(&corev1.Pod{}, images)
		c.lookUp(ctx, snapshot, wanted)
	}
	report := verify.Plan(snapshot, images)
	if len(report.Items) == 0 {
		return nil, errors.New("there is no Windows node with a build label to try")
	}
	c.err.Linef("verify writes to the cluster: a temporary namespace, and %d small pods of %s on %s.",
		len(report.Items), flags.repository, text.FirstFew(report.Nodes(), 10))
	if flags.dryRun {
		return report, nil
	}
	if !flags.yes && !c.confirmed() {
		return nil, errors.New("nothing was created; give --yes to go on, or --dry-run to see the trials")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	runner := verify.Runner{API: state.API().CoreV1(), Timeout: flags.timeout, Tell: c.err.Linef}
	if err := runner.Run(ctx, report); err != nil {
		return report, err
	}
	report.Suggest(snapshot.Cluster.Config(), state.Nodes)
	return report, nil
}

// confirmed asks only at a terminal, so that a script never hangs.
func (c *invocation) confirmed() bool {
	if file, ok := c.streams.In.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return false
	}
	c.err.Linef("Go on? [y/N]")
	answer, _ := bufio.NewReader(c.streams.In).ReadString('\n')
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y")
}
