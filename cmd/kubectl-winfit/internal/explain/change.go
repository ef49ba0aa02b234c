package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/internal/message"
	"github.com/winfit/winfit/internal/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// printInjected shows what winfit adds to the pod as its author wrote it, less the annotations that the heading has told.
func (item *Item) printInjected(out *terminal.Writer) {
	before, after := item.own, item.next.Decision.Pod
	var rows []terminal.Row
	add := func(field string, values ...string) {
		if len(values) > 0 {
			rows = append(rows, terminal.Row{Tone: terminal.Plain, Cells: []string{field, strings.Join(values, ", ")}})
		}
	}
	if name := after.Spec.RuntimeClassName; name != nil && before.Spec.RuntimeClassName == nil {
		add("runtimeClassName", *name)
	}
	if after.Spec.OS != nil && before.Spec.OS == nil {
		add("os", string(after.Spec.OS.Name))
	}
	add("nodeSelector", addedEntries(before.Spec.NodeSelector, after.Spec.NodeSelector, slices.Sorted(maps.Keys(after.Spec.NodeSelector)))...)
	for _, requirement := range podspec.AddedRequirements(before, after) {
		add("nodeAffinity", message.Requirement(requirement))
	}
	add("tolerations", addedTolerations(before, after)...)
	if overhead := after.Spec.Overhead; len(overhead) > 0 && len(before.Spec.Overhead) == 0 {
		add("overhead", "cpu="+overhead.Cpu().String(), "memory="+overhead.Memory().String())
	}
	add("annotations", addedEntries(before.Annotations, after.Annotations, []string{v1alpha1.VMCPUAnnotation, v1alpha1.VMMemoryAnnotation})...)
	written := slices.Collect(podspec.Containers(before))
	for i, container := range slices.Collect(podspec.Containers(after)) {
		if container.Image != written[i].Image {
			add("image of "+container.Name, container.Image)
		}
	}
	if len(rows) > 0 {
		out.Linef("")
		out.Table("  ", []string{"INJECTED", "VALUE"}, rows)
	}
}

func addedEntries(before, after map[string]string, keys []string) (entries []string) {
	for _, key := range keys {
		if value, ok := after[key]; ok && before[key] != value {
			entries = append(entries, key+"="+value)
		}
	}
	return entries
}

func addedTolerations(before, after *corev1.Pod) (taints []string) {
	for _, t := range after.Spec.Tolerations {
		if !podspec.AnyCovers(before.Spec.Tolerations, t) {
			taints = append(taints, cmp.Or((&corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}).ToString(), "every taint"))
		}
	}
	return taints
}

func (item *Item) printDiff(out *terminal.Writer) error {
	written, err := yaml.JSONToYAML(terminal.EscapeControls(item.written))
	if err != nil {
		return err
	}
	admitted, err := yaml.JSONToYAML(terminal.EscapeControls(item.Pod))
	out.Linef("")
	out.Block("  ", cmp.Or(udiff.Unified("as written", "as admitted", string(written), string(admitted)), "The pod is unchanged."))
	return err
}
