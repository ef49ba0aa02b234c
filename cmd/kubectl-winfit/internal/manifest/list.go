package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/parallel"
)

// readByItem reads a large List in block style, as kubectl get writes it, without ever parsing it whole.
// It returns nil for any other text, and if an item cannot be read alone, as one that holds another's alias cannot.
func (r *pieceReader) readByItem(text string) (*document, error) {
	const large = 64 << 10
	if len(text) < large {
		return nil, nil
	}
	list := cutItems(text)
	if len(list.items) == 0 {
		return nil, nil
	}
	if r.items.Add(int64(len(list.items))) > maxObjects {
		return nil, errTooManyObjects
	}
	var fields map[string]json.RawMessage
	if rest, err := r.toJSON(list.rest); err != nil || json.Unmarshal(rest, &fields) != nil || string(fields["items"]) != "null" {
		return nil, nil //nolint:nilerr // the whole has the error, with its line
	}
	items := parallel.Map(list.items, func(item string) []byte {
		// An item alone is a sequence of one.
		sequence, _ := r.toJSON(item)
		return bytes.TrimSuffix(bytes.TrimPrefix(sequence, []byte("[")), []byte("]"))
	})
	if i := slices.IndexFunc(items, func(item []byte) bool { return len(item) == 0 }); i >= 0 {
		return nil, r.errorOfItem(text, list, i)
	}
	delete(fields, "items")
	head, err := json.Marshal(fields)
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	items[0] = slices.Concat(head[:len(head)-1], []byte(`,"items":[`), items[0])
	items[len(items)-1] = append(items[len(items)-1], "]}"...)
	return &document{text: text, value: bytes.Join(items, []byte(",")), itemLines: list.lines}, nil
}

// errorOfItem returns nil if the List is small enough to be read whole instead.
func (r *pieceReader) errorOfItem(text string, list blockList, i int) error {
	if yamlValues(text) <= maxObjectValues {
		return nil
	}
	_, err := r.toJSON(list.items[i])
	return fmt.Errorf("item %d, whose line 1 is the document's line %d: %w", i+1, list.lines[i]+1, err)
}

// blockList is a document's text, divided.
type blockList struct {
	// rest is all but the items, and lines counts those before each item.
	rest  string
	items []string
	lines []int
}

// cutItems finds the block sequence under a top-level key items.
func cutItems(text string) (list blockList) {
	var starts []int
	end := 0
	number := 0
	var sequence blockSequence
	for line := range lines(text) {
		role := sequence.take(line)
		if role == afterItems || len(starts) > maxObjects {
			break
		}
		if role == startOfItem {
			starts = append(starts, end)
			list.lines = append(list.lines, number)
		}
		end += len(line)
		number++
	}
	bounds := append(starts, end)
	for i, start := range starts {
		list.items = append(list.items, text[start:bounds[i+1]])
	}
	list.rest = text[:bounds[0]] + text[end:]
	return list
}

// blockSequence follows a document line by line, to the end of its items.
type blockSequence struct {
	isOpen, hasItem bool
	// indent is that of each item's dash.
	indent int
}

type lineRole int

const (
	otherLine lineRole = iota
	startOfItem
	afterItems
)

func (s *blockSequence) take(line string) lineRole {
	if !s.isOpen {
		s.isOpen = strings.TrimRight(line, " \r\n") == "items:"
		return otherLine
	}
	indent := len(line) - len(strings.TrimLeft(line, " "))
	word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch {
	case word == "", word[0] == '#':
		return otherLine
	case s.hasItem && indent > s.indent:
		return otherLine
	case word != "-", s.hasItem && indent < s.indent:
		return afterItems
	default:
		s.hasItem = true
		s.indent = indent
		return startOfItem
	}
}
