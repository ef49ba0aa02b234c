package manifest

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// byteOrderMark is empty for a file with none, whose bytes are kept as they are.
type byteOrderMark string

const (
	utf8Mark    byteOrderMark = "\xef\xbb\xbf"
	utf16LEMark byteOrderMark = "\xff\xfe"
	utf16BEMark byteOrderMark = "\xfe\xff"
)

func decodeText(raw []byte) (string, byteOrderMark, error) {
	for _, mark := range []byteOrderMark{utf8Mark, utf16LEMark, utf16BEMark} {
		if bytes.HasPrefix(raw, []byte(mark)) {
			text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), raw)
			return string(text), mark, err
		}
	}
	return string(raw), "", nil
}

func (m byteOrderMark) encode(text string) (string, error) {
	switch m {
	case utf16LEMark:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	case utf16BEMark:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	default:
		return string(m) + text, nil
	}
}

// mayHaveReplaced reports whether decoding may have put the replacement character for broken UTF-16.
func (m byteOrderMark) mayHaveReplaced(text string) bool {
	isUTF16 := m == utf16LEMark || m == utf16BEMark
	return isUTF16 && strings.Contains(text, "\uFFFD")
}
