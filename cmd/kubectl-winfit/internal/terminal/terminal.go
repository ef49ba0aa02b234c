// Package terminal writes the plugin's output. Text from manifests and
// registries passes through it, and no control character does.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// Tone is an ANSI colour. All have two digits, so that they widen a column alike.
type Tone string

// The tones.
const (
	Plain   Tone = "39"
	Good    Tone = "32"
	Warning Tone = "33"
	Bad     Tone = "31"
)

// Writer keeps the first error of the stream under it.
type Writer struct {
	out    io.Writer
	colour bool
	err    error
}

// New colours only a terminal, and none under NO_COLOR.
func New(out io.Writer) *Writer { return &Writer{out: out, colour: printers.AllowsColorOutput(out)} }

// Err returns the first error in writing.
func (w *Writer) Err() error { return w.err }

func (w *Writer) write(text string) {
	if w.err == nil {
		_, w.err = io.WriteString(w.out, text)
	}
}

func clean(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

func (w *Writer) paint(tone Tone, text string) string {
	if !w.colour {
		return clean(text)
	}
	return "\x1b[" + string(tone) + "m" + clean(text) + "\x1b[0m"
}

// Linef writes one line.
func (w *Writer) Linef(format string, args ...any) {
	w.write(clean(fmt.Sprintf(format, args...)) + "\n")
}

// Toned writes one line in a colour.
func (w *Writer) Toned(tone Tone, text string) { w.write(w.paint(tone, text) + "\n") }

// Block writes lines with an indent.
func (w *Writer) Block(indent, text string) {
	for line := range strings.Lines(text) {
		w.Linef("%s%s", indent, strings.TrimSuffix(line, "\n"))
	}
}

// Progress rewrites the last line of a terminal. An empty text clears it.
func (w *Writer) Progress(text string) {
	if printers.IsTerminal(w.out) {
		w.write(fmt.Sprintf("\r%-50s\r", clean(text)))
	}
}

// Row is a table's row, whose first cell has a tone.
type Row struct {
	Tone  Tone
	Cells []string
}

// Table writes aligned columns under a header.
func (w *Writer) Table(indent string, header []string, rows []Row) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range append([]Row{{Plain, header}}, rows...) {
		line := indent + w.paint(row.Tone, row.Cells[0])
		for _, cell := range row.Cells[1:] {
			line += "\t" + clean(cell)
		}
		fmt.Fprintln(columns, line)
	}
	_ = columns.Flush() // a strings.Builder does not fail
	for line := range strings.Lines(text.String()) {
		w.write(strings.TrimRight(line, " \n") + "\n")
	}
}

// EscapeControls is for YAML and JSON, where a control character can stand only
// within a string or a comment. JSON leaves some as they are, which YAML refuses.
func EscapeControls(document []byte) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r == '\n' || r == '\t' || !unicode.IsControl(r) {
			escaped = utf8.AppendRune(escaped, r)
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
	}
	return escaped
}

// Document writes YAML or JSON.
func (w *Writer) Document(text []byte) { w.write(string(EscapeControls(text))) }

// Encode writes a value as JSON or as YAML.
func Encode[T any](w *Writer, value T, asYAML bool) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	text := buffer.Bytes()
	if err == nil && asYAML {
		text, err = yaml.JSONToYAML(EscapeControls(text))
	}
	w.Document(text)
	return err
}

// Some joins the first few names, or all of them.
func Some(names []string, all bool) string {
	const shown = 3
	switch {
	case len(names) == 0:
		return "-"
	case len(names) > shown && !all:
		return fmt.Sprintf("%s +%d", strings.Join(names[:shown], ","), len(names)-shown)
	default:
		return strings.Join(names, ",")
	}
}
