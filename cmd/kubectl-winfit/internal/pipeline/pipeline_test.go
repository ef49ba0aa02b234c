package pipeline_test

import (
	"encoding/json"
	"encoding/xml"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/pipeline"
	"github.com/winfit/winfit/test/support/fixture"
)

const odd = "100% <b>&\n::set-output [x](y) {0}\x1b"

func checks() []pipeline.Check {
	problems := []pipeline.Problem{{Rule: "ImageMismatch", Message: odd}}
	return []pipeline.Check{
		{Name: "Pod a/bad", Source: manifest.Source{File: "./my apps/a,b:c.yaml", Line: 7}, Level: pipeline.Error, Problems: problems},
		{Name: "Pod a/doubtful", Source: manifest.Source{File: manifest.Stdin, Line: 3}, Level: pipeline.Warning, Problems: problems},
		{Name: "Pod a/live", Level: pipeline.Warning, Problems: problems},
		{Name: "Pod a/fine", Source: manifest.Source{File: "/srv/b.yaml", Line: 1}},
	}
}

func TestGitHubCommandsStayOnTheirLines(t *testing.T) {
	const message = "100%25 <b>&%0A::set-output [x](y) {0}\x1b\n"
	NewWithT(t).Expect(string(pipeline.GitHub(checks()[:2]))).To(Equal(
		"::error file=my apps/a%2Cb%3Ac.yaml,line=7,title=winfit ImageMismatch::Pod a/bad: " + message + "::warning title=winfit ImageMismatch::Pod a/doubtful: " + message))
}

func TestSARIFMeetsItsSchema(t *testing.T) {
	g := NewWithT(t)
	g.Expect(pipeline.SARIF(nil).Validate()).To(Succeed())
	written := pipeline.SARIF(checks())
	g.Expect(written.Validate()).To(Succeed())
	results := fixture.Must(sarif.FromBytes(fixture.Must(json.Marshal(written)))).Runs[0].Results
	g.Expect(results).To(HaveExactElements(HaveField("Level", "error"), HaveField("Level", "warning"), HaveField("Level", "warning")))
	g.Expect(*results[0].Message.Text).To(ContainSubstring(`\[x\](y) {{0}}`))
	g.Expect(results[0].Locations[0].PhysicalLocation).To(And(
		HaveField("ArtifactLocation.URI", HaveValue(Equal("my%20apps/a,b:c.yaml"))), HaveField("Region.StartLine", HaveValue(Equal(7)))))

	written.Runs[0].Results[0].Level = "fatal"
	g.Expect(written.Validate()).NotTo(Succeed(), "the schema is really checked")
}

func TestJUnitCanBeReadBack(t *testing.T) {
	var read struct {
		Suite struct {
			Tests    int      `xml:"tests,attr"`
			Failures int      `xml:"failures,attr"`
			Texts    []string `xml:"testcase>failure"`
		} `xml:"testsuite"`
	}
	g := NewWithT(t)
	g.Expect(xml.Unmarshal(fixture.Must(pipeline.JUnit(checks())), &read)).To(Succeed())
	g.Expect(read.Suite).To(And(HaveField("Tests", 4), HaveField("Failures", 1), HaveField("Texts", ConsistOf(HavePrefix("ImageMismatch: 100% <b>&\n")))))
}
