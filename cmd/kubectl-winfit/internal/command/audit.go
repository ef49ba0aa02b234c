package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/audit"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/world"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *invocation) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "List the workloads that are at risk today",
		Long: `List the workloads whose pods are stranded, fit nowhere, may be scheduled where they cannot start,
or are on a build whose security updates have ended or end within a year.

Pods that winfit does not place are judged as they stand. Without a policy, that is all of them.`,
		Example: `  # Before installing winfit
  kubectl winfit audit -A

  # What would be left under a policy
  kubectl winfit audit -A --policy policy.yaml`,
		Args: cobra.NoArgs,
	}
	output, all := addFormat(command), addAllNamespaces(command, "Audit every namespace")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		namespace, err := c.namespace(*all)
		if err != nil {
			return err
		}
		w, owners, err := c.owners(ctx, namespace)
		if err != nil {
			return err
		}
		scene, err := c.sceneToday(ctx, w)
		if err != nil {
			return err
		}
		c.lookUp(ctx, scene, scene.ImagesOf(owners))
		report := audit.Audit(scene, owners, c.clock.Now())
		if c.unfit = !report.Fits(); output.isData() {
			return terminal.Encode(c.out, report, *output == asYAML)
		}
		scope := "in all namespaces"
		if !*all {
			scope = "in the namespace " + namespace
		}
		report.Print(c.out, scope)
		return nil
	}
	return command
}

// sceneToday assumes no policy where there is none: the defaults would hide the very risks that winfit removes.
func (c *invocation) sceneToday(ctx context.Context, w *world.World) (*world.Scene, error) {
	if w.Policy != nil || c.policyFile != "" {
		return c.scene(ctx, w)
	}
	w.Notes = append(w.Notes, "there is no policy, so every workload is judged as it stands, with the defaults for what runs where; --policy tries one")
	c.printNotes(w)
	return w.Under(&v1alpha1.PolicySpec{Mode: v1alpha1.ModeDisabled}, false), nil
}
