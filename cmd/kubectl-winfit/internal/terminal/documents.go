package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	yamlnode "go.yaml.in/yaml/v3"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// isHidden reports whether a character shows nothing, and may drive a terminal or turn its text round.
func isHidden(r rune) bool {
	const lastInOneEscape = 0xFFFF
	if r == '\n' || r == '\t' {
		return false
	}
	return r <= lastInOneEscape && !unicode.IsGraphic(r)
}

// escapeHidden writes them as JSON does, and as YAML does between double quotes.
func escapeHidden(document []byte) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if isHidden(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// ToYAML puts each text that holds a hidden character between double quotes, where its escape keeps its value.
func ToYAML(asJSON []byte) ([]byte, error) {
	text, err := yaml.JSONToYAML(escapeHidden(asJSON))
	if err != nil || !bytes.ContainsFunc(text, isHidden) {
		return text, err
	}
	var root yamlnode.Node
	if err := yamlnode.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	quoteHidden(&root)
	return yamlnode.Marshal(&root)
}

func quoteHidden(node *yamlnode.Node) {
	if strings.ContainsFunc(node.Value, isHidden) {
		node.Style = yamlnode.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteHidden(child)
	}
}

// Document writes YAML or JSON.
func (w *Writer) Document(text []byte) { w.write(string(escapeHidden(text))) }

// File writes a user's own file back: its very bytes to a pipe or a file, and its text to a terminal.
func (w *Writer) File(text, encoded string) {
	if printers.IsTerminal(w.out) {
		w.Document([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)))
	} else {
		w.write(encoded)
	}
}

// Encode writes a value as JSON or as YAML.
func Encode[T any](w *Writer, value T, asYAML bool) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	text := buffer.Bytes()
	if err == nil && asYAML {
		text, err = ToYAML(text)
	}
	w.Document(text)
	return err
}
