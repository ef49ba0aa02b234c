package explain

import (
	"fmt"
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/pipeline"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/reason"
)

func levelOf(passes bool) pipeline.Level {
	if passes {
		return pipeline.Warning
	}
	return pipeline.Error
}

// Checks returns the report for a CI system. Its errors are what makes the run fail.
func (r *Report) Checks(strict bool) []pipeline.Check {
	var checks []pipeline.Check
	for _, item := range r.Items {
		check := pipeline.Check{Name: item.title(), Source: item.Source}
		if item.tone() != terminal.Good {
			check.Level = levelOf(item.passes(strict))
			check.Problems = item.problems()
		}
		checks = append(checks, check)
	}
	for _, p := range r.PassedOver {
		checks = append(checks, pipeline.Check{
			Name: fmt.Sprintf("%s %s/%s", p.Kind, p.Namespace, p.Name), Source: p.Source,
			Level: levelOf(!strict), Problems: []pipeline.Problem{{Rule: pipeline.PassedOver, Message: p.Why()}},
		})
	}
	return checks
}

// problems returns at least one.
func (item *Item) problems() (problems []pipeline.Problem) {
	add := func(rule reason.Code, message string) {
		if !slices.ContainsFunc(problems, func(p pipeline.Problem) bool { return p.Message == message }) {
			problems = append(problems, pipeline.Problem{Rule: rule, Message: message})
		}
	}
	for _, why := range item.Reasons {
		add(why.Code, why.Message)
	}
	for _, warning := range item.Warnings {
		add(pipeline.Placement, warning)
	}
	if len(problems) == 0 {
		add(pipeline.Placement, item.Message)
	}
	return problems
}
