package rewrite

import (
	"encoding/json"
	"errors"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	yamlnode "go.yaml.in/yaml/v3"
)

const blanks = " \t"

// source is a document whose nodes can be found in its text.
type source struct {
	text       string
	root       *yamlnode.Node
	hasAliases bool
	// lines holds the start of each, and then the end of the text.
	lines  []int
	starts map[*yamlnode.Node]int
}

// Valid replaces each byte that is not UTF-8 by one character, so that columns stay as they are.
func Valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// Parse returns the top node of a YAML or JSON document, for its positions.
func Parse(text string) (*yamlnode.Node, error) {
	text = Valid(text)
	if json.Valid([]byte(text)) {
		// JSON allows these in a string, and YAML does not.
		text = regexp.MustCompile(`\\u[dD]`).ReplaceAllLiteralString(text, `\u0`)
		text = regexp.MustCompile(`[\x7f-\x84\x86-\x9f]`).ReplaceAllLiteralString(text, "?")
		text = strings.ReplaceAll(text, "\t", " ")
	}
	var document yamlnode.Node
	if err := yamlnode.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errors.New("the document is empty")
	}
	return document.Content[0], nil
}

func newSource(text string) (*source, error) {
	root, err := Parse(text)
	if err != nil {
		return nil, err
	}
	s := &source{text: text, root: root, starts: map[*yamlnode.Node]int{}}
	s.lines = []int{len(text) - len(strings.TrimPrefix(text, "\uFEFF"))}
	// These are the line ends that the parser counts.
	for _, end := range regexp.MustCompile(`\r\n|[\n\r\x{85}\x{2028}\x{2029}]`).FindAllStringIndex(text, -1) {
		s.lines = append(s.lines, end[1])
	}
	s.locate(root, &cursor{})
	return s, nil
}

// cursor only moves on within a line, since one line may hold a whole file.
type cursor struct{ line, column, offset int }

func (s *source) locate(node *yamlnode.Node, at *cursor) {
	if node.Line != at.line || node.Column < at.column {
		*at = cursor{node.Line, 1, s.lines[min(node.Line, len(s.lines))-1]}
	}
	for ; at.column < node.Column; at.column++ {
		_, size := utf8.DecodeRuneInString(s.text[at.offset:])
		at.offset += size
	}
	s.starts[node] = at.offset
	if node.Kind == yamlnode.AliasNode {
		s.hasAliases = true
	}
	for _, child := range node.Content {
		s.locate(child, at)
	}
}

func (s *source) lineStart(offset int) int {
	return s.lines[max(0, sort.SearchInts(s.lines, offset+1)-1)]
}

// nextLine returns the start of the line after that of an offset.
func (s *source) nextLine(offset int) int {
	return s.lines[min(sort.SearchInts(s.lines, offset+1), len(s.lines)-1)]
}

// indentAt returns the blanks that an offset's line starts with.
func (s *source) indentAt(offset int) string {
	line := s.text[s.lineStart(offset):]
	return line[:len(line)-len(strings.TrimLeft(line, blanks))]
}

func (s *source) leadsLine(offset int) bool {
	return s.lineStart(offset)+len(s.indentAt(offset)) == offset
}

// endsLine reports whether at most a comment follows an offset.
func (s *source) endsLine(offset int) bool {
	return strings.ContainsRune("#\r\n", rune(s.text[s.blanksAfter(offset)]))
}

func (s *source) blanksBefore(offset int) int { return len(strings.TrimRight(s.text[:offset], blanks)) }

func (s *source) blanksAfter(offset int) int {
	return len(s.text) - len(strings.TrimLeft(s.text[offset:], blanks))
}

// hasOwnLines reports whether a span shares its lines with nothing but blanks and a comment.
func (s *source) hasOwnLines(start, end int) bool { return s.leadsLine(start) && s.endsLine(end) }
