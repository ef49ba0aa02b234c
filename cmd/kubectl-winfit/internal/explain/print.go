package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Print writes a section for each item and, if there are several, a summary.
func (r *Report) Print(out *terminal.Writer, wide, diff bool) error {
	var summary []terminal.Row
	for i, item := range r.Items {
		if i > 0 {
			out.Linef("")
		}
		item.print(out, wide)
		show := item.printInjected
		if diff {
			show = item.printDiff
		}
		if err := show(out); err != nil {
			return err
		}
		class := cmp.Or(item.assessment.Pod.Spec.RuntimeClassName, new("-"))
		summary = append(summary, terminal.Row{Tone: item.tone(), Cells: []string{
			item.verdict(), item.Namespace, strings.ToLower(item.Kind) + "/" + item.Name, *class, terminal.Some(item.Nodes, wide),
		}})
	}
	if len(summary) > 1 {
		out.Linef("")
		out.Table("", []string{"OUTCOME", "NAMESPACE", "WORKLOAD", "CLASS", "NODES"}, summary)
	}
	return nil
}

func (item *Item) verdict() string {
	if !item.Allowed {
		return string(item.Outcome) + ", denied"
	}
	return string(item.Outcome)
}

func (item *Item) tone() terminal.Tone {
	switch {
	case !item.fits:
		return terminal.Bad
	case len(item.Warnings) > 0:
		return terminal.Warning
	default:
		return terminal.Good
	}
}

func (item *Item) print(out *terminal.Writer, wide bool) {
	out.Toned(item.tone(), fmt.Sprintf("%s %s/%s: %s", item.Kind, item.Namespace, item.Name, item.verdict()))
	out.Linef("  %s", item.Message)
	for _, warning := range item.Warnings {
		if warning != item.Message {
			out.Toned(terminal.Warning, "  Warning: "+warning)
		}
	}
	settings := item.assessment.Settings
	out.Linef("  Rule: %s (mode %s, isolation %s)", cmp.Or(settings.Rule, "none"), settings.Mode, settings.Isolation)
	if node := item.PresentNode; node != nil && node.CanRun {
		out.Linef("  Present node: %s", strings.TrimSpace(node.Name+" can run it "+node.Reason))
	} else if node != nil {
		out.Toned(terminal.Bad, "  Present node: "+node.Name+" cannot run it: "+node.Reason)
	}

	var images, groups []terminal.Row
	for _, image := range item.Images {
		platforms := cmp.Or(strings.Join(image.Platforms, ", "), "not looked up")
		if image.Error != "" {
			platforms = "unreadable"
		}
		images = append(images, terminal.Row{Tone: terminal.Plain, Cells: []string{image.Container, image.Image, platforms}})
	}
	for _, group := range item.NodeGroups {
		row := terminal.Row{Tone: terminal.Plain, Cells: []string{"no", cmp.Or(group.Pool, terminal.Some(group.Nodes, wide)), group.Platform, group.Reason}}
		if group.Fits {
			row.Tone, row.Cells[0] = terminal.Good, "yes"
		}
		if group.HyperV {
			row.Cells[2] += " +hyperv"
		}
		groups = append(groups, row)
	}
	out.Linef("")
	out.Table("  ", []string{"CONTAINER", "IMAGE", "PLATFORMS"}, images)
	out.Linef("")
	out.Table("  ", []string{"FITS", "NODES", "PLATFORM", "WHY"}, groups)
}

// printInjected shows the patch, less winfit's own annotations, which the heading has told.
func (item *Item) printInjected(out *terminal.Writer) error {
	a := &item.assessment
	before := *a.Sent
	before.Annotations = map[string]string{"": ""}
	after := *a.Pod
	after.Annotations = map[string]string{"": ""}
	for _, key := range []string{v1alpha1.VMCPUAnnotation, v1alpha1.VMMemoryAnnotation} {
		if value, ok := a.Pod.Annotations[key]; ok && a.Sent.Annotations[key] != value {
			after.Annotations[key] = value
		}
	}
	var rows []terminal.Row
	for _, operation := range admission.Patch(&before, &after) {
		value, err := json.Marshal(operation.Value)
		if err != nil {
			return err
		}
		if operation.Operation == "remove" {
			value = []byte("removed")
		}
		field := strings.NewReplacer("/-", "[]", "/", ".", "~1", "/").Replace(operation.Path[1:])
		rows = append(rows, terminal.Row{Tone: terminal.Plain, Cells: []string{field, string(value)}})
	}
	if len(rows) > 0 {
		out.Linef("")
		out.Table("  ", []string{"INJECTED", "VALUE"}, rows)
	}
	return nil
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
