package message_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/test/support/fixture"
)

// nodesOf returns every node of one type in the syntax trees of a package.
func nodesOf[T ast.Node](folder string) (found []T) {
	for _, name := range fixture.Must(filepath.Glob(filepath.Join(folder, "*.go"))) {
		for node := range ast.Preorder(fixture.Must(parser.ParseFile(token.NewFileSet(), name, nil, 0))) {
			if typed, ok := node.(T); ok {
				found = append(found, typed)
			}
		}
	}
	return found
}

// reasonTypes returns the exported types of package reason that have a Code method, their own or an embedded one's.
func reasonTypes() (names []string) {
	hasCode := map[string]bool{"Reason": true}
	for _, method := range nodesOf[*ast.FuncDecl]("../reason") {
		if method.Name.Name == "Code" {
			hasCode[types.ExprString(method.Recv.List[0].Type)] = true
		}
	}
	embedsCode := func(field *ast.Field) bool { return field.Names == nil && hasCode[types.ExprString(field.Type)] }
	for _, spec := range nodesOf[*ast.TypeSpec]("../reason") {
		fields, isStruct := spec.Type.(*ast.StructType)
		if !isStruct || !spec.Name.IsExported() {
			continue
		}
		if hasCode[spec.Name.Name] || slices.ContainsFunc(fields.Fields.List, embedsCode) {
			names = append(names, "reason."+spec.Name.Name)
		}
	}
	return names
}

// The compiler cannot tell that a type switch is complete.
func TestEveryReasonHasASentence(t *testing.T) {
	g := NewWithT(t)
	var cases []string
	for _, clause := range nodesOf[*ast.CaseClause](".") {
		for _, listed := range clause.List {
			cases = append(cases, types.ExprString(listed))
		}
	}
	g.Expect(len(reasonTypes())).To(BeNumerically(">", 60))
	g.Expect(cases).To(ContainElements(reasonTypes()))
}

func TestBuildsThatAreNoServerRelease(t *testing.T) {
	image := platform.Image{}
	for _, build := range []platform.Build{0, 22000, platform.Server2019} {
		image.Entries = append(image.Entries, platform.Entry{Platform: platform.Platform{OS: platform.Windows, Build: build}})
	}
	NewWithT(t).Expect(message.Of(reason.Mismatch{
		Images: reason.Images{Containers: podimages.Containers{{Name: "a", ImageName: "app", Image: image}}}, Hosts: []platform.Platform{{OS: platform.Linux}},
	})).To(Equal(`container "a" (app) is built for Windows Server 2019, Windows build 22000 and Windows with no os.version, but the node runs Linux`))
}
