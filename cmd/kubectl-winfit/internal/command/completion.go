package command

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/workload"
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
		choices := slices.DeleteFunc(list(command, args, typed), func(choice string) bool {
			return !strings.HasPrefix(choice, typed) || text.Printable(choice) != choice
		})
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

// completeWorkloads offers names after TYPE/, and after a TYPE of its own.
func (c *invocation) completeWorkloads(command *cobra.Command, args []string, typed string) (choices []string) {
	kind, _, hasKind := strings.Cut(typed, "/")
	prefix := kind + "/"
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		kind = args[0]
		prefix = ""
		hasKind = true
	}
	if !hasKind {
		for _, r := range workload.Known() {
			choices = append(choices, cluster.NameOf(r.GroupKind())+"/")
		}
		return choices
	}
	state, err := c.readState(command.Context())
	if err != nil {
		return nil
	}
	if found, err := c.named(command.Context(), state, []string{kind}, false); err == nil {
		for _, w := range found.Workloads {
			choices = append(choices, prefix+w.Name)
		}
	}
	return slices.DeleteFunc(slices.Compact(choices), func(choice string) bool { return slices.Contains(args, choice) })
}
