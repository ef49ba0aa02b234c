package command

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/inspect"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *invocation) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect IMAGE...",
		Short: "Say which hosts run an image, with no cluster",
		Long: `Print each image's platforms, the hosts that run it with process isolation, and what is wrong with its index.

It reads no cluster. Registries are reached with your Docker credentials, and as --policy says.`,
		Example:           `  kubectl winfit inspect mcr.microsoft.com/windows/nanoserver:ltsc2022`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	output := addFormat(command)
	command.RunE = func(command *cobra.Command, images []string) error {
		snapshot, err := c.snapshotOffline(command.Context())
		if err != nil {
			return err
		}
		config := snapshot.Cluster.Config()
		pod := inspect.PodOf(images)
		wanted := cluster.Wanted{}
		wanted.Add(pod, config.Lookups(pod))
		snapshot.ChecksEntry = func(platform.Platform) bool { return true }
		c.lookUp(command.Context(), snapshot, wanted)
		report := inspect.Inspect(config, pod, snapshot.Answers)
		c.unfit = !report.Passes()
		if output.isData() {
			return encode(c.out, report, *output)
		}
		report.Print(c.out)
		return nil
	}
	return command
}

// snapshotOffline has the policy of --policy or of the --cluster files, and asks no API server.
func (c *invocation) snapshotOffline(ctx context.Context) (_ *cluster.Snapshot, err error) {
	state := cluster.Empty()
	if len(c.clusterFiles) > 0 {
		if state, err = c.readState(ctx); err != nil {
			return nil, err
		}
	}
	return c.withAnyPolicy(ctx, state)
}

// withAnyPolicy is for commands that need no policy. It takes the tried one, else the cluster's, else the defaults.
func (c *invocation) withAnyPolicy(ctx context.Context, state *cluster.State) (*cluster.Snapshot, error) {
	tried, err := c.triedPolicy(ctx)
	if err != nil {
		return nil, err
	}
	return state.WithPolicy(cmp.Or(tried, state.Policy, &v1alpha1.PolicySpec{}), true), nil
}
