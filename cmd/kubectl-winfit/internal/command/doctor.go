package command

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/doctor"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

func (c *invocation) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that winfit works in this cluster",
		Long: `Check the install, the webhook, its certificate, the policy, the classes, the nodes, the registries and the pods.

It makes two server-side dry runs, one of a pod in the current namespace, and stores nothing. It exits with 1 if a check fails.`,
		Args: cobra.NoArgs,
	}
	output := addFormat(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		checker, err := c.checker(command.Context())
		if err != nil {
			return err
		}
		report := checker.Run(command.Context())
		c.unfit = !report.Passes()
		if output.isData() {
			return encode(c.out, report, *output)
		}
		report.Print(c.out)
		return nil
	}
	return command
}

// liveState is for the commands that are about a cluster as it is.
func (c *invocation) liveState(ctx context.Context) (*cluster.State, error) {
	if len(c.clusterFiles) > 0 || c.policyFile != "" {
		return nil, errors.New("this command is about the cluster as it is, and takes neither --cluster nor --policy")
	}
	return c.readState(ctx)
}

func (c *invocation) checker(ctx context.Context) (*doctor.Checker, error) {
	state, err := c.liveState(ctx)
	if err != nil {
		return nil, err
	}
	checker := &doctor.Checker{API: state.API(), Now: c.clock.Now()}
	if checker.ProbeNamespace, err = c.namespace(false); err != nil {
		return nil, err
	}
	var pods []*manifest.Workload
	if found, err := state.AllPods(ctx); err != nil {
		checker.PodsErr = err
	} else {
		pods = slices.DeleteFunc(found.Workloads, func(w *manifest.Workload) bool { return w.Stored == nil || !podspec.ShouldRun(w.Stored) })
	}
	spec := cmp.Or(state.Policy, &v1alpha1.PolicySpec{})
	var workloads []*manifest.Workload
	if compiled.New(spec).TakesOverAnything() {
		if found, err := state.AllWorkloads(ctx, metav1.NamespaceAll); err != nil {
			checker.OwnersErr = err
		} else {
			workloads = found.Workloads
		}
	}
	inNamespace := func(name string) *manifest.Workload {
		return &manifest.Workload{Workload: workload.New(workload.Pod, name, "", &corev1.Pod{})}
	}
	probed := []*manifest.Workload{inNamespace(checker.ProbeNamespace), inNamespace(metav1.NamespaceDefault)}
	if err := readFor(ctx, state, slices.Concat(probed, pods, slices.DeleteFunc(slices.Clone(workloads), isStored))); err != nil {
		return nil, err
	}
	checker.Snapshot = state.WithPolicy(spec, false)
	checker.Owners = cluster.Owners(workloads, labels.Everything())
	for _, w := range pods {
		checker.Pods = append(checker.Pods, w.Stored)
	}
	c.lookUp(ctx, checker.Snapshot, checker.Images())
	return checker, nil
}

func isStored(w *manifest.Workload) bool { return w.Stored != nil }
