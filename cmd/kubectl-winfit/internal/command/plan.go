package command

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/plan"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *invocation) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan [--remove-build BUILD] [--add-build BUILD] [--remove-nodes SELECTOR] [--without-winfit] [--policy FILE]",
		Short: "Say what a change of nodes or policy would do",
		Long: `Say of each workload whether it stays, moves, moves to Hyper-V or will not start, and which classes come and go.

Added nodes are modelled on the removed Windows nodes, else on the present ones, but have none of the
labels that name the old pool, its OS or its release. --label, --taint and --in-place describe them further.`,
		Example: `  # Replace Windows Server 2019 with 2025
  kubectl winfit plan --remove-build 2019 --add-build 2025 --label agentpool=win25

  # Change the OS of the pools that there are
  kubectl winfit plan --remove-build 2022 --add-build 2025 --in-place

  # Drain one pool
  kubectl winfit plan --remove-nodes agentpool=win19

  # Before an uninstall
  kubectl winfit plan --without-winfit

  # Change the policy, and see what each workload's pods would get
  kubectl winfit plan --policy canary.yaml -o wide`,
		Args: cobra.NoArgs,
	}
	output := addFormat(command)
	all := addAllNamespaces(command, "Cover every namespace, as is the default without -n")
	flags := addChangeFlags(command)
	in := c.addInput(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		change, err := flags.parse()
		if err != nil {
			return err
		}
		if flags.isEmpty() && c.policyFile == "" {
			return errors.New("give a change to plan: --remove-build, --add-build, --remove-nodes, --without-winfit or --policy")
		}
		namespace, err := c.namespace(*all || *c.kube.Namespace == "")
		if err != nil {
			return err
		}
		report, err := c.plan(command.Context(), change, in, namespace)
		if err != nil {
			return err
		}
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

func (c *invocation) plan(ctx context.Context, change *cluster.Change, in *input, namespace string) (*plan.Report, error) {
	state, owners, err := c.owners(ctx, in, namespace)
	if err != nil {
		return nil, err
	}
	tried, err := c.triedPolicy(ctx)
	if err != nil {
		return nil, err
	}
	state.CheckAdmission(ctx)
	current := cmp.Or(state.Policy, &v1alpha1.PolicySpec{})
	if state.Policy == nil {
		state.Notes = append(state.Notes, "the cluster has no policy, so the defaults stand for it")
	} else if c.goesWithoutWinfit(state) {
		// The pods that a drain moves would not be placed.
		current = cluster.WithoutWinfit(current)
		state.Notes = append(state.Notes, judgedAsTheyStand)
	}
	before := state.WithPolicy(current, true)
	change.Policy = cmp.Or(tried, current)
	state.Notes = append(state.Notes, state.NotesOn(change.Policy)...)
	c.printNotes(state)
	after, err := change.Apply(before)
	if err != nil {
		return nil, err
	}
	// What an image holds does not change with the policy, and the newer one knows best.
	c.lookUp(ctx, after, after.ImagesOf(owners))
	before.Answers = maps.Clone(after.Answers)
	for _, owner := range owners {
		for _, container := range after.Cluster.Config().Containers(after.Cluster.Undo(owner.Next.Pod), after.Answers) {
			before.Answers[container.ImageName] = policy.Answer{Image: container.Whole, Err: container.Err}
		}
	}
	return plan.Compare(before, after, owners), nil
}
