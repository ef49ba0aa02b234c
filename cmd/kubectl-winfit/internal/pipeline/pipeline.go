// Package pipeline writes problems in the forms that CI systems show beside a file's lines.
package pipeline

import (
	"path/filepath"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/reason"
)

// Level says whether a problem fails the run.
type Level string

// The levels, as SARIF and GitHub both spell them.
const (
	Error   Level = "error"
	Warning Level = "warning"
)

// Check is one object, with whatever is wrong with it.
type Check struct {
	// Name is as "Deployment shop/web".
	Name     string
	Source   manifest.Source
	Level    Level
	Problems []Problem
}

// Problem has a code as its rule.
type Problem struct {
	Rule    reason.Code
	Message string
}

// file returns "" for an object that is in none. CI systems want slashes, and no leading "./".
func (c *Check) file() string {
	if c.Source.File == "" || c.Source.File == manifest.Stdin {
		return ""
	}
	return filepath.ToSlash(filepath.Clean(c.Source.File))
}
