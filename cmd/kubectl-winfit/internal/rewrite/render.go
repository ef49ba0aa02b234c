package rewrite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
	"sigs.k8s.io/yaml/kyaml"
)

// style is the manner in which a document is written. Its methods render values that
// came from JSON, which cannot fail, and the whole result is read again in any case.
type style struct {
	isJSON  bool
	lineEnd string
	// step is one level of indentation.
	step string
	// flushDashes is set if a sequence is no deeper than its key.
	flushDashes bool
}

func styleOf(text string) style {
	s := style{isJSON: json.Valid([]byte(text)), lineEnd: cmp.Or(regexp.MustCompile(`\r\n|\n|\r`).FindString(text), "\n"), step: "  "}
	if indented := regexp.MustCompile(`[\r\n]( {2,8}|\t)[\w"]`).FindStringSubmatch(text); indented != nil {
		s.step = indented[1]
	}
	firstList := regexp.MustCompile(`[\r\n]([ -]*)[^ #\r\n]+: *[\r\n]+( *)- `).FindStringSubmatch(text)
	s.flushDashes = firstList == nil || len(firstList[1]) == len(firstList[2])
	return s
}

func hasEntries(v value) bool {
	members, _ := v.(object)
	items, _ := v.(list)
	return len(members)+len(items) > 0
}

// block returns the lines of an entry in block style.
func (s style) block(e entry, column int) string {
	indent := strings.Repeat(" ", column)
	word := "-"
	if e.key != nil {
		word = s.plainOrQuoted(*e.key) + ":"
	}
	members, _ := e.value.(object)
	items, isList := e.value.(list)
	text, isString := e.value.(string)
	switch {
	case isString:
		return indent + word + " " + s.plainOrQuoted(text) + s.lineEnd
	case !hasEntries(e.value):
		return indent + word + " " + s.json(e.value, false) + s.lineEnd
	case e.key == nil:
		column += len("- ")
	case !isList || !s.flushDashes:
		column += max(2, len(s.step))
	}
	var below strings.Builder
	for _, key := range slices.Sorted(maps.Keys(members)) {
		below.WriteString(s.block(entry{&key, members[key]}, column))
	}
	for _, item := range items {
		below.WriteString(s.block(entry{value: item}, column))
	}
	if e.key == nil {
		return indent + "- " + below.String()[column:]
	}
	return indent + word + s.lineEnd + below.String()
}

// flow returns an entry in flow style. Any lines after the first have an indent.
func (s style) flow(e entry, indent string, onLines bool) string {
	text := s.json(e.value, onLines)
	if !s.isJSON && hasEntries(e.value) {
		encoded, _ := (&kyaml.Encoder{Compact: !onLines}).Marshal(e.value)
		text = strings.TrimSpace(string(encoded))
	}
	text = strings.ReplaceAll(text, "\n", s.lineEnd+indent)
	if e.key != nil {
		text = s.plainOrQuoted(*e.key) + ": " + text
	}
	return text
}

// inline returns a value on one line. A string goes without quotes if the old one did, and it can.
func (s style) inline(v value, old place) string {
	if text, isString := v.(string); isString && old.node.Style == 0 {
		return s.plainOrQuoted(text)
	}
	return s.flow(entry{value: v}, "", false)
}

// plainOrQuoted quotes what Kubernetes' YAML 1.1 would misread, such as "yes".
func (s style) plainOrQuoted(text string) string {
	if s.isJSON || strings.ContainsAny(text, ",[]{}?") {
		return s.json(text, false)
	}
	if plain, _ := yaml.Marshal(text); string(plain) == text+"\n" {
		return text
	}
	return s.json(text, false)
}

func (s style) json(v value, onLines bool) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if onLines {
		encoder.SetIndent("", s.step)
	}
	_ = encoder.Encode(v)
	return strings.TrimSpace(text.String())
}
