package terminal

import (
	"strings"
	"unicode/utf8"

	"github.com/winfit/winfit/policy/text"
)

const (
	gap = 3
	// narrowestText is the least width that a sentence is wrapped to.
	narrowestText = 40
)

// Row is a table's row, whose first cell has a tone.
type Row struct {
	Tone  Tone
	Cells []string
}

// Table writes aligned columns under a header. The last column is wrapped: in
// its place if there is room, and otherwise under the rest of its row.
func (w *Writer) Table(indent string, header []string, rows []Row) {
	rows = append([]Row{{Plain, header}}, rows...)
	last := len(header) - 1
	widths := make([]int, last)
	lastColumn := len(indent)
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], utf8.RuneCountInString(row.Cells[i])+gap)
		}
		lastColumn += widths[i]
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row.Cells[:last] {
			shown := text.Printable(cell)
			if i == 0 && row.Tone != Plain {
				shown = w.paint(row.Tone, cell)
			}
			line += shown + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
		}
		column := lastColumn
		tail := row.Cells[last]
		if room := w.width - column; w.width > 0 && room < min(narrowestText, utf8.RuneCountInString(tail)) {
			w.writeLine(strings.TrimRight(line, " "))
			column = len(indent) + 2*len(hangingIndent)
			line = strings.Repeat(" ", column)
		}
		for _, part := range w.wrap(tail, column) {
			w.writeLine(strings.TrimRight(line+part, " "))
			line = strings.Repeat(" ", column)
		}
	}
}
