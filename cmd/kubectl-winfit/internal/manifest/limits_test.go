package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"gomodules.xyz/jsonpatch/v2"

	"github.com/winfit/winfit/test/support/fixture"
)

func aliased(count int) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\na: &a " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*a,", count) + "]\n"
}

func TestAliasesAreMeasuredBeforeTheyAreWrittenOut(t *testing.T) {
	g, overLimit := NewWithT(t), MatchError(And(ContainSubstring("in.yaml"), ContainSubstring("limit of 16 MiB")))
	doubling := "k0: &k0 x\n"
	for i := range 80 {
		doubling += fmt.Sprintf("k%d: &k%[1]d [*k%d, *k%[2]d]\n", i+1, i)
	}
	for _, text := range []string{aliased(9000), doubling, strings.Repeat(aliased(30)+"---\n", 3)} {
		g.Expect(Parse("in.yaml", text)).Error().To(overLimit)
	}
	g.Expect(Parse("in.yaml", aliased(30))).To(HaveField("Objects", HaveLen(1)))

	folder := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(folder, "in.yaml"), []byte(aliased(9000)), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte("resources: [in.yaml]"), 0o600)).To(Succeed())
	g.Expect(Sources{Kustomize: folder}.Read()).Error().To(overLimit)
}

func TestADeepDocumentIsNotEdited(t *testing.T) {
	edit := func(depth int) (Stream, error) {
		file := fixture.Must(Parse("in.json", `{"apiVersion": "v1", "kind": "Pod", "a": `+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}"))
		return Edits{file.documents[0]: {jsonpatch.NewOperation("add", "/b", "c")}}.Apply([]*File{file})
	}
	NewWithT(t).Expect(edit(maxEditedNesting - 1)).To(HaveField("Text", ContainSubstring(`"b": "c"`)))
	NewWithT(t).Expect(edit(9000)).Error().To(MatchError(And(ContainSubstring("in.json"), ContainSubstring("limit of 64 levels"))))
}
