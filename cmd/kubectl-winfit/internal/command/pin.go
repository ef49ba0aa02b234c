package command

import (
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/message"
)

func (c *invocation) pinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pin (-f FILE | -k DIR)",
		Short: "Print manifests with their placement written in",
		Long: `Print manifests with selectors, affinity and tolerations written into their pod templates, and a
class only for Hyper-V. Use it for GitOps, for DaemonSets, and for clusters with no webhook.

Every line that need not change stays as it is, byte for byte. A workload that has a conflict or an
unreadable image is printed unchanged.`,
		Example: `  kubectl winfit pin -f daemonset.yaml > pinned.yaml
  helm template ./chart | kubectl winfit pin -f - --cluster cluster.yaml | kubectl apply -f -`,
		Args: cobra.NoArgs,
	}
	in := c.addInput(command)
	command.MarkFlagsOneRequired("filename", "kustomize")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		m, err := c.fromFiles(ctx, in)
		if err != nil {
			return err
		}
		snapshot, err := c.snapshot(ctx, m.state)
		if err != nil {
			return err
		}
		wanted := cluster.Wanted{}
		for _, found := range m.Workloads {
			wanted.Add(found.Pod, snapshot.Evaluator(found.Pod.Namespace).PinLookups(found.Workload))
		}
		c.lookUp(ctx, snapshot, wanted)

		edits := manifest.Edits{}
		for _, found := range m.Workloads {
			pinned := snapshot.Evaluator(found.Pod.Namespace).Pin(found.Workload)
			c.unfit = c.unfit || !pinned.Succeeded()
			warnings := slices.Concat(pinned.Decision.Warnings, message.Each(pinned.Problems))
			if pinned.Decision.Refused {
				warnings = append(warnings, pinned.Decision.Message)
			}
			c.edit(edits, found, pinned.Pod, warnings)
		}
		return c.printEdited(edits, m.files)
	}
	return command
}

// edit notes that a workload's template is to become a pod, and prints the warnings about that.
func (c *invocation) edit(edits manifest.Edits, w *manifest.Workload, pod *corev1.Pod, warnings []string) {
	if err := edits.Add(w, admission.Patch(w.Pod, pod)); err != nil {
		warnings = append(warnings, err.Error())
	}
	for _, warning := range warnings {
		c.err.Linef("Warning: %s %s: %s", w.Object.Kind, w.Name, warning)
	}
}

func (c *invocation) printEdited(edits manifest.Edits, files []*manifest.File) error {
	stream, err := edits.Apply(files)
	for _, note := range stream.Notes {
		c.err.Linef("Note: %s", note)
	}
	c.out.File(stream.Text, stream.Encoded)
	return err
}
