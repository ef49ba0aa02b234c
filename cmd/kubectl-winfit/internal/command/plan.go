package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/plan"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// builds is the value of a flag that takes Windows builds.
type builds []platform.Build

func (b *builds) String() string { return "" }
func (b *builds) Type() string   { return "builds" }

func (b *builds) Set(value string) error {
	for text := range strings.SplitSeq(value, ",") {
		build, err := platform.ParseBuild(text)
		if err != nil {
			return err
		}
		if !slices.Contains(*b, build) {
			*b = append(*b, build)
		}
	}
	return nil
}

func (c *invocation) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan [--remove-build BUILD] [--add-build BUILD] [--remove-nodes SELECTOR] [--policy FILE]",
		Short: "Say what a change of nodes or policy would do",
		Long: `Say of each workload whether it stays, moves, moves to Hyper-V or is stranded, and which classes come and go.

Added nodes get the labels and taints of the removed Windows nodes, else of the present ones.
Free capacity is not considered.`,
		Example: `  # Replace Windows Server 2019 with 2025
  kubectl winfit plan --remove-build 2019 --add-build 2025

  # Drain one pool
  kubectl winfit plan --remove-nodes agentpool=win19

  # Change the policy
  kubectl winfit plan --policy hyperv.yaml`,
		Args: cobra.NoArgs,
	}
	var change plan.Change
	output, all := addFormat(command), addAllNamespaces(command, "Cover every namespace, as is the default without -n")
	flags := command.Flags()
	flags.Var((*builds)(&change.RemoveBuilds), "remove-build", "Remove the nodes and declared pools of a build")
	flags.Var((*builds)(&change.AddBuilds), "add-build", "Add nodes of a build")
	selector := flags.String("remove-nodes", "", "Remove the nodes that match a label selector")
	for _, flag := range []string{"remove-build", "add-build"} {
		complete(command, flag, cobra.FixedCompletions([]string{"2019", "2022", "23h2", "2025"}, cobra.ShellCompDirectiveNoFileComp))
	}

	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if *selector != "" {
			if change.RemoveNodes, err = labels.Parse(*selector); err != nil {
				return fmt.Errorf("--remove-nodes: %w", err)
			}
		}
		if len(change.RemoveBuilds)+len(change.AddBuilds) == 0 && *selector == "" && c.policyFile == "" {
			return fmt.Errorf("give a change to plan: --remove-build, --add-build, --remove-nodes or --policy")
		}
		namespace, err := c.namespace(*all || *c.kube.Namespace == "")
		if err != nil {
			return err
		}
		report, err := c.plan(command.Context(), &change, namespace)
		if err != nil {
			return err
		}
		if c.unfit = !report.Fits(); output.isData() {
			return terminal.Encode(c.out, report, *output == asYAML)
		}
		report.Print(c.out)
		return nil
	}
	return command
}

func (c *invocation) plan(ctx context.Context, change *plan.Change, namespace string) (*plan.Report, error) {
	state, owners, err := c.owners(ctx, namespace)
	if err != nil {
		return nil, err
	}
	tried, err := c.triedPolicy(ctx)
	if err != nil {
		return nil, err
	}
	if state.Policy == nil {
		state.Notes = append(state.Notes, "the cluster has no policy, so the defaults stand for it")
	}
	c.printNotes(state)
	current := cmp.Or(state.Policy, &v1alpha1.PolicySpec{})
	before := state.WithPolicy(current, true)
	change.Policy = cmp.Or(tried, current)
	after, err := change.Apply(before)
	if err != nil {
		return nil, err
	}
	// What an image holds does not change with the policy, and the newer one knows best.
	c.lookUp(ctx, after, after.ImagesOf(owners))
	before.Answers = maps.Clone(after.Answers)
	for _, owner := range owners {
		for _, container := range after.Cluster.Config().Containers(after.Cluster.Undo(owner.Next.Pod), after.Answers) {
			before.Answers[container.ImageName] = container.Answer
		}
	}
	return plan.Compare(before, after, owners), nil
}
