package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/text"
)

// format is the value of -o. The empty one is a table.
type format string

const (
	asJSON     format = "json"
	asYAML     format = "yaml"
	asWide     format = "wide"
	asCSV      format = "csv"
	asMarkdown format = "markdown"
	asHTML     format = "html"
)

func (f *format) isData() bool { return *f == asJSON || *f == asYAML }

// formatFlag takes the formats of one command.
type formatFlag struct {
	chosen format
	known  []format
}

func (f *formatFlag) String() string { return string(f.chosen) }
func (f *formatFlag) Type() string   { return "string" }

func (f *formatFlag) Set(value string) error {
	if f.chosen = format(strings.ToLower(value)); f.chosen != "" && !slices.Contains(f.known, f.chosen) {
		return errors.New("use " + f.choices())
	}
	return nil
}

func (f *formatFlag) choices() string {
	names := text.Strings(f.known)
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// addFormat adds -o, with json, yaml, wide and any more.
func addFormat(command *cobra.Command, more ...format) *format {
	flag := &formatFlag{known: append([]format{asJSON, asYAML, asWide}, more...)}
	command.Flags().VarP(flag, "output", "o", "Output format: "+flag.choices())
	complete(command, "output", cobra.FixedCompletions(text.Strings(flag.known), cobra.ShellCompDirectiveNoFileComp))
	return &flag.chosen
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
