package pipeline

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/winfit/winfit/internal/version"
)

// SARIF returns a log of version 2.1.0, with a result for each problem.
func SARIF(checks []Check) *sarif.Report {
	run := sarif.NewRunWithInformationURI("winfit", "https://github.com/winfit/winfit")
	run.Tool.Driver.WithVersion(version.String())
	// Brackets make a link in a message, and braces a placeholder.
	plain := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	for _, check := range checks {
		place := sarif.NewPhysicalLocation().WithArtifactLocation(sarif.NewSimpleArtifactLocation(check.uri())).
			WithRegion(sarif.NewRegion().WithStartLine(max(check.Source.Line, 1)))
		for _, problem := range check.Problems {
			describe(run.AddRule(string(problem.Rule)), problem.Rule)
			run.CreateResultForRule(string(problem.Rule)).WithLevel(string(check.Level)).
				WithMessage(sarif.NewTextMessage(plain.Replace(check.Name + ": " + problem.Message))).AddLocation(sarif.NewLocation().WithPhysicalLocation(place))
		}
	}
	return sarif.NewReport().AddRun(run)
}

// uri is never empty, since GitHub refuses a result that has no file.
func (c *Check) uri() string {
	address := url.URL{Path: cmp.Or(c.file(), "input")}
	if filepath.IsAbs(c.Source.File) {
		address = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(c.file(), "/")}
	}
	return address.String()
}
