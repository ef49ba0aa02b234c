// Package rewrite gives a YAML or JSON document a new value, and keeps every byte
// that need not change. YAML libraries write a whole document anew.
//
//	rewrite.go  the entry point, which checks its own result
//	source.go   where lines and nodes are in the text
//	compare.go  which entries come, go and change
//	block.go    the edits for block style
//	flow.go     those for flow style, KYAML and JSON
//	render.go   new values, in the document's manner
package rewrite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// value is decoded JSON: an object, a list or a scalar.
type (
	value  = any
	object = map[string]value
	list   = []value
)

// splice replaces the bytes from start to end.
type splice struct {
	start, end int
	text       string
}

type editor struct {
	*source
	style
	// beforeLast puts new keys before a mapping's last, which may be a scalar that takes in the lines after it.
	beforeLast bool

	splices []splice
	// An alias stays only while its anchor is there, and has the value that the alias should have.
	changedAnchors map[*yamlnode.Node]value
	goneAnchors    map[*yamlnode.Node]bool
}

// Document takes a document's text with its value as JSON, and the value that it should have.
func Document(text string, was, want []byte) (string, error) {
	manner := styleOf(text)
	ended := text
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		ended += manner.lineEnd
	}
	source, err := newSource(ended)
	var before, after value
	if err = errors.Join(err, decode(was, &before), decode(want, &after)); err != nil {
		return "", err
	}
	for _, beforeLast := range []bool{false, true} {
		e := &editor{source: source, style: manner, beforeLast: beforeLast, changedAnchors: map[*yamlnode.Node]value{}, goneAnchors: map[*yamlnode.Node]bool{}}
		e.compare(place{node: source.root, limit: len(ended)}, before, after)
		if edited := strings.TrimSuffix(e.spliced(), ended[len(text):]); manner.reads(edited, want) {
			return edited, nil
		}
	}
	return "", errors.New("it cannot be edited without changing its meaning; write its keys and merges more plainly, or convert it to JSON")
}

func decode(text []byte, into *value) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// reads reports whether Kubernetes would read some text as a value.
func (s style) reads(text string, want []byte) bool {
	got := []byte(Valid(text))
	err := error(nil)
	if !s.isJSON {
		got, err = yaml.YAMLToJSON(got)
	}
	return err == nil && jsonpatch.Equal(got, want)
}

func (e *editor) splice(start, end int, text string) {
	e.splices = append(e.splices, splice{start, end, text})
}

// spliced keeps the order of insertions at one place, where an inner collection's comes first.
func (e *editor) spliced() string {
	slices.SortStableFunc(e.splices, func(a, b splice) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	var out strings.Builder
	done := 0
	for _, s := range e.splices {
		out.WriteString(e.text[done:max(done, s.start)] + s.text)
		done = max(done, s.end)
	}
	return out.String() + e.text[done:]
}
