// Package command is the plugin's command line.
package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/internal/version"
)

// The exit statuses.
const (
	allFit   = 0
	someNot  = 1
	badInput = 2
)

// invocation is one run of the plugin: its streams, its shared flags and its verdict.
type invocation struct {
	streams  genericiooptions.IOStreams
	out, err *terminal.Writer
	clock    clock.PassiveClock

	kube            *genericclioptions.ConfigFlags
	clusterFiles    []string
	policyFile      string
	winfitNamespace string
	lookupTimeout   time.Duration

	unfit bool
}

// Run runs a command line, and returns its exit status.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams, now clock.PassiveClock) int {
	c := &invocation{streams: streams, out: terminal.New(streams.Out), err: terminal.New(streams.ErrOut), clock: now}
	root := c.root()
	root.SetArgs(args)
	switch err := errors.Join(root.ExecuteContext(ctx), c.out.Err()); {
	case err != nil:
		// It stays on one line, since a name in it may hold a line end.
		c.err.Block("", "error: "+strings.Join(strings.Fields(err.Error()), " "))
		return badInput
	case c.unfit:
		return someNot
	default:
		return allFit
	}
}

func (c *invocation) root() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-winfit",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl winfit"},
		Short:       "Show where pods will run in a mixed Linux and Windows cluster",
		Long: `Show where pods will run in a mixed Linux and Windows cluster, before they are created.

Only move and verify write to a cluster. Most commands work before winfit is installed, and with --cluster need no cluster.
It takes kubectl's connection flags too, such as --context and --kubeconfig.

Exit status: 0 if all workloads will start, 1 if some may not, 2 for bad usage or input.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(c.streams.In)
	root.SetOut(c.streams.Out)
	root.SetErr(c.streams.ErrOut)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, command.CommandPath())
	})

	flags := root.PersistentFlags()
	c.kube = genericclioptions.NewConfigFlags(true)
	// Here --cluster names a file. --context still picks a cluster from the kubeconfig.
	c.kube.ClusterName = nil
	c.kube.AddFlags(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig"}, flag.Name)
	})
	flags.StringArrayVar(&c.clusterFiles, "cluster", nil, "Work offline, from a file or folder that 'kubectl get -o yaml' saved (repeatable)")
	flags.StringVar(&c.policyFile, "policy", "", "Try the RuntimeClassPolicy in this file instead of the cluster's")
	flags.StringVar(&c.winfitNamespace, "winfit-namespace", "", "Where winfit runs, if the cluster does not tell (default winfit-system)")
	flags.DurationVar(&c.lookupTimeout, "lookup-timeout", 30*time.Second, "How long to wait for one image's registry")
	c.completeFlags(root)

	root.AddCommand(c.explainCommand(), c.matrixCommand(), c.auditCommand(), c.planCommand(), c.reportCommand(), c.moveCommand(),
		c.pinCommand(), c.unpinCommand(), c.inspectCommand(), c.doctorCommand(), c.verifyCommand(), &cobra.Command{
			Use: "version", Short: "Print the plugin's version", Args: cobra.NoArgs,
			Run: func(*cobra.Command, []string) { c.out.Linef("kubectl winfit %s", version.String()) },
		})
	return root
}
