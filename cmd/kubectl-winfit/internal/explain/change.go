package explain

import (
	"cmp"

	"github.com/aymanbagabas/go-udiff"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
)

func (item *Item) printInjected(out *terminal.Writer) {
	var rows []terminal.Row
	for _, field := range item.injected {
		rows = append(rows, terminal.Row{Tone: terminal.Plain, Cells: []string{field.Name, field.Value}})
	}
	if len(rows) > 0 {
		out.Linef("")
		out.Table("  ", []string{"INJECTED", "VALUE"}, rows)
	}
}

func (item *Item) printDiff(out *terminal.Writer) error {
	written, err := terminal.ToYAML(item.written)
	if err != nil {
		return err
	}
	admitted, err := terminal.ToYAML(item.Pod)
	out.Linef("")
	out.Block("  ", cmp.Or(udiff.Unified("as written", "as admitted", string(written), string(admitted)), "The pod is unchanged."))
	return err
}
