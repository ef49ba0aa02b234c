// Package terminal writes the plugin's output. Text from manifests and
// registries passes through it, and no control character does.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"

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

// writeLine keeps a line from reading as a command to the runner of GitHub Actions or Azure Pipelines.
func (w *Writer) writeLine(line string) {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", ": :", 1)
	}
	if strings.Contains(line, "##") {
		line = strings.NewReplacer("##[", "## [", "##vso[", "## vso[").Replace(line)
	}
	w.write(line + "\n")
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
		w.writeLine(indent + line)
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
		w.writeLine(indent + wording.Printable(strings.TrimSuffix(line, "\n")))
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
