package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/explain"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/pipeline"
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
		Use:               "explain (-f FILE | -k DIR | TYPE[/NAME] | all | --image REF)",
		Short:             "Say whether a workload's pods will start, where, and why",
		Example:           explainExample,
		ValidArgsFunction: offering(c.completeWorkloads),
	}
	in := c.addInput(command)
	output := addFormat(command, asSARIF, asJUnit, asGitHub)
	all := addAllNamespaces(command, "With TYPE, look in every namespace")
	images := command.Flags().StringArray("image", nil, "Explain a pod of this image (repeat it for more containers)")
	var style explain.Style
	command.Flags().BoolVar(&style.Diff, "diff", false, "Show the change to the pod as a diff")
	command.Flags().BoolVar(&style.All, "show-all", false, "With many workloads, also show those that have no problem")
	strict := command.Flags().Bool("strict", false, "Exit with 1 for any verdict but Starts, for an object that is passed over, and for input with no workload")
	command.MarkFlagsMutuallyExclusive("filename", "kustomize", "image")

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if style.Diff && !output.isTable() {
			return errors.New("--diff goes with the table; with -o, each item's pod is the pod as admitted")
		}
		found, state, err := c.subjects(ctx, in, *images, args, *all)
		if err != nil {
			return err
		}
		report, err := c.explain(ctx, state, found)
		if err != nil {
			return err
		}
		if report.AssumesEnforce() {
			c.err.Linef("Note: the mode is Audit, so pods are not changed yet. These verdicts are for the placement that Enforce would give; " +
				"audit shows today's.")
		}
		c.unfit = !report.Passes(*strict)
		return c.printExplanation(report, *output, style, *strict)
	}
	return command
}

func (c *invocation) explain(ctx context.Context, state *cluster.State, found *manifest.Found) (*explain.Report, error) {
	state.CheckAdmission(ctx)
	snapshot, err := c.snapshot(ctx, state)
	if err != nil {
		return nil, err
	}
	snapshot.ChecksEntry = snapshot.MayPull
	c.lookUp(ctx, snapshot, snapshot.ImagesOfWorkloads(found.Workloads))
	report, err := explain.Explain(snapshot, found)
	if err != nil || !state.IsLive() {
		return report, err
	}
	if c.goesWithoutWinfit(state) {
		without := state.WithPolicy(cluster.WithoutWinfit(state.Policy), false)
		without.Answers = snapshot.Answers
		report.FailThoseThatNeedWinfit(without)
	}
	for _, note := range report.AskAPIServer(ctx, state.API()) {
		c.err.Linef("Note: %s", note)
	}
	return report, nil
}

func (c *invocation) printExplanation(report *explain.Report, output format, style explain.Style, strict bool) (err error) {
	var document []byte
	switch {
	case output.isData():
		return encode(c.out, report, output)
	case output == asSARIF:
		return encode(c.out, pipeline.SARIF(report.Checks(strict)), asJSON)
	case output == asJUnit:
		document, err = pipeline.JUnit(report.Checks(strict))
	case output == asGitHub:
		document = pipeline.GitHub(report.Checks(strict))
	default:
		style.Wide = output == asWide
		return report.Print(c.out, style)
	}
	c.out.Document(document)
	return err
}

func (c *invocation) subjects(ctx context.Context, in *input, images, args []string, all bool) (*manifest.Found, *cluster.State, error) {
	if givesFiles := !in.IsEmpty() || len(images) > 0; givesFiles == (len(args) > 0) {
		return nil, nil, errors.New("give one of -f FILE, -k DIR, TYPE/NAME or --image REF; for several files, repeat -f")
	}
	if !in.IsEmpty() {
		m, err := c.fromFiles(ctx, in)
		return m.Found, m.state, err
	}
	state, err := c.readState(ctx)
	if err != nil {
		return nil, nil, err
	}
	var found *manifest.Found
	if len(images) > 0 {
		found, err = c.podOf(images)
	} else {
		found, err = c.named(ctx, state, args, all)
	}
	if err != nil {
		return nil, nil, err
	}
	found = found.Where(in.selects)
	c.notePassedOver(found)
	if found.IsEmpty() {
		state.Notes = append(state.Notes, "there is no such workload"+in.withSelector())
	}
	return found, state, readFor(ctx, state, found.Workloads)
}

func (c *invocation) podOf(images []string) (*manifest.Found, error) {
	pod := corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: "image"}}
	for i, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprintf("image-%d", i+1), Image: image})
	}
	text, marshalErr := json.Marshal(pod)
	objects, parseErr := manifest.FromJSON("--image", text)
	namespace, err := c.namespace(false)
	if err := errors.Join(marshalErr, parseErr, err); err != nil {
		return nil, err
	}
	return manifest.Finder{Namespace: namespace}.Find(objects)
}
