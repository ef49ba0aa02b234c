package manifest

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/parallel"
)

// File is a stream of YAML documents or JSON values.
type File struct {
	Name string
	// Objects are in order, with Lists taken apart.
	Objects   []*Object
	documents []*document
	// expansion is what the parameters of OpenShift Templates may still add.
	expansion aliasBudget
	// path is as the user gave it. A kustomization has one, but no lines.
	path        string
	isGenerated bool
	// mark is the byte order mark that the file began with.
	mark byteOrderMark
}

// document keeps its text, so that a file can be written back with only the edits changed.
type document struct {
	file            *File
	separator, text string
	// line is the one that text starts on.
	line   int
	isJSON bool
	// value is the text as JSON, and root is its nodes, once an item's line has been asked for.
	value []byte
	root  *yamlnode.Node
	// itemLines counts the lines before each item, in a List that was read item by item.
	itemLines []int
}

// lines yields each with its end, which is LF, CRLF or CR.
func lines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end := strings.IndexAny(text, "\r\n") + 1
			if end == 0 {
				end = len(text)
			} else if strings.HasPrefix(text[end-1:], "\r\n") {
				end++
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

func countLineEnds(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

// Parse reads UTF-8 text.
func Parse(name, text string) (*File, error) {
	file := &File{Name: name, expansion: maxAliasedBytes}
	pieces, err := split(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	reader := newPieceReader()
	read := parallel.Map(pieces, reader.read)
	for i, p := range pieces {
		if err := file.add(p, read[i]); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// piece is the text from one separator to the next.
type piece struct {
	separator, text string
	line            int
}

func split(text string) (pieces []piece, _ error) {
	separators := regexp.MustCompile(`\A\x{FEFF}?---([ \t]*(#[^\r\n]*)?(\r\n|\n|\r|\z)|[ \t]+)`)
	open := piece{line: 1}
	start := 0
	offset := 0
	line := 1
	endPiece := func() {
		if open.text = text[start:offset]; open.separator != "" || open.text != "" {
			pieces = append(pieces, open)
		}
	}
	for current := range lines(text) {
		if len(pieces) > maxObjects {
			return nil, errTooManyObjects
		}
		// The expression is too slow to try on every line.
		if strings.HasPrefix(strings.TrimPrefix(current, "\uFEFF"), "---") && separators.MatchString(current) {
			endPiece()
			separator := separators.FindString(current)
			open = piece{separator: separator, line: line + countLineEnds(separator)}
			start = offset + len(separator)
		}
		offset += len(current)
		line++
	}
	endPiece()
	return pieces, checkFileValues(pieces)
}

func (f *File) add(p piece, read readPiece) error {
	line := p.line
	origin := func() string { return fmt.Sprintf("%s, document %d (line %d)", f.Name, len(f.documents)+1, line) }
	if read.err != nil {
		return fmt.Errorf("%s: %w", origin(), read.err)
	}
	read.documents[0].separator = p.separator
	for _, d := range read.documents {
		d.file = f
		d.line = line
		var err error
		if f.Objects, err = appendObjects(f.Objects, &Object{Origin: origin(), JSON: d.value, document: d}, 0); err != nil {
			return err
		}
		f.documents = append(f.documents, d)
		line += countLineEnds(d.text)
	}
	return nil
}

// hasContent is false for a file of nothing but blanks, comments and separators. An empty List is content.
func (f *File) hasContent() bool {
	return slices.ContainsFunc(f.documents, func(d *document) bool { return !isNothing(d.value) })
}

func isNothing(value []byte) bool { return string(value) == "null" || string(value) == "{}" }
