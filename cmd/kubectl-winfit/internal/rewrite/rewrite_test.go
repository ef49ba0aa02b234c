package rewrite_test

import (
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rewrite"
	"github.com/winfit/winfit/test/support/fixture"
)

func TestLayouts(t *testing.T) {
	const addKey, addItem, dropKey = "{m: {k: v}}", "{l: [{a: 1}, {b: 2}]}", "{m: {a: null}}"
	for name, c := range map[string]struct{ text, change, want string }{
		"comments stay where they belong": {"m:\n  a: 1\n    # of a\n\n  # of m\n# of z\nz: 1\n", addKey, "m:\n  a: 1\n    # of a\n  k: v\n\n  # of m\n# of z\nz: 1\n"},
		"four spaces":                     {"z:\n    a: 1\n", addKey, "z:\n    a: 1\nm:\n    k: v\n"},
		"no last line end":                {"m:\r\n  a: 1", addKey, "m:\r\n  a: 1\r\n  k: v"},
		"a script at the very end":        {"m:\n  a: |\n    # run", addKey, "m:\n  k: v\n  a: |\n    # run"},
		"kept blank lines":                {"m:\n  a: |+\n    x\n\nz: 1\n", addKey, "m:\n  k: v\n  a: |+\n    x\n\nz: 1\n"},
		"an end marker":                   {"m:\n  a: 1\n...\n", addKey, "m:\n  a: 1\n  k: v\n...\n"},
		"nothing after a key":             {"m: # later\nz: 1\n", addKey, "m: # later\n  k: v\nz: 1\n"},
		"null":                            {"m: null\n", addKey, "m:\n  k: v\n"},
		"braces below their key":          {"m:\n    {}\nz: 1\n", addKey, "m:\n  k: v\nz: 1\n"},
		"Latin-1":                         {"m: {a: caf\xe9} # \xe9\n", addKey, "m: {a: caf\xe9, k: \"v\"} # \xe9\n"},
		"quotes and brackets in strings":  {"m: {a: 'it''s }', b: it's, c: \"\\\"]\"}\n", dropKey, "m: {b: it's, c: \"\\\"]\"}\n"},
		"a dash and a comment":            {"l:\n- # one\n  a: 1\n", addItem, "l:\n- # one\n  a: 1\n- b: 2\n"},
		"a key after a dash":              {"l:\n- a: 1\n  b: 2\n", "{l: [{b: 2}]}", "l:\n- b: 2\n"},
		"duplicate keys":                  {"m:\n  a: 1\n  b: 1\n  a: 2\n", dropKey, "m:\n  b: 1\n"},
		"a word that YAML 1.1 misreads":   {"a: x # why\n", `{a: "yes"}`, "a: \"yes\" # why\n"},
		"a folded string":                 {"a: >-\n  x\nz: 1\n", "{a: b}", "a: b\nz: 1\n"},
		"an anchor":                       {"m: &m\n  a: 1\nz: *m\n", addKey, "m: &m\n  a: 1\n  k: v\nz:\n  a: 1\n"},
		"an alias":                        {"z: &z {a: 1}\nm: *z\n", addKey, "z: &z {a: 1}\nm:\n  a: 1\n  k: v\n"},
		"both alike":                      {"m: &m\n  a: 1\nz: *m\n", "{m: {k: v}, z: {k: v}}", "m: &m\n  a: 1\n  k: v\nz: *m\n"},
		"a merge":                         {"z: &z {a: 1}\nm:\n  <<: *z\n", addKey, "z: &z {a: 1}\nm:\n  <<: *z\n  k: v\n"},
		"a merge of what changes":         {"m: &m {a: 1}\nz:\n  <<: *m\n", addKey, "m: &m {a: 1, k: \"v\"}\nz:\n  a: 1\n"},
		"KYAML":                           {"{\n  l: [{\n    a: 1,\n  }],\n}\n", addItem, "{\n  l: [{\n    a: 1,\n  }, {\n    b: 2,\n  }],\n}\n"},
		"empty in KYAML":                  {"{\n  m: {},\n}\n", addKey, "{\n  m: {\n    k: \"v\",\n  },\n}\n"},
		"JSON with tabs":                  {"{\n\t\"z\": \"\\ud83d\\ude00\"\n}", addKey, "{\n\t\"m\": {\n\t\t\"k\": \"v\"\n\t},\n\t\"z\": \"\\ud83d\\ude00\"\n}"},
		"JSON that loses its last key":    {"{\"m\": {\n  \"b\": 1,\n  \"a\": 2\n}}", dropKey, "{\"m\": {\n  \"b\": 1\n}}"},
	} {
		was := []byte(c.text)
		if !strings.Contains(name, "JSON") {
			was = fixture.Must(yaml.YAMLToJSON([]byte(rewrite.Valid(c.text))))
		}
		want := fixture.Must(jsonpatch.MergePatch(was, fixture.Must(yaml.YAMLToJSON([]byte(c.change)))))
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(rewrite.Document(c.text, was, want)).To(Equal(c.want)) })
	}
}
