package rewrite

import (
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
)

// dashBefore finds the dash of an item, which a comment may have put on an earlier line.
func (s *source) dashBefore(item int) int {
	for line := s.lineStart(item); line > s.lines[0]; line = s.lineStart(line - 1) {
		if first := s.blanksAfter(line); first < item && s.text[first] == '-' {
			return first
		}
	}
	return item
}

func (s *source) column(offset int) int { return offset - s.lineStart(offset) }

// endOf returns the start of the line after an entry. Blank lines, and comments no deeper than the entry, belong to what follows.
func (s *source) endOf(p place) int {
	end := p.limit
	for {
		line := s.lineStart(end - 1)
		words := strings.TrimSpace(s.text[line:end])
		isOuterComment := strings.HasPrefix(words, "#") && len(s.indentAt(line)) <= s.column(p.start)
		switch {
		case line <= p.start:
			return end
		case words == "", words == "...", isOuterComment:
			end = line
		default:
			return end
		}
	}
}

func (e *editor) editBlock(c *change) {
	for i, entry := range c.entries {
		if c.removed[i] {
			e.splice(e.lineStart(entry.start), e.endOf(entry), "")
		}
	}
	last := c.entries[len(c.entries)-1]
	at := e.endOf(last)
	if e.beforeLast && last.key != nil && e.leadsLine(last.start) {
		at = e.lineStart(last.start)
	}
	for _, added := range c.added {
		e.splice(at, at, e.block(added, e.column(last.start)))
	}
}

func (e *editor) replaceInBlock(p place, want value) {
	start := e.starts[p.node]
	column := e.column(p.start)
	end, isInline := e.inlineEnd(p)
	switch {
	case !isInline && p.key != nil:
		e.splice(p.start, e.endOf(p), e.block(entry{&p.key.Value, want}, column)[column:])
	case !isInline:
		e.splice(p.start, e.endOf(p), e.block(entry{value: want}, column)[column:])
	case p.key != nil && hasEntries(want):
		// The key's line stays, with its comment.
		_, below, _ := strings.Cut(e.block(entry{&p.key.Value, want}, column), e.lineEnd)
		e.cut(start, end, e.blanksBefore(start), end)
		e.splice(e.nextLine(end), e.nextLine(end), below)
	case start == end:
		e.splice(start, end, " "+e.inline(want, p))
	default:
		e.splice(start, end, e.inline(want, p))
	}
}

// cut removes the lines of a span that has them to itself, and otherwise the span from one offset to another.
func (e *editor) cut(start, end, from, to int) {
	if e.hasOwnLines(start, end) {
		from = e.lineStart(start)
		to = e.nextLine(end)
	}
	e.splice(from, to, "")
}

// inlineEnd returns false for a block collection, and for a scalar that goes on over lines with no quotes.
func (s *source) inlineEnd(p place) (end int, isInline bool) {
	node := p.node
	start := s.starts[p.node]
	switch {
	case isFlow(node):
		_, end = s.scanFlow(start)
		return end, true
	case node.Kind == yamlnode.AliasNode:
		return start + len("*"+node.Value), true
	case node.Kind != yamlnode.ScalarNode || node.Style&(yamlnode.LiteralStyle|yamlnode.FoldedStyle) != 0:
		return 0, false
	case node.Style&(yamlnode.SingleQuotedStyle|yamlnode.DoubleQuotedStyle) != 0:
		return s.quotedEnd(start + strings.IndexAny(s.text[start:], `"'`)), true
	}
	if node.Anchor != "" {
		start = s.blanksAfter(start + len("&"+node.Anchor))
	}
	return start + len(node.Value), strings.HasPrefix(s.text[start:], node.Value)
}
