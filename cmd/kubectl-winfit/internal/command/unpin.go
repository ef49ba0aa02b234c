package command

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/unpin"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/injection"
)

func (c *invocation) unpinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "unpin (-f FILE | -k DIR) [--selector-key KEY]...",
		Short: "Print manifests without what ties them to one Windows build",
		Long: `Print manifests without their build selector, their build affinity, a process class of one build, and any
--selector-key. A manifest that would then no longer say Windows gets kubernetes.io/os: windows.

It reads no image, and asks the cluster only about a class that the input does not hold.`,
		Example: `  kubectl winfit unpin -f crm.yaml --selector-key agentpool > unpinned.yaml`,
		Args:    cobra.NoArgs,
	}
	in := c.addInput(command)
	keys := command.Flags().StringSlice("selector-key", nil, "A further label key to remove, such as agentpool (repeatable)")
	command.MarkFlagsOneRequired("filename", "kustomize")
	command.RunE = func(command *cobra.Command, _ []string) error {
		for _, key := range *keys {
			if err := checkLabelKey("--selector-key", key); err != nil {
				return err
			}
		}
		files, err := in.ReadManifests()
		if err != nil {
			return err
		}
		found, err := manifest.Finder{}.Find(manifest.Objects(files))
		if err != nil {
			return err
		}
		workloads := found.Where(in.selects).Workloads
		classes, err := c.classesFor(command.Context(), files, workloads)
		if err != nil {
			return err
		}
		edits := manifest.Edits{}
		for _, w := range workloads {
			unpinned, warnings := unpin.Unpin(classes, w.Pod, *keys)
			if err := edits.Add(w, injection.Patch(w.Pod, unpinned)); err != nil {
				warnings = append(warnings, err.Error())
			}
			c.warnOf(w, warnings)
		}
		return c.printEdited(edits, files)
	}
	return command
}

// classesFor returns a cluster that knows the classes which some workloads name.
func (c *invocation) classesFor(ctx context.Context, files []*manifest.File, workloads []*manifest.Workload) (*policy.Cluster, error) {
	state := cluster.Empty()
	err := state.Add(manifest.Objects(files))
	if err != nil {
		return nil, err
	}
	namesAnother := slices.ContainsFunc(workloads, func(w *manifest.Workload) bool {
		return w.Pod.Spec.RuntimeClassName != nil && state.Class(*w.Pod.Spec.RuntimeClassName) == nil
	})
	if namesAnother || len(c.clusterFiles) > 0 {
		state, err = c.readState(ctx)
		if err != nil {
			return nil, err
		}
		if err := state.Add(manifest.Objects(files)); err != nil {
			return nil, err
		}
	}
	snapshot, err := c.withAnyPolicy(ctx, state)
	if err != nil {
		return nil, err
	}
	return snapshot.Cluster, nil
}
