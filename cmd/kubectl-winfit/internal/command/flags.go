package command

import (
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/platform"
)

func addAllNamespaces(command *cobra.Command, usage string) *bool {
	return command.Flags().BoolP("all-namespaces", "A", false, usage)
}

// buildFlag is zero until it is given.
type buildFlag struct{ build platform.Build }

func (*buildFlag) Type() string { return "string" }

func (f *buildFlag) String() string {
	if f.build == 0 {
		return ""
	}
	return f.build.String()
}

func (f *buildFlag) Set(value string) (err error) {
	f.build, err = platform.ParseBuild(value)
	return err
}

func addBuild(command *cobra.Command, name, usage string) *platform.Build {
	flag := &buildFlag{}
	command.Flags().Var(flag, name, usage)
	completeBuilds(command, name)
	return &flag.build
}

func addFrom(command *cobra.Command) *platform.Build {
	return addBuild(command, "from", "Only workloads that have a pod on this build, or could start on no other")
}

// input is the values of -f, -R, -k and -l.
type input struct {
	manifest.Sources
	selector selectorFlag
}

func (in *input) selects(_ manifest.Reference, set labels.Set) bool { return in.selector.Matches(set) }

// coverage is the last line of a command that judges many workloads.
func (in *input) coverage(namespace string) string {
	which := "the workloads"
	if !in.selector.Empty() {
		which += " with the labels " + in.selector.String()
	}
	switch {
	case !in.IsEmpty():
		return fmt.Sprintf("This covers only %s in the input.", which)
	case namespace == metav1.NamespaceAll:
		return fmt.Sprintf("This covers %s in all namespaces.", which)
	default:
		return fmt.Sprintf("This covers only %s in the namespace %s. Use -A for all namespaces.", which, namespace)
	}
}

type selectorFlag struct{ labels.Selector }

func (*selectorFlag) Type() string { return "string" }

func (f *selectorFlag) Set(value string) error {
	selector, err := labels.Parse(value)
	if err == nil {
		f.Selector = selector
	}
	return err
}

func (c *invocation) addInput(command *cobra.Command) *input {
	in := &input{manifest.Sources{Stdin: c.streams.In}, selectorFlag{labels.Everything()}}
	flags := command.Flags()
	flags.StringSliceVarP(&in.Paths, "filename", "f", nil, "A file, folder or pattern of manifests, or - for standard input")
	flags.BoolVarP(&in.Recursive, "recursive", "R", false, "Read the subfolders of -f too")
	flags.StringVarP(&in.Kustomize, "kustomize", "k", "", "A kustomization folder")
	flags.VarP(&in.selector, "selector", "l", "Only workloads with these labels, such as team=shop")
	command.MarkFlagsMutuallyExclusive("filename", "kustomize")
	return in
}
