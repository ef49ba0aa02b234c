package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rewrite"
)

// File is a stream of YAML documents or JSON values.
type File struct {
	Name string
	// Objects are in order, with Lists taken apart.
	Objects   []*Object
	documents []*document
	aliases   aliasBudget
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
	file := &File{Name: name, aliases: maxAliasedBytes}
	separators := regexp.MustCompile(`\A\x{FEFF}?---([ \t]*(#[^\r\n]*)?(\r\n|\n|\r|\z)|[ \t]+)`)
	separator := ""
	start := 0
	startLine := 1
	offset := 0
	line := 1
	for current := range lines(text) {
		if next := separators.FindString(current); next != "" {
			if err := file.add(separator, text[start:offset], startLine); err != nil {
				return nil, err
			}
			separator = next
			start = offset + len(next)
			startLine = line + countLineEnds(next)
		}
		offset += len(current)
		line++
	}
	if err := file.add(separator, text[start:], startLine); err != nil {
		return nil, err
	}
	return file, nil
}

func (f *File) add(separator, text string, line int) error {
	if separator == "" && text == "" {
		return nil
	}
	documents, err := f.decode(text, line)
	origin := func() string { return fmt.Sprintf("%s, document %d (line %d)", f.Name, len(f.documents)+1, line) }
	if err != nil {
		return fmt.Errorf("%s: %w", origin(), err)
	}
	documents[0].separator = separator
	for _, d := range documents {
		d.file = f
		d.line = line
		if f.Objects, err = appendObjects(f.Objects, &Object{Origin: origin(), JSON: d.value, document: d}, 0); err != nil {
			return err
		}
		f.documents = append(f.documents, d)
		line += countLineEnds(d.text)
	}
	return nil
}

// decode returns at least one document. Together they have all of the text.
func (f *File) decode(text string, line int) ([]*document, error) {
	if documents, err := decodeJSON(text); documents != nil || err != nil {
		return documents, err
	}
	valid := rewrite.Valid(text)
	if err := f.aliases.spend(valid); err != nil {
		return nil, err
	}
	value, err := yaml.YAMLToJSON([]byte(valid))
	if err != nil {
		// Read again at its place in the file, so that the error has the file's line.
		_, err = yaml.YAMLToJSON([]byte(strings.Repeat("\n", line-1) + strings.TrimPrefix(valid, "\uFEFF")))
		if strings.Contains(text, "{{") {
			err = fmt.Errorf("%w; if this is a template, render it first", err)
		}
	}
	return []*document{{text: text, value: value}}, err
}

// decodeJSON returns nothing for text that does not start with a JSON object. YAML's flow style starts with a brace too.
func decodeJSON(text string) (documents []*document, _ error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, nil
	}
	values := json.NewDecoder(strings.NewReader(text))
	for start := 0; ; {
		var value json.RawMessage
		switch err := values.Decode(&value); {
		case err != nil && documents == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			documents[len(documents)-1].text += text[start:]
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("after JSON value %d: %w", len(documents), err)
		}
		end := int(values.InputOffset())
		documents = append(documents, &document{text: text[start:end], isJSON: true, value: []byte(rewrite.Valid(string(value)))})
		start = end
	}
}

// hasContent is false for a file of nothing but blanks, comments and separators. An empty List is content.
func (f *File) hasContent() bool {
	return slices.ContainsFunc(f.documents, func(d *document) bool { return !isNothing(d.value) })
}

func isNothing(value []byte) bool { return string(value) == "null" || string(value) == "{}" }
