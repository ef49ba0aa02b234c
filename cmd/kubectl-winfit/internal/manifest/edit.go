package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonapply "github.com/evanphx/json-patch/v5"
	"gomodules.xyz/jsonpatch/v2"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rewrite"
	"github.com/winfit/winfit/policy/workload"
)

// Edits gathers changes to workloads' templates, by document.
type Edits map[*document][]jsonpatch.Operation

// Add takes operations whose paths start at the workload's pod. It says why, if the template cannot take them.
func (e Edits) Add(w *Workload, operations []jsonpatch.Operation) error {
	if len(operations) > 0 && w.readOnly != "" {
		return errors.New("it is printed unchanged, since " + w.readOnly)
	}
	pointer := w.Object.pointer
	for _, step := range w.path {
		pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(step)
	}
	hasMetadata := strings.HasPrefix(string(workload.Field(w.Template, "metadata")), "{")
	for _, operation := range operations {
		// Helm often leaves the key with nothing after it.
		if !hasMetadata && strings.HasPrefix(operation.Path, "/metadata/") {
			e[w.Object.document] = append(e[w.Object.document], jsonpatch.NewOperation("add", pointer+"/metadata", struct{}{}))
			hasMetadata = true
		}
		operation.Path = pointer + operation.Path
		e[w.Object.document] = append(e[w.Object.document], operation)
	}
	return nil
}

// Stream is some files, edited and joined.
type Stream struct {
	// Text is UTF-8, and Encoded is the same as the files were saved.
	Text, Encoded string
	// Notes tell of bytes that could not be kept.
	Notes []string
}

// Apply keeps every line that no edit needs.
func (e Edits) Apply(files []*File) (Stream, error) {
	var out strings.Builder
	var stream Stream
	for n, file := range files {
		text, err := e.edited(file)
		if err != nil {
			return Stream{}, err
		}
		if file.mark.mayHaveReplaced(text) {
			stream.Notes = append(stream.Notes, file.Name+" may hold broken UTF-16, which is printed as the character U+FFFD")
		}
		if len(files) > 1 && file.needsSeparator(n) {
			text = "---\n" + text
		}
		if isLast := n == len(files)-1; !isLast && text != "" {
			text = strings.TrimSuffix(text, "\n") + "\n"
		}
		out.WriteString(text)
	}
	mark := files[0].mark
	if slices.ContainsFunc(files, func(f *File) bool { return f.mark != mark }) {
		mark = ""
		stream.Notes = append(stream.Notes, "the files differ in their encodings, so all are printed as UTF-8 with no byte order mark")
	}
	var err error
	stream.Text = out.String()
	stream.Encoded, err = mark.encode(stream.Text)
	return stream, err
}

func (e Edits) edited(file *File) (string, error) {
	var out strings.Builder
	for i, d := range file.documents {
		text, err := d.edited(e[d])
		if err != nil {
			return "", fmt.Errorf("%s, document %d: %w", file.Name, i+1, err)
		}
		out.WriteString(d.separator + text)
	}
	return out.String(), nil
}

func (d *document) edited(operations []jsonpatch.Operation) (string, error) {
	if len(operations) == 0 {
		return d.text, nil
	}
	if jsonValues(d.value) > maxObjectValues {
		return "", errors.New("it is too large to edit whole; split its List into several documents")
	}
	if err := checkNesting(d.value); err != nil {
		return "", err
	}
	want, err := Patched(d.value, operations)
	if err != nil {
		return "", err
	}
	return rewrite.Document(d.text, d.value, want)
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
	options.EnsurePathExistsOnAdd = true
	options.EscapeHTML = false
	return patch.ApplyWithOptions(document, options)
}

// needsSeparator reports whether the file must get a "---" before it, at some position among several.
func (f *File) needsSeparator(position int) bool {
	if len(f.documents) == 0 || f.documents[0].separator != "" {
		return false
	}
	// A stream that starts with JSON is read as JSON throughout.
	return position > 0 || f.documents[0].isJSON
}
