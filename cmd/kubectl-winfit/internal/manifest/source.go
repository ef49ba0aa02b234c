package manifest

import (
	"fmt"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rewrite"
)

// Stdin is the path of standard input.
const Stdin = "-"

// Source is where an object is written. What a kustomization generates has no line.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

func (s Source) String() string {
	switch {
	case s.File == Stdin:
		return fmt.Sprint("line ", s.Line)
	case s.Line == 0:
		return s.File
	default:
		return fmt.Sprint(s.File, ":", s.Line)
	}
}

func (o *Object) source() Source {
	d := o.document
	if d.file.isGenerated {
		return Source{File: d.file.path}
	}
	return Source{File: d.file.path, Line: d.line + d.linesBefore(o.pointer)}
}

// linesBefore counts those before an item or, failing that, before the document's first word.
func (d *document) linesBefore(pointer string) (count int) {
	steps := strings.Split(pointer, "/")[1:]
	if len(steps) > 0 && d.itemLines != nil {
		item, _ := strconv.Atoi(steps[1])
		return d.itemLines[min(item, len(d.itemLines)-1)]
	}
	if len(steps) > 0 {
		if node := nodeAt(d.nodes(), steps); node != nil {
			return node.Line - 1
		}
	}
	for line := range lines(d.text) {
		if words := strings.TrimSpace(line); words != "" && words[0] != '#' {
			break
		}
		count++
	}
	return count
}

// nodes returns an empty node for a document that is too large to parse whole.
func (d *document) nodes() *yamlnode.Node {
	if d.root != nil {
		return d.root
	}
	d.root = &yamlnode.Node{}
	if jsonValues(d.value) > maxObjectValues {
		return d.root
	}
	if parsed, err := rewrite.Parse(d.text); err == nil {
		d.root = parsed
	}
	return d.root
}

// nodeAt takes pairs of a key and an index, as those of a List's item.
func nodeAt(node *yamlnode.Node, steps []string) *yamlnode.Node {
	if len(steps) == 0 {
		return node
	}
	index, _ := strconv.Atoi(steps[1])
	for i := 0; i+1 < len(node.Content); i += 2 {
		if items := node.Content[i+1].Content; node.Content[i].Value == steps[0] && index < len(items) {
			return nodeAt(items[index], steps[2:])
		}
	}
	return nil
}
