package manifest

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzAFileWithNoEditKeepsItsBytes(f *testing.F) {
	for _, seed := range []string{
		"", "---", "--- # c\n---\napiVersion: v1\nkind: A\n---x: 1", "--- {apiVersion: v1, kind: A}", `{"apiVersion": "v1", "kind": "A"} {}`,
		"apiVersion: v1\nkind: List\nitems: [null, {apiVersion: v1, kind: PodList, items: [{a: 1}]}]", "---\r\n# \xe9\r---\r", " {}\n\n{} ", "a: |\n  ---\n\uFEFF---\n", strings.Repeat("[", 20_000),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		file, err := Parse("f.yaml", text)
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("f.yaml, document ")))
			return
		}
		written, err := Edits{}.Apply([]*File{file})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(written.Encoded).To(Equal(text))
	})
}
