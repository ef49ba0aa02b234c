package rewrite

import (
	"slices"
	"strings"
)

// span is an entry of a flow collection. after is past its comma, if it has one.
type span struct{ start, end, after int }

func (s span) hasComma() bool { return s.after > s.end }

func isOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// scanFlow returns the entries of the collection at an offset, and its end. The parser tells only where nodes start.
func (s *source) scanFlow(offset int) (entries []span, end int) {
	depth := 0
	inPlain := false
	current := span{start: -1}
	for i := offset + strings.IndexAny(s.text[offset:], "[{") + 1; i < len(s.text); {
		c := s.text[i]
		next := i + 1
		switch {
		case isOneOf(c, " \t\r\n"):
			i++
			continue
		case c == '#' && (!inPlain || s.blanksBefore(i) < i):
			i = s.nextLine(i)
			inPlain = false
			continue
		case depth == 0 && c == ',':
			entries = append(entries, span{current.start, current.end, next})
			current = span{start: -1}
			inPlain = false
			i++
			continue
		case depth == 0 && isOneOf(c, "]}"):
			if current.start >= 0 {
				entries = append(entries, current)
			}
			return entries, next
		}
		next, inPlain = s.step(i, inPlain)
		depth += strings.Count("[{", s.text[i:i+1]) - strings.Count("]}", s.text[i:i+1])
		if current.start < 0 {
			current.start = i
		}
		current.end = next
		current.after = next
		i = next
	}
	return entries, len(s.text)
}

// step passes one character or token. Within a plain scalar, a quote is only a character.
func (s *source) step(i int, inPlain bool) (next int, stillPlain bool) {
	const ends = " \t\r\n,[]{}"
	switch c := s.text[i]; {
	case !inPlain && isOneOf(c, `"'`):
		return s.quotedEnd(i), false
	case !inPlain && isOneOf(c, "&!"):
		return i + strings.IndexAny(s.text[i:], ends), false
	case c == ':':
		return i + 1, inPlain && !isOneOf(s.text[i+1], ends)
	default:
		return i + 1, !isOneOf(c, ends)
	}
}

func (s *source) quotedEnd(open int) int {
	quote := s.text[open]
	for i := open + 1; i < len(s.text); i++ {
		switch c := s.text[i]; {
		case quote == '"' && c == '\\', quote == '\'' && strings.HasPrefix(s.text[i:], "''"):
			i++
		case c == quote:
			return i + 1
		}
	}
	return len(s.text)
}

func (e *editor) editFlow(p place, c *change) {
	spans, _ := e.scanFlow(e.starts[p.node])
	if len(spans) != len(c.entries) {
		return
	}
	last := len(spans) - 1
	lastKept := -1
	for i, s := range spans {
		switch {
		case !c.removed[i]:
			lastKept = i
		case i == last && lastKept >= 0:
			e.cut(s.start, s.after, e.blanksBefore(s.start), s.after)
		default:
			e.cut(s.start, s.after, s.start, e.blanksAfter(s.after))
		}
	}
	if len(c.added) > 0 {
		e.addToFlow(c, spans[last], lastKept == last)
	} else if kept := spans[lastKept]; lastKept != last && !spans[last].hasComma() {
		e.splice(kept.after-1, kept.after, "")
	}
}

func (e *editor) addToFlow(c *change, last span, lastStays bool) {
	onOwnLines := e.hasOwnLines(last.start, last.after)
	indent := e.indentAt(last.start)
	// KYAML writes a list of objects as [{ ... }, { ... }].
	isCuddled := !onOwnLines && e.leadsLine(last.end-1)
	if isCuddled {
		indent = e.indentAt(last.end - 1)
	}
	texts := make([]string, len(c.added))
	for i, added := range c.added {
		texts[i] = e.flow(added, indent, onOwnLines || isCuddled)
	}
	comma := ""
	if last.hasComma() {
		comma = ","
	}
	needsComma := lastStays && !last.hasComma()
	if needsComma && onOwnLines && c.added[0].key != nil {
		// After the last key, they would change its line by a comma.
		at := e.lineStart(last.start)
		e.splice(at, at, indent+strings.Join(texts, ","+e.lineEnd+indent)+","+e.lineEnd)
		return
	}
	if needsComma {
		e.splice(last.end, last.end, ",")
	}
	switch at := e.nextLine(last.after); {
	case onOwnLines:
		e.splice(at, at, indent+strings.Join(texts, ","+e.lineEnd+indent)+comma+e.lineEnd)
	case slices.Contains(c.removed, false):
		e.splice(last.after, last.after, " "+strings.Join(texts, ", ")+comma)
	default:
		e.splice(last.after, last.after, strings.Join(texts, ", ")+comma)
	}
}

func (e *editor) replaceInFlow(p place, want value) {
	start := e.starts[p.node]
	end, _ := e.inlineEnd(p)
	text := e.inline(want, p)
	pastComma := len(e.text) - len(strings.TrimPrefix(e.text[end:], ","))
	if hasEntries(want) && e.hasOwnLines(p.start, pastComma) {
		text = e.flow(entry{value: want}, e.indentAt(p.start), true)
	}
	if start == end {
		text = " " + text
	}
	e.splice(start, end, text)
}
