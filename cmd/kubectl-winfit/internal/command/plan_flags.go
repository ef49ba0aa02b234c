package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy/platform"
)

// builds is the value of a flag that takes Windows builds.
type builds []platform.Build

func (b *builds) String() string { return "" }
func (b *builds) Type() string   { return "builds" }

func (b *builds) Set(value string) error {
	for text := range strings.SplitSeq(value, ",") {
		build, err := platform.ParseBuild(text)
		if err != nil {
			return err
		}
		if !slices.Contains(*b, build) {
			*b = append(*b, build)
		}
	}
	return nil
}

// changeFlags describe a change of nodes.
type changeFlags struct {
	change      cluster.Change
	removeNodes string
	added       *nodeFlags
}

func addChangeFlags(command *cobra.Command) *changeFlags {
	f := &changeFlags{added: addNodeFlags(command)}
	flags := command.Flags()
	flags.Var((*builds)(&f.change.RemoveBuilds), "remove-build", "Remove the nodes and declared pools of a build")
	flags.Var((*builds)(&f.change.AddBuilds), "add-build", "Add nodes of a build")
	flags.StringVar(&f.removeNodes, "remove-nodes", "", "Remove the nodes that match a label selector")
	flags.BoolVar(&f.change.Uninstall, "without-winfit", false, "Take winfit away, as an uninstall does")
	completeBuilds(command, "remove-build", "add-build")
	return f
}

func (f *changeFlags) isEmpty() bool {
	if f.change.Uninstall {
		return false
	}
	return len(f.change.RemoveBuilds)+len(f.change.AddBuilds) == 0 && f.removeNodes == ""
}

func (f *changeFlags) parse() (change *cluster.Change, err error) {
	change = &f.change
	if f.removeNodes != "" {
		change.RemoveNodes, err = labels.Parse(f.removeNodes)
		if err != nil {
			return nil, fmt.Errorf("--remove-nodes: %w", err)
		}
	}
	if !f.added.isEmpty() && len(change.AddBuilds) == 0 {
		return nil, errors.New("--label, --taint and --in-place describe added nodes, so they need --add-build")
	}
	change.Added, err = f.added.parse()
	return change, err
}
