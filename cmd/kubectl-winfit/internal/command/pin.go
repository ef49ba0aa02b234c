package command

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/message"
)

func (c *invocation) pinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pin (-f FILE | -k DIR)",
		Short: "Print manifests with their placement written in",
		Long: `Print manifests with selectors, affinity and tolerations written into their pod templates, and a
class only for Hyper-V. Use it for GitOps, for DaemonSets, and for clusters with no webhook.

Every line that need not change stays as it is, byte for byte. A workload that has a conflict or an
unreadable image is printed unchanged. It exits with 1 if explain would fail on what it prints.`,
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
		c.lookUp(ctx, snapshot, snapshot.ImagesOfWorkloads(m.Workloads))
		edits := manifest.Edits{}
		for _, w := range m.Workloads {
			c.pin(snapshot.Evaluator(w.Pod.Namespace), w, edits)
		}
		return c.printEdited(edits, m.files)
	}
	return command
}

// pin adds a workload's edit to the others, and warns if explain would fail on what is printed.
func (c *invocation) pin(evaluator verdict.Evaluator, w *manifest.Workload, edits manifest.Edits) {
	pinned := evaluator.Pin(w.Workload)
	warnings := message.Each(pinned.Warnings())
	printed := w.Workload
	changes := injection.Patch(w.Pod, pinned.Pod)
	if w.RefusesPlacement() && len(changes) > 0 {
		warnings = append(warnings, "it is printed unchanged, since Knative refuses selectors, affinity and tolerations by default")
	} else if err := edits.Add(w, changes); err != nil {
		warnings = append(warnings, err.Error())
	} else {
		printed.Pod = pinned.Pod
	}
	evaluator.AssumeEnforce = true
	result := evaluator.Evaluate(printed)
	if !pinned.Succeeded() || !result.Passes() {
		c.unfit = true
	}
	c.warnOf(w, append(warnings, message.Each(result.Failures())...))
}

// warnOf prints each of some warnings about a workload once.
func (c *invocation) warnOf(w *manifest.Workload, warnings []string) {
	for i, warning := range warnings {
		if slices.Index(warnings, warning) == i {
			c.err.Linef("Warning: %s %s: %s", w.Object.Kind, w.Name, warning)
		}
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
