package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/audit"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
)

func (c *invocation) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "List the workloads that are at risk today",
		Long: `List the workloads that have a stranded pod, whose next pods will not or may not start,
or that are on a build whose security updates have ended or end within a year.

Pods that winfit does not place are judged as they stand. Without a policy, or while winfit is not admitting pods, that is all of them.`,
		Example: `  # Before installing winfit
  kubectl winfit audit -A

  # What would be left under a policy
  kubectl winfit audit -A --policy policy.yaml`,
		Args: cobra.NoArgs,
	}
	output := addFormat(command)
	all := addAllNamespaces(command, "Audit every namespace")
	in := c.addInput(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		namespace, err := c.namespace(*all)
		if err != nil {
			return err
		}
		state, owners, err := c.owners(ctx, in, namespace)
		if err != nil {
			return err
		}
		snapshot, err := c.snapshotToday(ctx, state)
		if err != nil {
			return err
		}
		c.lookUp(ctx, snapshot, snapshot.ImagesOf(owners))
		report := audit.Audit(snapshot, owners, c.clock.Now())
		c.unfit = !report.Passes()
		if output.isData() {
			return encode(c.out, report, *output)
		}
		report.Print(c.out, *output == asWide)
		c.out.Linef("%s", in.coverage(namespace))
		return nil
	}
	return command
}

// snapshotToday assumes neither a policy nor a winfit where there is none: that would hide the very risks that winfit removes.
func (c *invocation) snapshotToday(ctx context.Context, state *cluster.State) (*cluster.Snapshot, error) {
	state.CheckAdmission(ctx)
	switch {
	case state.Policy == nil && c.policyFile == "":
		state.Notes = append(state.Notes, "there is no policy, so every workload is judged as it stands, with the defaults for what runs where; "+
			"--policy tries one")
	case c.goesWithoutWinfit(state):
		state.Notes = append(state.Notes, judgedAsTheyStand)
	default:
		return c.snapshot(ctx, state)
	}
	c.printNotes(state)
	return state.WithPolicy(cluster.WithoutWinfit(state.Policy), false), nil
}

const judgedAsTheyStand = "without winfit the policy places no pod, so every workload is judged as it stands"
