// Package text makes users' text fit for a message, a header or a terminal.
package text

import (
	"fmt"
	"strings"
	"unicode"
)

// Printable replaces each line end and other control character.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// Truncate returns at most a number of bytes, which end in "..." if some were cut.
func Truncate(text string, length int) string {
	const ellipsis = "..."
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length-len(ellipsis)], "") + ellipsis
}

// Strings converts values of a named string type.
func Strings[T ~string](values []T) []string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return words
}

// List joins words as "a, b and c".
func List[T ~string](values []T) string {
	words := Strings(values)
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// FirstFew joins names as "a, b, c and 4 more".
func FirstFew(names []string, shown int) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
