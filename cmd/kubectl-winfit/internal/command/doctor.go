package command

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/doctor"
	"github.com/winfit/winfit/internal/verdict"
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
	inNamespace := func(name string) workload.Workload {
		return workload.New(workload.Pod, name, "", &corev1.Pod{})
	}
	namespaces := []workload.Workload{inNamespace(checker.ProbeNamespace), inNamespace(metav1.NamespaceDefault)}
	found, err := state.AllPods(ctx)
	checker.PodsErr = err
	if err == nil {
		for _, w := range found.Workloads {
			if w.Stored != nil && podspec.ShouldRun(w.Stored) {
				checker.Pods = append(checker.Pods, w.Stored)
				namespaces = append(namespaces, w.Workload)
			}
		}
	}
	if err := state.ReadFor(ctx, namespaces); err != nil {
		return nil, err
	}
	checker.Snapshot = state.WithPolicy(cmp.Or(state.Policy, &v1alpha1.PolicySpec{}), false)
	wanted := cluster.Wanted{}
	for _, pod := range checker.Pods {
		if verdict.MayBeStranded(pod) {
			wanted.Add(pod, checker.Evaluator(pod.Namespace).Lookups(pod))
		}
	}
	c.lookUp(ctx, checker.Snapshot, wanted)
	return checker, nil
}
