package pipeline

import (
	"cmp"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/winfit/winfit/policy/reason"
)

// The rules that are not the code of a reason.
const (
	PassedOver reason.Code = "PassedOver"
	Placement  reason.Code = "Placement"
)

// describe gives a rule the texts that GitHub requires.
func describe(rule *sarif.ReportingDescriptor, code reason.Code) {
	short := cmp.Or(summaries()[code], "The pod may not start.")
	rule.WithShortDescription(sarif.NewMultiformatMessageString().WithText(short)).
		WithFullDescription(sarif.NewMultiformatMessageString().WithText(short + " Each result names the cause and the fix.")).
		WithHelp(sarif.NewMultiformatMessageString().WithText("Run kubectl winfit explain on the file, to see what each node has against the pod."))
}

func summaries() map[reason.Code]string {
	return map[reason.Code]string{
		reason.CodeImageMismatch:   "An image is not built for the node.",
		reason.CodeNotSelected:     "A selector or an affinity rules out the nodes that could run the pod.",
		reason.CodeTainted:         "A taint keeps the pod off the nodes that could run it.",
		reason.CodeNodesClosed:     "The nodes that could run the pod take none now.",
		reason.CodeClassMissing:    "The pod's RuntimeClass does not exist.",
		reason.CodeHandlerMissing:  "A node lacks the handler of the pod's RuntimeClass.",
		reason.CodeVolumeZone:      "The nodes that could run the pod cannot reach its volume.",
		reason.CodeTooLarge:        "The pod requests more than a node has.",
		reason.CodeResourceMissing: "The nodes do not offer a resource that the pod requests.",
		reason.CodeDriverMissing:   "A node lacks the CSI driver of the pod's volume.",
		reason.CodeDenied:          "The API server refuses the pod.",
		reason.CodeInvalidPod:      "The pod has a setting that cannot work.",
		reason.CodeImageUnknown:    "An image could not be read.",
		reason.CodeBuildUnknown:    "The build of a node is not known.",
		reason.CodeClassUnknown:    "The pod's RuntimeClass is not known.",
		reason.CodeTooComplex:      "The pod is too complex to check.",
		reason.CodeNotRunning:      "The pod does not run.",
		PassedOver:                 "The object may run images that were not checked.",
		Placement:                  "winfit has a warning about the pod's placement.",
	}
}
