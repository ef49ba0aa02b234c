package platform

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// names returns the ways in which people write a release in a label or a taint, in lower case and with no separators.
func (r release) names() []string {
	name := strings.ToLower(r.name)
	names := []string{name, "server" + name, strconv.Itoa(int(r.build)), withoutSeparators(r.build.Version())}
	if r.tag != "" {
		names = append(names, r.tag)
	}
	if year, isLongTerm := strings.CutPrefix(r.tag, "ltsc20"); isLongTerm {
		names = append(names, "win"+year, "windows"+year)
	}
	if r.build == Server2019 {
		names = append(names, "1809")
	}
	return names
}

func withoutSeparators(value string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_.", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, value)
}

// NamesOnlyOS reports whether a value is made of nothing but the names of systems and
// Windows releases. "Windows", "windows-ltsc2022" and "Win1809" are, and "2025-untested" is not.
func NamesOnlyOS(value string) bool {
	words := []string{"win", string(Windows), string(Linux)}
	for _, r := range releases() {
		words = append(words, r.names()...)
	}
	return isMadeOf(withoutSeparators(value), words)
}

func isMadeOf(text string, words []string) bool {
	// reached[i] is set if text[:i] is made of the words.
	reached := make([]bool, len(text)+1)
	reached[0] = true
	for i := range len(text) {
		for _, word := range words {
			if reached[i] && strings.HasPrefix(text[i:], word) {
				reached[i+len(word)] = true
			}
		}
	}
	return reached[len(text)]
}

// Rename returns a label's or a taint's value with this build's release replaced by another's.
// From 2022 to 2025, "windows-2022" becomes "windows-2025", "win22" becomes "win25", and "20348" becomes "26100".
func (b Build) Rename(value string, to Build) string {
	if b == 0 || b == to {
		return value
	}
	replace := func(before, old, next string) {
		pattern := regexp.MustCompile(`(?i)(` + before + `)` + old + `(\D|$)`)
		value = pattern.ReplaceAllString(value, "${1}"+next+"${2}")
	}
	const noDigit = `^|\D`
	replace(noDigit, strconv.Itoa(int(b)), strconv.Itoa(int(to)))
	replace(noDigit, b.String(), to.String())
	if b == Server2019 {
		replace(noDigit, "1809", to.String())
	}
	if year, isLongTerm := strings.CutPrefix(b.Tag(), "ltsc20"); isLongTerm {
		replace(`(?:^|[^a-z])(?:w|ws)|(?:win|windows)[-_.]?`, year, cmp.Or(strings.TrimPrefix(to.Tag(), "ltsc20"), to.String()))
	}
	return value
}
