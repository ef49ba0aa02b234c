package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

// File is a stream of YAML documents or JSON values.
type File struct {
	Name string
	// Objects are in order, with Lists taken apart.
	Objects   []*Object
	documents []*document
	aliases   aliasBudget
}

// document keeps its text, so that a file can be written back with only the edits changed.
type document struct {
	separator, text string
	isJSON          bool
	// value is the text as JSON.
	value []byte
}

// Parse reads UTF-8 text with Unix line ends.
func Parse(name, text string) (*File, error) {
	file := &File{Name: name, aliases: maxAliasedBytes}
	separators := regexp.MustCompile(`\A\x{FEFF}?---([ \t]*(#.*)?(\n|\z)|[ \t]+)`)
	separator, start, startLine, offset, line := "", 0, 1, 0, 1
	for current := range strings.Lines(text) {
		if next := separators.FindString(current); next != "" {
			if err := file.add(separator, text[start:offset], startLine); err != nil {
				return nil, err
			}
			separator, start, startLine = next, offset+len(next), line+strings.Count(next, "\n")
		}
		offset, line = offset+len(current), line+1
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
	documents[0].separator = strings.TrimPrefix(separator, "\uFEFF")
	for _, d := range documents {
		if f.Objects, err = appendObjects(f.Objects, &Object{Origin: origin(), JSON: d.value, document: d}, 0); err != nil {
			return err
		}
		f.documents = append(f.documents, d)
	}
	return nil
}

// decode returns at least one document.
func (f *File) decode(text string, line int) ([]*document, error) {
	var documents []*document
	for values := json.NewDecoder(strings.NewReader(text)); strings.HasPrefix(strings.TrimSpace(text), "{"); {
		var value json.RawMessage
		err := values.Decode(&value)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil && documents != nil {
			return nil, fmt.Errorf("after JSON value %d: %w", len(documents), err)
		}
		if err != nil {
			// YAML's flow style starts with a brace too.
			break
		}
		documents = append(documents, &document{text: string(value) + "\n", isJSON: true, value: value})
	}
	if err := f.aliases.spend(text); err != nil {
		return nil, err
	}
	value, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		// Read again at its place in the file, so that the error has the file's line.
		_, err = yaml.YAMLToJSON([]byte(strings.Repeat("\n", line-1) + strings.TrimPrefix(text, "\uFEFF")))
		if strings.Contains(text, "{{") {
			err = fmt.Errorf("%w; if this is a template, render it first", err)
		}
	}
	return []*document{{text: text, value: value}}, err
}
