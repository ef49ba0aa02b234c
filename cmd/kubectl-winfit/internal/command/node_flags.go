package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/nodespec"
)

// nodeFlags describe nodes that do not exist yet.
type nodeFlags struct {
	labels, taints []string
	inPlace        bool
}

func addNodeFlags(command *cobra.Command) *nodeFlags {
	f := &nodeFlags{}
	flags := command.Flags()
	flags.StringSliceVar(&f.labels, "label", nil, "A label of the new nodes, as KEY=VALUE (repeatable)")
	flags.StringSliceVar(&f.taints, "taint", nil, "A taint of the new nodes, as KEY[=VALUE][:EFFECT] (repeatable)")
	flags.BoolVar(&f.inPlace, "in-place", false, "The new nodes keep the name of their pool, as when a pool changes its OS")
	return f
}

func (f *nodeFlags) isEmpty() bool { return len(f.labels)+len(f.taints) == 0 && !f.inPlace }

func (f *nodeFlags) parse() (nodespec.Description, error) {
	description := nodespec.Description{Labels: map[string]string{}, InPlace: f.inPlace}
	for _, text := range f.labels {
		label, err := labels.ConvertSelectorToLabelsMap(text)
		if err != nil {
			return description, fmt.Errorf("--label takes KEY=VALUE: %w", err)
		}
		for key, value := range label {
			if _, given := description.Labels[key]; given {
				return description, fmt.Errorf("--label: the key %s is given twice, and a node has one value; "+
					"for several pools, use --in-place, or declare them in a --policy", key)
			}
			if slices.Contains([]string{corev1.LabelOSStable, corev1.LabelWindowsBuild}, key) {
				return description, fmt.Errorf("--label: %s follows from the build of the new nodes; leave it out", key)
			}
			description.Labels[key] = value
		}
	}
	for _, text := range f.taints {
		taint, err := parseTaint(text)
		if err != nil {
			return description, fmt.Errorf("--taint %q: %w; write it like os=windows:NoSchedule", text, err)
		}
		if slices.ContainsFunc(description.Taints, func(given corev1.Taint) bool { return given.MatchTaint(&taint) }) {
			return description, fmt.Errorf("--taint: the key %s is given twice with one effect, and a node has one value", taint.Key)
		}
		description.Taints = append(description.Taints, taint)
	}
	return description, nil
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
