package pipeline

import (
	"cmp"
	"encoding/xml"
	"strings"
)

type testSuite struct {
	XMLName  xml.Name   `xml:"testsuite"`
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Cases    []testCase `xml:"testcase"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	File    string   `xml:"file,attr,omitempty"`
	Line    int      `xml:"line,attr,omitempty"`
	Failure *failure `xml:"failure"`
	Output  string   `xml:"system-out,omitempty"`
}

type failure struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns a test case for each check. Warnings are the output of a case that passes.
func JUnit(checks []Check) ([]byte, error) {
	suite := testSuite{Name: "winfit", Tests: len(checks)}
	for _, check := range checks {
		c := testCase{Name: check.Name, Class: cmp.Or(check.file(), "winfit"), File: check.file(), Line: check.Source.Line}
		var lines []string
		for _, problem := range check.Problems {
			lines = append(lines, string(problem.Rule)+": "+problem.Message)
		}
		c.Output = strings.Join(lines, "\n")
		if check.Level == Error {
			c.Failure = &failure{string(check.Problems[0].Rule), check.Problems[0].Message, c.Output}
			c.Output = ""
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   testSuite
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}
