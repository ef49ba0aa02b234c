package command

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/message"
)

func (c *invocation) pinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pin (-f FILE | -k DIR)",
		Short: "Print manifests with their placement written in",
		Long: `Print manifests with selectors, affinity and tolerations written into their pod templates, and a
class only for Hyper-V. Use it for GitOps, for DaemonSets, and for clusters with no webhook.

Comments, the order of keys and other documents survive. A workload that has a conflict or an
unreadable image is printed unchanged.`,
		Example: `  kubectl winfit pin -f daemonset.yaml > pinned.yaml
  helm template ./chart | kubectl winfit pin -f - --cluster cluster.yaml | kubectl apply -f -`,
		Args: cobra.NoArgs,
	}
	sources := c.addSources(command)
	command.MarkFlagsOneRequired("filename", "kustomize")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		files, workloads, state, err := c.fromFiles(ctx, sources)
		if err != nil {
			return err
		}
		snapshot, err := c.snapshot(ctx, state)
		if err != nil {
			return err
		}
		wanted := cluster.Wanted{}
		for _, found := range workloads {
			wanted.Add(found.Pod, snapshot.Evaluator(found.Pod.Namespace).PinLookups(found.Workload))
		}
		c.lookUp(ctx, snapshot, wanted)

		edits := manifest.Edits{}
		for _, found := range workloads {
			pinned := snapshot.Evaluator(found.Pod.Namespace).Pin(found.Workload)
			edits.Add(found, admission.Patch(found.Pod, pinned.Pod))
			c.unfit = c.unfit || !pinned.Succeeded()
			warnings := slices.Concat(pinned.Decision.Warnings, message.Each(pinned.Problems))
			if pinned.Decision.Refused {
				warnings = append(warnings, pinned.Decision.Message)
			}
			for _, warning := range warnings {
				c.err.Linef("Warning: %s %s: %s", found.Kind, found.Name, warning)
			}
		}
		text, err := edits.Apply(files)
		c.out.Document([]byte(text))
		return err
	}
	return command
}
