package message_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/test/support/fixture"
)

func sourceOf(folder string) (source string) {
	for _, file := range fixture.Must(filepath.Glob(filepath.Join(folder, "*.go"))) {
		source += string(fixture.Must(os.ReadFile(file)))
	}
	return source
}

// The compiler cannot tell that a type switch is complete.
func TestEveryReasonHasASentence(t *testing.T) {
	g := NewWithT(t)
	reasons := regexp.MustCompile(`(?m)^// (\w+) (?:is for|warns of) `).FindAllStringSubmatch(sourceOf("../reason"), -1)
	g.Expect(len(reasons)).To(BeNumerically(">", 40))
	for _, name := range reasons {
		g.Expect(regexp.MatchString(`case reason\.`+name[1]+":", sourceOf("."))).To(BeTrue(), name[1])
	}
}

func TestBuildsThatAreNoServerRelease(t *testing.T) {
	image := platform.Image{}
	for _, build := range []platform.Build{0, 22000, platform.Server2019} {
		image.Entries = append(image.Entries, platform.Entry{Platform: platform.Platform{OS: platform.Windows, Build: build}})
	}
	NewWithT(t).Expect(message.Of(reason.Mismatch{
		Images: reason.Images{Containers: []reason.Container{{Name: "a", ImageName: "app", Image: image}}}, Hosts: []platform.Platform{{OS: platform.Linux}},
	})).To(Equal(`container "a" (app) is built for Windows Server 2019, Windows build 22000 and Windows with no os.version, but the node runs Linux`))
}
