// Package terminal writes the plugin's output. Text from manifests and
// registries passes through it, and no control character does.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	wording "github.com/winfit/winfit/policy/text"
)

// Tone is an ANSI colour.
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
	// width is zero where lines are not wrapped.
	width int
	err   error
}

// New colours only a terminal, and none under NO_COLOR. It wraps to a terminal's
// width, or to $COLUMNS. Other output keeps a row on a line, for grep.
func New(out io.Writer) *Writer {
	w := &Writer{out: out, colour: printers.AllowsColorOutput(out)}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil {
		w.width = max(columns, 0)
	} else if file, ok := out.(*os.File); ok {
		w.width, _, _ = term.GetSize(int(file.Fd())) // zero unless it is a terminal
	}
	return w
}

// Err returns the first error in writing.
func (w *Writer) Err() error { return w.err }

func (w *Writer) write(text string) {
	if w.err == nil {
		_, w.err = io.WriteString(w.out, text)
	}
}

func (w *Writer) paint(tone Tone, text string) string {
	if !w.colour {
		return wording.Printable(text)
	}
	return "\x1b[" + string(tone) + "m" + wording.Printable(text) + "\x1b[0m"
}

// Linef writes one line of prose.
func (w *Writer) Linef(format string, args ...any) { w.Toned(Plain, fmt.Sprintf(format, args...)) }

// Toned writes one in a colour. If it is wrapped, the rest hangs under its start.
func (w *Writer) Toned(tone Tone, text string) {
	words := strings.TrimLeft(text, " ")
	indent := text[:len(text)-len(words)]
	for i, line := range w.wrap(words, len(indent)+len(hangingIndent)) {
		if i == 1 {
			indent += hangingIndent
		}
		if tone != Plain {
			line = w.paint(tone, line)
		}
		w.write(indent + line + "\n")
	}
}

const hangingIndent = "  "

// wrap returns text as the lines that fit to the right of a column.
func (w *Writer) wrap(text string, column int) []string {
	text = wording.Printable(text)
	if w.width == 0 {
		return []string{text}
	}
	return strings.Split(wordwrap.WrapString(text, uint(max(w.width-column, narrowestText))), "\n")
}

// Block writes lines with an indent, as they are.
func (w *Writer) Block(indent, text string) {
	for line := range strings.Lines(text) {
		w.write(indent + wording.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
}

// Progress rewrites the last line of a terminal. An empty text clears it.
func (w *Writer) Progress(text string) {
	if !printers.IsTerminal(w.out) {
		return
	}
	// A line that wraps could not be rewritten.
	room := max(w.width, narrowestText) - 1
	w.write(fmt.Sprintf("\r%-*.*s\r", room, room, wording.Printable(text)))
}

// EscapeControls is for YAML and JSON, where a control character can stand only
// within a string or a comment. JSON leaves some as they are, which YAML refuses.
func EscapeControls(document []byte) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if strings.ContainsRune("\n\t", r) || !unicode.IsControl(r) {
			escaped = utf8.AppendRune(escaped, r)
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
	}
	return escaped
}

// Document writes YAML or JSON.
func (w *Writer) Document(text []byte) { w.write(string(EscapeControls(text))) }

// File writes a user's own file back: its very bytes to a pipe or a file, and its text to a terminal.
func (w *Writer) File(text, encoded string) {
	if printers.IsTerminal(w.out) {
		w.Document([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)))
	} else {
		w.write(encoded)
	}
}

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

// Some joins the first few names for a table, or all of them.
func Some(names []string, all bool) string {
	switch {
	case len(names) == 0:
		return "-"
	case all:
		return strings.Join(names, ",")
	default:
		return wording.FirstFew(names, 3)
	}
}
