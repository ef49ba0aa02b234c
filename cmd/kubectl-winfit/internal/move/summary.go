package move

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/text"
)

// Result is what became of a workload.
type Result string

// The results.
const (
	Moved    Result = "Moved"
	Marked   Result = "Marked"
	Done     Result = "Done"
	PutBack  Result = "PutBack"
	Failed   Result = "Failed"
	Skipped  Result = "Skipped"
	NotTried Result = "NotTried"
)

func (r Result) tone() terminal.Tone {
	switch r {
	case Moved, Marked, Done:
		return terminal.Good
	case Failed:
		return terminal.Bad
	default:
		return terminal.Warning
	}
}

// Summary is the output of move -o json. Scripts read it, so fields may be added but not changed.
type Summary struct {
	To    string `json:"to"`
	Items []Item `json:"items"`

	plan *Plan
}

// Item is one workload.
type Item struct {
	cluster.Ref
	outcome
}

type outcome struct {
	Result  Result `json:"result"`
	Message string `json:"message"`

	stops bool
	// isUnderWay is set if the run has left the workload in the middle.
	isUnderWay bool
	// holdRule keeps a workload that has failed off the new build.
	holdRule string
}

// Unstarted returns the results of a run that writes nothing.
func (p *Plan) Unstarted() *Summary {
	summary := &Summary{To: p.request.target.Build.String(), Items: []Item{}, plan: p}
	for _, s := range p.steps {
		summary.Items = append(summary.Items, Item{s.item.Ref, s.unstarted(p.request)})
	}
	return summary
}

func (s *step) unstarted(r request) outcome {
	switch s.action {
	case nothing:
		return outcome{Result: Done, Message: s.words(r)}
	case skip:
		return outcome{Result: Skipped, Message: s.words(r)}
	default:
		return outcome{Result: NotTried, Message: "the plan is to " + s.action.verb() + " it"}
	}
}

// Succeeded reports whether every workload is where it was asked to be.
func (s *Summary) Succeeded() bool {
	good := []Result{Moved, Marked, Done}
	if s.plan.request.back {
		good = []Result{PutBack, Done}
	}
	return !slices.ContainsFunc(s.Items, func(item Item) bool { return !slices.Contains(good, item.Result) })
}

func (s *Summary) names(test func(Item) bool) (names []string) {
	for _, item := range s.Items {
		if test(item) {
			names = append(names, nameOf(item.Ref))
		}
	}
	return names
}

func (s *Summary) with(results ...Result) []string {
	return s.names(func(item Item) bool { return slices.Contains(results, item.Result) })
}

// mostNamed bounds a list of workloads in the last lines. The lines above have them all.
const mostNamed = 8

// Print writes the last lines. A workload that did not come back is all that they are about.
func (s *Summary) Print(out *terminal.Writer) {
	if len(s.Items) == 0 {
		out.Linef("No Windows workload that move could mark is in scope. It leaves out DaemonSets, Jobs and bare pods.")
		return
	}
	out.Linef("")
	for _, item := range s.Items {
		if item.Result == Failed {
			out.Toned(terminal.Bad, fmt.Sprintf("%s NEEDS YOU NOW: %s", nameOf(item.Ref), item.Message))
		}
	}
	var counts []string
	for _, result := range []Result{Failed, Moved, Marked, Done, PutBack, Skipped, NotTried} {
		if names := s.with(result); len(names) > 0 {
			counts = append(counts, fmt.Sprint(len(names), " ", result))
		}
	}
	out.Linef("Workloads: %s", strings.Join(counts, ", "))
	if !s.plan.request.back && len(s.with(Failed)) == 0 {
		s.printDrain(out)
	}
	out.Linef("Next: %s", s.nextStep())
}

func (s *Summary) printDrain(out *terminal.Writer) {
	rules := s.names(func(item Item) bool { return item.holdRule != "" })
	if len(rules) > 0 {
		out.Linef("A drain would send what was put back to %s again. To hold it back, put this first in the policy's rules:", s.To)
	}
	for _, item := range s.Items {
		out.Block("  ", item.holdRule)
	}
	left := s.with(PutBack, Skipped, NotTried)
	for _, item := range s.plan.leftOut {
		left = append(left, nameOf(item.Ref))
	}
	if len(left) > 0 {
		out.Linef("Still in the way of a drain of the old nodes: %s", text.FirstFew(left, mostNamed))
	}
}

func (s *Summary) nextStep() string {
	underWay := s.names(func(item Item) bool { return item.isUnderWay })
	switch {
	case len(s.with(Failed)) > 0:
		return "see to " + text.FirstFew(s.with(Failed), mostNamed) + "; kubectl winfit audit and kubectl describe say what is in the way"
	case len(underWay) > 0:
		return "nothing watches the rollout of " + text.FirstFew(underWay, mostNamed) + " now; run the command again to take it up"
	case len(s.with(NotTried)) > 0:
		return "run the command again for the workloads that were not tried"
	case !s.Succeeded():
		return "mend what was skipped or put back, and run the command again"
	case s.plan.request.back:
		return "kubectl winfit report"
	default:
		return s.planCommand()
	}
}

func (s *Summary) planCommand() string {
	old := s.plan.snapshot.BuildsBeside(s.plan.request.target.Build)
	if len(old) == 0 {
		return "no old node is left; kubectl winfit report names the manifests that kubectl winfit unpin should clean"
	}
	return "before you drain the old nodes, run kubectl winfit plan --remove-build " + strings.Join(buildNames(old), " --remove-build ")
}

func buildNames(builds []platform.Build) (names []string) {
	for _, build := range builds {
		names = append(names, build.String())
	}
	return names
}
