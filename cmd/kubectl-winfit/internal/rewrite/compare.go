package rewrite

import (
	"maps"
	"reflect"
	"slices"

	yamlnode "go.yaml.in/yaml/v3"
)

// place is a value in the document.
type place struct {
	node *yamlnode.Node
	// key is nil for an item of a sequence.
	key    *yamlnode.Node
	inFlow bool
	// In block style its entry starts at a key or a dash, and has ended by limit.
	start, limit int
}

// entry is a new member of a mapping or, with no key, a new item.
type entry struct {
	key   *string
	value value
}

// change is what happens to the entries of one collection.
type change struct {
	entries []place
	removed []bool
	// compared holds the old and the new value of each entry that stays, if Kubernetes reads it by that key.
	compared map[int][2]value
	added    []entry
}

func isFlow(node *yamlnode.Node) bool { return node.Style&yamlnode.FlowStyle != 0 }

func (e *editor) compare(p place, was, want value) {
	isSame := reflect.DeepEqual(was, want)
	if p.node.Kind == yamlnode.AliasNode {
		if anchored, changed := e.changedAnchors[p.node.Alias]; changed {
			isSame = reflect.DeepEqual(anchored, want)
		}
		if !isSame || e.goneAnchors[p.node.Alias] {
			e.replace(p, want)
		}
		return
	}
	if isSame && !e.hasAliases {
		return
	}
	switch c := e.changeOf(p, was, want); {
	case c != nil && e.canEdit(p, c):
		e.edit(p, c)
		if !isSame {
			e.changedAnchors[p.node] = want
		}
	case !isSame, c != nil && len(c.entries) > 0:
		e.replace(p, want)
	}
}

// changeOf returns nil unless the node and both values are one kind of collection.
func (e *editor) changeOf(p place, was, want value) *change {
	oldMembers, wasObject := was.(object)
	newMembers, isObject := want.(object)
	oldItems, wasList := was.(list)
	newItems, isList := want.(list)
	c := &change{entries: e.entriesOf(p), compared: map[int][2]value{}}
	c.removed = make([]bool, len(c.entries))
	switch p.node.Kind {
	case yamlnode.MappingNode:
		if !wasObject || !isObject {
			return nil
		}
		e.compareMembers(c, oldMembers, newMembers)
	case yamlnode.SequenceNode:
		if !wasList || !isList {
			return nil
		}
		if len(oldItems) != len(c.entries) {
			return nil
		}
		c.compareItems(oldItems, newItems)
	default:
		return nil
	}
	return c
}

func (e *editor) compareMembers(c *change, was, want object) {
	losesKey := slices.ContainsFunc(slices.Collect(maps.Keys(was)), func(key string) bool { _, kept := want[key]; return !kept })
	written := map[string]bool{}
	losesMerge := false
	// Of duplicate keys, Kubernetes reads the last.
	for i, p := range slices.Backward(c.entries) {
		key := p.key.Value
		_, isRead := was[key]
		_, isWanted := want[key]
		switch {
		case p.key.Tag == "!!merge":
			c.removed[i] = losesKey || e.followsChange(p.node)
			if c.removed[i] {
				losesMerge = true
			}
		case isRead && !isWanted:
			c.removed[i] = true
		case isRead && !written[key]:
			written[key] = true
			c.compared[i] = [2]value{was[key], want[key]}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if written[key] {
			continue
		}
		old, had := was[key]
		isStillMergedIn := had && !losesMerge
		if !isStillMergedIn || !reflect.DeepEqual(old, want[key]) {
			c.added = append(c.added, entry{&key, want[key]})
		}
	}
}

// followsChange reports whether an alias in a node stands for something that changes.
func (e *editor) followsChange(node *yamlnode.Node) bool {
	if _, changed := e.changedAnchors[node.Alias]; changed {
		return true
	}
	return e.goneAnchors[node.Alias] || slices.ContainsFunc(node.Content, e.followsChange)
}

// compareItems takes a shorter list to have lost items, and a longer one to have gained them at its end.
func (c *change) compareItems(was, want list) {
	for i, item := range was {
		hasSurplus := len(was)-i > len(want)
		isWantedNext := len(want) > 0 && reflect.DeepEqual(item, want[0])
		c.removed[i] = hasSurplus && !isWantedNext
		if !c.removed[i] {
			c.compared[i] = [2]value{item, want[0]}
			want = want[1:]
		}
	}
	for _, item := range want {
		c.added = append(c.added, entry{value: item})
	}
}

// canEdit is false for a collection that is or becomes empty, and for a key that would leave a dash alone on its line.
func (e *editor) canEdit(p place, c *change) bool {
	becomesEmpty := len(c.added) == 0 && !slices.Contains(c.removed, false)
	if len(c.entries) == 0 || becomesEmpty {
		return false
	}
	if isFlow(p.node) {
		return true
	}
	return !c.removed[0] || e.leadsLine(c.entries[0].start)
}

func (e *editor) edit(p place, c *change) {
	for i, entry := range c.entries {
		if values, ok := c.compared[i]; ok {
			e.compare(entry, values[0], values[1])
		} else if c.removed[i] {
			e.dropAnchors(entry.node)
		}
	}
	switch {
	case len(c.added) == 0 && !slices.Contains(c.removed, true):
	case isFlow(p.node):
		e.editFlow(p, c)
	default:
		e.editBlock(c)
	}
}

func (e *editor) dropAnchors(node *yamlnode.Node) {
	e.goneAnchors[node] = true
	for _, child := range node.Content {
		e.dropAnchors(child)
	}
}

func (e *editor) replace(p place, want value) {
	e.dropAnchors(p.node)
	if p.inFlow {
		e.replaceInFlow(p, want)
	} else {
		e.replaceInBlock(p, want)
	}
}

func (e *editor) entriesOf(p place) []place {
	var entries []place
	for i := 0; i < len(p.node.Content); i++ {
		entry := place{node: p.node.Content[i], inFlow: isFlow(p.node), start: e.starts[p.node.Content[i]], limit: p.limit}
		if p.node.Kind == yamlnode.MappingNode {
			i++
			entry.key = entry.node
			entry.node = p.node.Content[i]
		} else if !entry.inFlow {
			entry.start = e.dashBefore(entry.start)
		}
		if len(entries) > 0 {
			entries[len(entries)-1].limit = e.lineStart(entry.start)
		}
		entries = append(entries, entry)
	}
	return entries
}
