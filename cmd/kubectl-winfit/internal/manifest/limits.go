package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const (
	maxFileBytes = 64 << 20
	// maxObjects counts a file's documents, and the items of its Lists.
	maxObjects = 200_000
	// A value is a key, a scalar, a list or a map. The largest object that an API server stores has a few hundred thousand.
	maxObjectValues = 1_000_000
	maxFileValues   = 5_000_000
	// maxAliasedBytes is how much YAML aliases may add to one file, once they are written out.
	maxAliasedBytes = 16 << 20
	// maxEditedNesting is for a document that is written back, where each level indents all below it.
	maxEditedNesting = 64
)

var (
	errTooManyObjects = errors.New("it is over the limit of 200,000 documents or items; split it into several files")
	errTooManyValues  = errors.New("it is over the limit of a million keys and values in one piece; if it is a List, " +
		"save it with kubectl get -o yaml or -o json")
)

// jsonValues is at least the number of keys and values in some JSON, since each follows one of these marks.
func jsonValues[Text string | []byte](text Text) (count int) {
	for i := range len(text) {
		switch text[i] {
		case '{', '[', ',', ':':
			count++
		}
	}
	return count
}

// yamlValues is the same for YAML, which has more marks, and where one may bring both a key and a value.
func yamlValues(text string) (count int) {
	for i := range len(text) {
		switch text[i] {
		case '{', '[', ',':
			count += 2
		case ':', '-', '?':
			// Within a word these are text.
			if i+1 == len(text) || !isWordByte(text[i+1]) {
				count += 2
			}
		}
	}
	return count
}

func isWordByte(b byte) bool { return b > ' ' && b < utf8.RuneSelf }

func checkFileValues(pieces []piece) error {
	values := 0
	for _, p := range pieces {
		// Long JSON is quick to read, and YAML that merely looks like it is held to the limit for one piece.
		if looksLikeJSON(p.text) && len(p.text) > maxObjectValues {
			values += jsonValues(p.text)
		} else {
			values += yamlValues(p.text)
		}
	}
	if values > maxFileValues {
		return errors.New("it is over the limit of 5 million keys and values; split it into several files")
	}
	return nil
}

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
	if yamlValues(string(content)) > 2*maxObjectValues {
		return nil, fmt.Errorf("%s: it is too large for kustomize to read whole; split it into several files", path)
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
