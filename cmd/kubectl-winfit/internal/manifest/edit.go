package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonapply "github.com/evanphx/json-patch/v5"
	"gomodules.xyz/jsonpatch/v2"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// Edits gathers changes to workloads' templates, by document.
type Edits map[*document][]jsonpatch.Operation

// Add takes operations whose paths start at the workload's pod.
func (e Edits) Add(w *Workload, operations []jsonpatch.Operation) {
	for _, operation := range operations {
		operation.Path = strings.Join(append([]string{w.Object.pointer}, w.path...), "/") + operation.Path
		e[w.Object.document] = append(e[w.Object.document], operation)
	}
}

// Apply returns the files as one stream. Documents with no edit keep their text.
func (e Edits) Apply(files []*File) (string, error) {
	var out strings.Builder
	for n, file := range files {
		for i, d := range file.documents {
			text, err := d.edited(e[d])
			if err != nil {
				return "", fmt.Errorf("%s, document %d: %w", file.Name, i+1, err)
			}
			separator := d.separator
			// A stream that starts with JSON is read as JSON throughout.
			if separator == "" && len(files) > 1 && (n > 0 || d.isJSON) {
				separator = "---\n"
			}
			if len(e[d]) > 0 && separator != "" && !strings.HasSuffix(separator, "\n") {
				separator = "---\n"
			}
			out.WriteString(separator + text)
			if !strings.HasSuffix(separator+text, "\n") {
				out.WriteString("\n")
			}
		}
	}
	return out.String(), nil
}

// Patched applies operations to JSON. It keeps the order of keys, and makes missing parents.
func Patched(document []byte, operations []jsonpatch.Operation) ([]byte, error) {
	if len(operations) == 0 {
		return document, nil
	}
	text, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	patch, err := jsonapply.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	options := jsonapply.NewApplyOptions()
	options.EnsurePathExistsOnAdd, options.EscapeHTML = true, false
	return patch.ApplyWithOptions(document, options)
}

func (d *document) edited(operations []jsonpatch.Operation) (string, error) {
	if len(operations) == 0 {
		return d.text, nil
	}
	if err := checkNesting(d.value); err != nil {
		return "", err
	}
	want, err := Patched(d.value, operations)
	if err != nil {
		return "", err
	}
	if d.isJSON {
		var indented bytes.Buffer
		err := json.Indent(&indented, want, "", "  ")
		return indented.String(), err
	}
	// An edit at or under a YAML anchor would reach its aliases too. The result
	// shows whether one did, and only then are the aliases written out.
	for _, expandAliases := range []bool{false, true} {
		text, err := editYAML(d.text, operations, expandAliases)
		if got, _ := yaml.YAMLToJSON([]byte(text)); err == nil && got != nil && jsonapply.Equal(got, want) {
			return text, nil
		}
	}
	return "", fmt.Errorf("this YAML cannot be edited without changing its meaning; remove its duplicate keys, or convert it to JSON")
}

func editYAML(text string, operations []jsonpatch.Operation, expandAliases bool) (string, error) {
	root, err := kyaml.Parse(text)
	if err == nil && expandAliases {
		err = root.DeAnchor()
		root = kyaml.NewRNode(kyaml.CopyYNode(root.Document()))
	}
	if err != nil {
		return "", err
	}
	for _, operation := range operations {
		if err := applyToNode(root.YNode(), operation); err != nil {
			return "", err
		}
	}
	out, err := kyaml.MarshalWithOptions(root.Document(), &kyaml.EncoderOptions{SeqIndent: kyaml.SequenceIndentStyle(kyaml.DeriveSeqIndentStyle(text))})
	return string(out), err
}

func applyToNode(node *kyaml.Node, operation jsonpatch.Operation) error {
	steps := strings.Split(operation.Path, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	for _, step := range steps[:len(steps)-1] {
		if node = child(node, step); node == nil {
			return fmt.Errorf("no %s in %s", step, operation.Path)
		}
	}
	target := child(node, steps[len(steps)-1])
	if target == nil {
		return fmt.Errorf("no place for %s", operation.Path)
	}
	if operation.Operation == "remove" {
		end := slices.Index(node.Content, target) + 1
		start := end - 1
		if node.Kind == kyaml.MappingNode {
			start--
		}
		node.Content = slices.Delete(node.Content, start, end)
		return nil
	}
	// This encoder quotes what Kubernetes' YAML 1.1 would misread, such as "yes".
	text, err := yaml.Marshal(operation.Value)
	if err != nil {
		return err
	}
	value, err := kyaml.Parse(string(text))
	if err != nil {
		return err
	}
	replace(node, target, value.YNode())
	return nil
}

// replace keeps the comments of the old value. That of "key: {}  # why" moves to the key.
func replace(parent, old, value *kyaml.Node) {
	value.HeadComment, value.FootComment = old.HeadComment, old.FootComment
	if value.Kind == kyaml.ScalarNode || parent.Kind != kyaml.MappingNode {
		value.LineComment = old.LineComment
	} else if old.LineComment != "" {
		parent.Content[slices.Index(parent.Content, old)-1].LineComment = old.LineComment
	}
	*old = *value
}

// child returns a member or an item, and makes a missing member or a new last item.
func child(node *kyaml.Node, step string) *kyaml.Node {
	made := &kyaml.Node{Kind: kyaml.MappingNode}
	switch index, err := strconv.Atoi(step); {
	case node.Kind == kyaml.SequenceNode && step == "-":
		node.Content = append(node.Content, made)
	case node.Kind == kyaml.SequenceNode && err == nil && index < len(node.Content):
		return node.Content[index]
	case node.Kind == kyaml.MappingNode:
		// Of duplicate keys, Kubernetes reads the last.
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			if node.Content[i].Value == step {
				return node.Content[i+1]
			}
		}
		node.Content = append(node.Content, kyaml.NewStringRNode(step).YNode(), made)
	default:
		return nil
	}
	return made
}
