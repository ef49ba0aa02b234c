package message

import (
	"fmt"

	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// longestQuote leaves room in a message for what follows the words of Kubernetes.
const longestQuote = 400

// ofStored words what has become of a pod in a cluster.
func ofStored(r reason.Reason) string {
	switch r := r.(type) {
	case reason.NoNodeTakesIt:
		return fmt.Sprintf("no open node takes the pod as it is stored, and on %s %s; %s", nodesThatRun(r.Nodes), sentence(r.Obstacle), fix(r.Fix))
	case reason.Narrowed:
		return fmt.Sprintf("the pod is not scheduled, and its placement is narrower than a new pod's: it leaves out some of %s; %s",
			nodesThatRun(r.Nodes), fix(r.Fix))
	case reason.NotRunning:
		return notRunning(r)
	case reason.RefusedByCluster:
		return refusedByCluster(r)
	case reason.NeedsWinfit:
		return "it starts only with winfit, which is not admitting pods: " + sentence(r.Without)
	default:
		return ""
	}
}

func replacePod(f reason.Fix) string {
	if f.IsBare {
		return "delete the pod and create it again from its manifest, with no nodeName, since nothing replaces it"
	}
	words := "delete the pod, and winfit will place its replacement, unless its template sets nodeName"
	if f.Action == reason.ReplaceFromTemplate {
		words = "its template does not have that, so delete the pod if the template was changed, or else change the webhook that adds it"
	}
	if f.IsOfJob {
		words += "; its Job counts a deletion as a failure, so create the Job again if it has no retry left"
	}
	return words
}

func notRunning(r reason.NotRunning) string {
	says := r.Reason
	if r.Words != "" {
		says += ": " + text.Truncate(r.Words, longestQuote)
	}
	if r.Exit != 0 {
		says += fmt.Sprintf(" (exit code %d)", r.Exit)
	}
	switch {
	case r.ByScheduler:
		return "the scheduler cannot place the pod, and says " + says
	case r.Container != "":
		return fmt.Sprintf("container %s does not run, and kubelet says %s", quoted(r.Container), says)
	default:
		return "kubelet rejected the pod, and says " + says
	}
}

func refusedByCluster(r reason.RefusedByCluster) string {
	words := "the API server refused a dry run of the pod: " + text.Truncate(r.Words, longestQuote)
	if r.PassesAsWritten {
		return words + "; the pod as written would pass, so have that rule allow what winfit adds"
	}
	if r.OtherWords != "" {
		return words + "; as written, and labelled " + v1alpha1.SkipLabel + ", it is refused otherwise: " + r.OtherWords
	}
	return words + "; the pod as written would not pass either"
}
