package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rewrite"
)

// pieceReader turns the pieces of one file into JSON, several at a time.
type pieceReader struct {
	// inMemory keeps the YAML that is being parsed to one object of the largest size. A parser takes a hundred times its input.
	inMemory *semaphore.Weighted
	// items counts those of the Lists that were read item by item.
	items atomic.Int64

	aliasesMu sync.Mutex
	aliases   aliasBudget
}

// readPiece has at least one document, or an error. Together the documents have all of the piece's text.
type readPiece struct {
	documents []*document
	err       error
}

func newPieceReader() *pieceReader {
	return &pieceReader{inMemory: semaphore.NewWeighted(maxObjectValues), aliases: maxAliasedBytes}
}

func (r *pieceReader) read(p piece) readPiece {
	if documents, err := decodeJSON(p.text); documents != nil || err != nil {
		return readPiece{documents, err}
	}
	if list, err := r.readByItem(p.text); list != nil || err != nil {
		return readPiece{[]*document{list}, err}
	}
	value, err := r.toJSON(p.text)
	if syntax, ok := errors.AsType[syntaxError](err); ok {
		err = syntax.at(p)
	}
	return readPiece{[]*document{{text: p.text, value: value}}, err}
}

// syntaxError is the YAML parser's, with its line counted from the piece's start.
type syntaxError struct{ error }

func (e syntaxError) at(p piece) error {
	err := e.error
	var line int
	if _, scanErr := fmt.Sscanf(err.Error(), "yaml: line %d:", &line); scanErr == nil {
		err = errors.New(strings.Replace(err.Error(), fmt.Sprint(line), fmt.Sprint(line+p.line-1), 1))
	}
	if strings.Contains(p.text, "{{") {
		return fmt.Errorf("%w; if this is a template, render it first", err)
	}
	return err
}

func (r *pieceReader) toJSON(text string) ([]byte, error) {
	values := yamlValues(text)
	if values > maxObjectValues {
		return nil, errTooManyValues
	}
	_ = r.inMemory.Acquire(context.Background(), int64(values)) // that context never ends
	defer r.inMemory.Release(int64(values))
	valid := rewrite.Valid(text)
	if err := r.spendOnAliases(valid); err != nil {
		return nil, err
	}
	value, err := yaml.YAMLToJSON([]byte(valid))
	if err != nil {
		return nil, syntaxError{err}
	}
	return value, nil
}

func (r *pieceReader) spendOnAliases(text string) error {
	r.aliasesMu.Lock()
	defer r.aliasesMu.Unlock()
	return r.aliases.spend(text)
}

func looksLikeJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

// decodeJSON returns nothing for text that does not start with a JSON object. YAML's flow style starts with a brace too.
func decodeJSON(text string) (documents []*document, _ error) {
	if !looksLikeJSON(text) {
		return nil, nil
	}
	// One value is by far the most usual, and a decoder would copy it twice more.
	if whole := []byte(rewrite.Valid(text)); json.Valid(whole) {
		return []*document{{text: text, isJSON: true, value: bytes.TrimSpace(whole)}}, nil
	}
	values := json.NewDecoder(strings.NewReader(text))
	for start := 0; len(documents) <= maxObjects; {
		var value json.RawMessage
		switch err := values.Decode(&value); {
		case err != nil && documents == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			documents[len(documents)-1].text += text[start:]
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("after JSON value %d: %w", len(documents), err)
		}
		end := int(values.InputOffset())
		documents = append(documents, &document{text: text[start:end], isJSON: true, value: []byte(rewrite.Valid(string(value)))})
		start = end
	}
	return nil, errTooManyObjects
}
