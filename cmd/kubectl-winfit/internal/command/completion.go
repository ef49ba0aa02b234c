package command

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
)

func complete(command *cobra.Command, flag string, choices cobra.CompletionFunc) {
	// This fails only for a flag that does not exist.
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, choices))
}

func completeBuilds(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		complete(command, flag, cobra.FixedCompletions([]string{"2019", "2022", "23h2", "2025"}, cobra.ShellCompDirectiveNoFileComp))
	}
}

// offering completes from a list. A shell has no use for the reason that there is none.
func offering(list func(command *cobra.Command, args []string, typed string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		choices := slices.DeleteFunc(list(command, args, typed), func(choice string) bool { return !strings.HasPrefix(choice, typed) })
		if len(choices) > 0 && strings.HasSuffix(choices[0], "/") {
			return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

func (c *invocation) completeFlags(root *cobra.Command) {
	complete(root, "context", offering(func(*cobra.Command, []string, string) []string {
		config, _ := c.kube.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts))
	}))
	complete(root, "namespace", offering(func(command *cobra.Command, _ []string, _ string) (names []string) {
		if api, err := c.connect(); err == nil && len(c.clusterFiles) == 0 {
			if list, err := api.CoreV1().Namespaces().List(command.Context(), metav1.ListOptions{}); err == nil {
				for _, namespace := range list.Items {
					names = append(names, namespace.Name)
				}
			}
		}
		return names
	}))
}

func (c *invocation) completeWorkloads(command *cobra.Command, _ []string, typed string) (choices []string) {
	kind, _, hasKind := strings.Cut(typed, "/")
	if !hasKind {
		for _, resource := range cluster.Resources() {
			choices = append(choices, resource.Singular()+"/")
		}
		return choices
	}
	if state, err := c.readState(command.Context()); err == nil {
		workloads, _ := c.named(command.Context(), state, []string{kind}, false)
		for _, found := range workloads {
			choices = append(choices, kind+"/"+found.Name)
		}
	}
	return choices
}
