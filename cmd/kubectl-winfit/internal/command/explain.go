package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/explain"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
)

const explainExample = `  # Before applying a manifest
  kubectl winfit explain -f deploy.yaml

  # A chart, in CI, against a saved cluster
  helm template ./chart | kubectl winfit explain -f - --cluster cluster.yaml

  # A workload in the cluster, with the change to its pods
  kubectl winfit explain deploy/web --diff

  # An image
  kubectl winfit explain --image mcr.microsoft.com/windows/nanoserver:ltsc2022`

func (c *invocation) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "explain (-f FILE | -k DIR | TYPE[/NAME] | --image REF)",
		Short:             "Say whether a workload's pods will start, where, and why",
		Example:           explainExample,
		ValidArgsFunction: offering(c.completeWorkloads),
	}
	sources, output, all := c.addSources(command), addFormat(command), addAllNamespaces(command, "With TYPE, look in every namespace")
	images := command.Flags().StringArray("image", nil, "Explain a pod of this image (repeat it for more containers)")
	var style explain.Style
	command.Flags().BoolVar(&style.Diff, "diff", false, "Show the change to the pod as a diff")
	command.Flags().BoolVar(&style.All, "show-all", false, "With many workloads, also show those that have no problem")
	strict := command.Flags().Bool("strict", false, "Exit with 1 for any verdict but Starts")
	command.MarkFlagsMutuallyExclusive("filename", "kustomize", "image")

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if style.Diff && output.isData() {
			return errors.New("--diff goes with the table; with -o, each item's pod is the pod as admitted")
		}
		workloads, state, err := c.subjects(ctx, sources, *images, args, *all)
		if err != nil {
			return err
		}
		snapshot, err := c.snapshot(ctx, state)
		if err != nil {
			return err
		}
		c.lookUp(ctx, snapshot, explain.Images(snapshot, workloads))
		report, err := explain.Explain(snapshot, workloads)
		if err != nil {
			return err
		}
		if report.AssumesEnforce() {
			c.err.Linef("Note: the mode is Audit, so pods are not changed yet. These verdicts are for the placement that Enforce would give; audit shows today's.")
		}
		if c.unfit = !report.Passes(*strict); output.isData() {
			return terminal.Encode(c.out, report, *output == asYAML)
		}
		style.Wide = *output == asWide
		return report.Print(c.out, style)
	}
	return command
}

func (c *invocation) subjects(ctx context.Context, sources *manifest.Sources, images, args []string, all bool) ([]*manifest.Workload, *cluster.State, error) {
	if len(images) > 0 {
		pod := corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: "image"}}
		for i, image := range images {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprintf("image-%d", i+1), Image: image})
		}
		text, err := json.Marshal(pod)
		if err != nil {
			return nil, nil, err
		}
		sources = &manifest.Sources{Paths: []string{"-"}, Stdin: strings.NewReader(string(text))}
	}
	if hasFiles := len(sources.Paths) > 0 || sources.Kustomize != ""; hasFiles == (len(args) > 0) {
		return nil, nil, errors.New("give one of -f FILE, -k DIR, TYPE/NAME or --image REF; for several files, repeat -f")
	} else if hasFiles {
		_, workloads, state, err := c.fromFiles(ctx, sources)
		return workloads, state, err
	}
	state, err := c.readState(ctx)
	if err != nil {
		return nil, nil, err
	}
	workloads, err := c.named(ctx, state, args, all)
	if err != nil {
		return nil, nil, err
	}
	if len(workloads) == 0 {
		state.Notes = append(state.Notes, "there is no such workload")
	}
	return workloads, state, readFor(ctx, state, workloads)
}

// named reads kubectl's forms: TYPE, TYPE NAME..., or TYPE/NAME...
func (c *invocation) named(ctx context.Context, state *cluster.State, args []string, all bool) ([]*manifest.Workload, error) {
	namespace, err := c.namespace(all)
	if err != nil {
		return nil, err
	}
	prefix := ""
	if len(args) > 1 && !strings.Contains(args[0], "/") {
		prefix, args = args[0]+"/", args[1:]
	}
	var workloads []*manifest.Workload
	for _, arg := range args {
		kind, name, _ := strings.Cut(prefix+arg, "/")
		resource, err := cluster.ResourceNamed(kind)
		if err != nil {
			return nil, err
		}
		if all && name != "" {
			return nil, errors.New("a workload cannot be found by name across all namespaces; use -n")
		}
		found, err := state.Workloads(ctx, resource, namespace, name)
		if err != nil {
			return nil, err
		}
		workloads = append(workloads, found...)
	}
	return workloads, nil
}
