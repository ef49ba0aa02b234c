package terminal

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestDataKeepsItsValueAndShowsNothingHidden(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{"a\u202eb", "a\ufffeb", "a\x1b[2Jb", "two\nlines\u2066", "\u00e9\U0001F600"} {
		for _, asYAML := range []bool{false, true} {
			var out strings.Builder
			g.Expect(Encode(New(&out), map[string]string{name: name}, asYAML)).To(Succeed())
			g.Expect(strings.ContainsFunc(out.String(), isHidden)).To(BeFalse(), out.String())
			var read map[string]string
			g.Expect(yaml.Unmarshal([]byte(out.String()), &read)).To(Succeed())
			g.Expect(read).To(Equal(map[string]string{name: name}))
		}
	}
}

func TestNoLineIsACommandToARunner(t *testing.T) {
	t.Setenv("COLUMNS", "40")
	var out strings.Builder
	w := New(&out)
	w.Block("  ", "log\n::error::forged\n##[error]forged\n")
	w.Linef("%s ::error::forged", strings.Repeat("a", 39))
	w.Table("", []string{"NAME", "WHY"}, []Row{{Plain, []string{"::error::forged", "##vso[task.complete]"}}})
	NewWithT(t).Expect(out.String()).NotTo(MatchRegexp(`(?m)^\s*::|##(vso)?\[`))
}
