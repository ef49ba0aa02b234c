package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const (
	// maxAliasedBytes is how much YAML aliases may add to one file, once they are written out.
	maxAliasedBytes = 16 << 20
	// maxEditedNesting is for a document that is written back, where each level indents all below it.
	maxEditedNesting = 64
)

// aliasBudget is what is left of maxAliasedBytes.
type aliasBudget int

// spend measures the aliases in some YAML without writing them out. Text that is not YAML is left to its reader.
func (left *aliasBudget) spend(text string) error {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return nil
	}
	for documents := yamlnode.NewDecoder(strings.NewReader(text)); *left >= 0; {
		var root yamlnode.Node
		if documents.Decode(&root) != nil {
			return nil //nolint:nilerr // see above
		}
		left.measure(&root, map[*yamlnode.Node]int{})
	}
	return errors.New("its YAML aliases stand for more than the limit of 16 MiB; use fewer or smaller ones")
}

// measure returns a node's size with its aliases written out. An anchor always comes before its aliases.
func (left *aliasBudget) measure(node *yamlnode.Node, anchored map[*yamlnode.Node]int) int {
	const bytesPerNode = 16
	if *left < 0 {
		return 0
	}
	if node.Kind == yamlnode.AliasNode {
		*left -= aliasBudget(anchored[node.Alias])
		return anchored[node.Alias]
	}
	size := bytesPerNode + len(node.Value)
	for _, child := range node.Content {
		size += left.measure(child, anchored)
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}

// limitedFiles holds what Kustomize reads to the same limit.
type limitedFiles struct{ filesys.FileSystem }

func (f limitedFiles) ReadFile(path string) ([]byte, error) {
	content, err := f.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := new(aliasBudget(maxAliasedBytes)).spend(string(content)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

func checkNesting(value []byte) error {
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	for depth := 0; depth <= maxEditedNesting; {
		token, err := tokens.Token()
		if err != nil {
			return nil //nolint:nilerr // the value is valid JSON, so this is its end
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
	return fmt.Errorf("it is nested deeper than the limit of %d levels; remove the field that is", maxEditedNesting)
}
