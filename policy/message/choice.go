package message

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func ofChoice(r reason.Reason) string {
	switch r := r.(type) {
	case reason.Noted:
		words := []string{sentence(r.Reason)}
		for _, note := range r.Notes {
			words = append(words, sentence(note))
		}
		return strings.Join(words, "; ")
	case reason.ChoseOS:
		if r.Sign.Kind == reason.NoSign {
			return "its images hold both systems, so it goes to Linux unless spec.os says windows"
		}
		return "its images hold both systems and " + sign(r.Sign) + ", so it goes to Windows unless spec.os says linux"
	case reason.SignIgnored:
		return signIgnored(r)
	case reason.FollowsUnknownOS:
		return "the pod's images hold both Linux and Windows, and it must share a node with another pod, so winfit cannot tell its OS; " +
			"set spec.os.name to that pod's OS"
	case reason.TakesOver:
		return "winfit takes over " + text.List(TakenOver(r.Taken))
	case reason.Migration:
		return migration(r)
	case reason.MarkIgnored:
		return markIgnored(r)
	case reason.FailedOnBuild:
		return fmt.Sprintf("it would go to %s, where it has failed; mend it and move it first. The failure: %s",
			r.Build, text.Truncate(r.Evidence, longestQuote))
	case reason.BadMark:
		return fmt.Sprintf("the annotation %s is %s, which is no Windows build, so it moves nothing; write it like 2025",
			v1alpha1.MoveToAnnotation, quoted(r.Value))
	case reason.Held:
		return "another webhook replaced winfit's node affinity, so the nodeSelector " + labels.Set(r.NodeSelector).String() + " holds the pod instead"
	default:
		return ""
	}
}

func sign(s reason.Sign) string {
	switch s.Kind {
	case reason.WindowsIdentity:
		return "it names a GMSA or a Windows user"
	case reason.WindowsProgram:
		return "it runs " + shortened(s.Value)
	case reason.WindowsPath:
		return "it uses the path " + shortened(s.Value)
	case reason.WindowsDevice:
		return "only Windows nodes offer its " + shortened(s.Value)
	case reason.PrefersWindows:
		return "its node affinity prefers Windows"
	default:
		return "it can use no Linux node"
	}
}

func signIgnored(r reason.SignIgnored) string {
	words := "the pod seems to be for Windows, since " + sign(r.Sign)
	if r.Forbidden != "" {
		return fmt.Sprintf("%s, but it sets %s, which Windows forbids; remove that field, or set spec.os.name to linux", words, shortened(r.Forbidden))
	}
	return words + ", but no Windows node that it may use runs its images; set spec.os.name to the OS that it is for"
}
