package manifest

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/test/support/fixture"
)

func largeList(indent string) string {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nitems:\n")
	for i := range 1000 {
		item := fmt.Sprintf("- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: c%d}\n# a comment\n  data:\n    text: |\n      - not an item\n\n      items:\n", i)
		for line := range strings.Lines(item) {
			text.WriteString(indent + line)
		}
	}
	return text.String() + "kind: List\nmetadata:\n  resourceVersion: ''\n"
}

func TestALargeListIsReadItemByItemAsItWouldBeWhole(t *testing.T) {
	for name, text := range map[string]string{
		"as kubectl writes it": largeList(""),
		"indented":             largeList("  "),
		"with CRLF":            strings.ReplaceAll(largeList(""), "\n", "\r\n"),
	} {
		g := NewWithT(t)
		file := fixture.Must(Parse(name, text))
		g.Expect(file.documents[0].itemLines).To(HaveLen(1000), name)
		g.Expect(file.documents[0].value).To(MatchJSON(fixture.Must(yaml.YAMLToJSON([]byte(text)))), name)
		g.Expect(file.Objects[2].source().Line).To(Equal(21), name)
	}
}

func TestAListWhoseItemsShareAnAnchorIsReadWhole(t *testing.T) {
	text := strings.Replace(largeList(""), "{name: c0}", "&first {name: c0}", 1)
	text = strings.Replace(text, "{name: c1}", "*first", 1)
	NewWithT(t).Expect(fixture.Must(Parse("list", text)).Objects).To(HaveLen(1000))
}

func TestWhatIsPastALimitIsRefusedByName(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "spec": [`
	for name, c := range map[string]struct{ text, says string }{
		"small YAML nodes": {"a: [" + strings.Repeat("1,", maxObjectValues) + "]", "a million keys"},
		"one JSON object":  {pod + strings.Repeat("1,", maxObjectValues) + "1]}", "a million keys"},
		"documents":        {strings.Repeat("---\n", 2*maxObjects), "200,000 documents"},
		"YAML items":       {"kind: List\nitems:\n" + strings.Repeat("- a\n", maxObjects+1), "200,000 documents"},
		"JSON items":       {`{"apiVersion": "v1", "kind": "List", "items": [` + strings.Repeat("{},", maxObjects) + "{}]}", "200,000 documents"},
		"the whole file":   {strings.Repeat("---\na: ["+strings.Repeat("1,", maxObjectValues/4)+"]\n", 20), "5 million keys"},
	} {
		NewWithT(t).Expect(Parse(name, c.text)).Error().To(MatchError(And(HavePrefix(name), ContainSubstring(c.says))))
	}
}
