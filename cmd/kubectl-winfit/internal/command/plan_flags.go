package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/plan"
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
	change         plan.Change
	removeNodes    string
	labels, taints []string
}

func addChangeFlags(command *cobra.Command) *changeFlags {
	f := &changeFlags{}
	flags := command.Flags()
	flags.Var((*builds)(&f.change.RemoveBuilds), "remove-build", "Remove the nodes and declared pools of a build")
	flags.Var((*builds)(&f.change.AddBuilds), "add-build", "Add nodes of a build")
	flags.StringVar(&f.removeNodes, "remove-nodes", "", "Remove the nodes that match a label selector")
	flags.StringSliceVar(&f.labels, "label", nil, "A label of the added nodes, as KEY=VALUE (repeatable)")
	flags.StringSliceVar(&f.taints, "taint", nil, "A taint of the added nodes, as KEY[=VALUE][:EFFECT] (repeatable)")
	completeBuilds(command, "remove-build", "add-build")
	return f
}

func (f *changeFlags) isEmpty() bool {
	return len(f.change.RemoveBuilds)+len(f.change.AddBuilds) == 0 && f.removeNodes == ""
}

func (f *changeFlags) parse() (change *plan.Change, err error) {
	change = &f.change
	if f.removeNodes != "" {
		if change.RemoveNodes, err = labels.Parse(f.removeNodes); err != nil {
			return nil, fmt.Errorf("--remove-nodes: %w", err)
		}
	}
	if len(f.labels)+len(f.taints) > 0 && len(change.AddBuilds) == 0 {
		return nil, errors.New("--label and --taint describe added nodes, so they need --add-build")
	}
	if change.Labels, err = labels.ConvertSelectorToLabelsMap(strings.Join(f.labels, ",")); err != nil {
		return nil, fmt.Errorf("--label takes KEY=VALUE: %w", err)
	}
	for _, text := range f.taints {
		taint, err := parseTaint(text)
		if err != nil {
			return nil, fmt.Errorf("--taint %q: %w; write it like os=windows:NoSchedule", text, err)
		}
		change.Taints = append(change.Taints, taint)
	}
	return change, nil
}

func parseTaint(text string) (corev1.Taint, error) {
	pair, effect, hasEffect := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: value}); err != nil {
		return corev1.Taint{}, err
	}
	for _, known := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute} {
		if !hasEffect || strings.EqualFold(effect, string(known)) {
			return corev1.Taint{Key: key, Value: value, Effect: known}, nil
		}
	}
	return corev1.Taint{}, errors.New("the effect must be NoSchedule, PreferNoSchedule or NoExecute")
}
