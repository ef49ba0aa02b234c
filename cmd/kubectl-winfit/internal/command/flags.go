package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
)

// format is the value of -o. The empty one is a table.
type format string

const (
	asJSON format = "json"
	asYAML format = "yaml"
	asWide format = "wide"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "string" }

func (f *format) Set(value string) error {
	if *f = format(strings.ToLower(value)); !slices.Contains([]format{"", asJSON, asYAML, asWide}, *f) {
		return errors.New("use json, yaml or wide")
	}
	return nil
}

func (f *format) isData() bool { return *f == asJSON || *f == asYAML }

func addFormat(command *cobra.Command) *format {
	output := new(format)
	command.Flags().VarP(output, "output", "o", "Output format: json, yaml or wide")
	complete(command, "output", cobra.FixedCompletions([]string{"json", "yaml", "wide"}, cobra.ShellCompDirectiveNoFileComp))
	return output
}

func addAllNamespaces(command *cobra.Command, usage string) *bool {
	return command.Flags().BoolP("all-namespaces", "A", false, usage)
}

func (c *invocation) addSources(command *cobra.Command) *manifest.Sources {
	sources := &manifest.Sources{Stdin: c.streams.In}
	flags := command.Flags()
	flags.StringSliceVarP(&sources.Paths, "filename", "f", nil, "A file or folder of manifests, or - for standard input")
	flags.BoolVarP(&sources.Recursive, "recursive", "R", false, "Read the subfolders of -f too")
	flags.StringVarP(&sources.Kustomize, "kustomize", "k", "", "A kustomization folder")
	command.MarkFlagsMutuallyExclusive("filename", "kustomize")
	return sources
}
