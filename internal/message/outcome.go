package message

import (
	"fmt"

	"github.com/winfit/winfit/internal/reason"
	"github.com/winfit/winfit/internal/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func ofOutcome(r reason.Reason) string {
	switch r := r.(type) {
	case reason.Skipped:
		return skipped(r)
	case reason.OnLinux:
		return onLinux(r)
	case reason.OnWindows:
		return onWindows(r)
	case reason.Unresolved:
		return unresolved(r)
	case reason.LacksHyperV:
		return "no Hyper-V class fits, and the pod must have one: " + sentence(r.Reason)
	case reason.AuditOnly:
		return "in Audit mode, so unchanged: " + sentence(r.Reason)
	case reason.NoBuildNamed:
		return fmt.Sprintf("the image of %s names no Windows build, so it may go to a node that cannot start it; "+
			"set its os.version, or annotate the pod with %s", containerNames(r.Containers), v1alpha1.ImageBuildAnnotation)
	case reason.MistypedRequirement:
		return fmt.Sprintf(`the namespace's label %s is %s, which requires nothing; write "hyperv", or remove it`, v1alpha1.RequireIsolationLabel, quoted(r.Value))
	case reason.VMTooSmall:
		return fmt.Sprintf("the pod needs %s, but its VM size, %s, has %s; lower its limits, or remove the annotation %s",
			vmSize(r.Need), r.Size.Name, vmSize(r.Size), v1alpha1.SizeAnnotation)
	case reason.DigestNotPinned:
		return digestNotPinned(r)
	default:
		return ""
	}
}

func skipped(r reason.Skipped) string {
	return map[reason.SkipCause]string{
		reason.MirrorPod:         "the pod mirrors a static pod",
		reason.PodLabelled:       "the pod is labelled " + v1alpha1.SkipLabel,
		reason.NamespaceLabelled: "the namespace is labelled " + v1alpha1.SkipLabel,
		reason.SystemNamespace:   "winfit leaves the namespace " + r.Namespace + " alone",
		reason.ModeDisabled:      "the mode is Disabled",
		reason.OwnClass:          "the pod names its own RuntimeClass",
		reason.SelectsLinux:      "the pod's nodeSelector says Linux",
	}[r.Cause]
}

func onLinux(r reason.OnLinux) string {
	switch {
	case !r.Pinned:
		return "a Linux pod, left as it is because pinLinux is off"
	case len(r.Archs) > 0:
		return "a Linux pod, kept off Windows nodes and on " + text.List(r.Archs)
	default:
		return "a Linux pod, kept off Windows nodes"
	}
}

func onWindows(r reason.OnWindows) string {
	words := "fits " + describeHosts(r.Hosts...)
	if r.VM != 0 {
		words += " in a Hyper-V VM of " + r.VM.String()
	} else {
		words += " with process isolation"
	}
	if r.Class != "" {
		words += ", as class " + r.Class
	}
	if r.Closed {
		words += ", but each such node is cordoned, not Ready or has a taint that the pod does not tolerate"
	}
	return words
}

func unresolved(r reason.Unresolved) string {
	causes := sentence(r.Unreadable)
	switch {
	case r.OS == "":
		return causes + " (the pod is not placed, and " + inventory(r.Cluster) + ")"
	case r.Waiting != nil:
		return causes + "; also, " + sentence(r.Waiting)
	default:
		return causes + " (the pod is placed on " + osName(r.OS) + " by what else is known, and " + inventory(r.Cluster) + ")"
	}
}

func digestNotPinned(r reason.DigestNotPinned) string {
	fix := "set pinDigests on the guest, or name that entry by its digest"
	if r.Wanted {
		fix = "no registry gave winfit that entry's digest, so name it yourself"
	}
	return fmt.Sprintf("if the image of %s is an index, containerd will pull by the host's build and miss its %s entry; %s", containerNames(r.Containers), r.Guest, fix)
}
