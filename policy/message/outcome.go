package message

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func ofOutcome(r reason.Reason) string {
	switch r := r.(type) {
	case reason.Skipped:
		if r.Unseen != "" {
			return skipped(r) + ", and " + Unseen(r.Unseen)
		}
		return skipped(r)
	case reason.BuildsNotAllowed:
		return buildsNotAllowed(r)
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
	default:
		return ""
	}
}

func ofWarning(r reason.Reason) string {
	switch r := r.(type) {
	case reason.IndexHidesEntries:
		return fmt.Sprintf("the index of %s lacks os.version or a platform on some entries, so containerd pulls the first of those on every node, "+
			"and never the others; "+
			"push it again with each entry's platform and os.version", containerNames(r.Containers))
	case reason.AsksForOS:
		return "the pod's images hold both Linux and Windows, and its selector matches no node that it could use, so winfit cannot tell its OS; " +
			"add the nodeSelector " + corev1.LabelOSStable + ", as linux or windows"
	case reason.OldIsolationAnnotation:
		return fmt.Sprintf("the annotation %s does nothing any more; for Hyper-V, write %s: hyperv", r.Key, v1alpha1.IsolationAnnotation)
	case reason.PodOSNotSet:
		return fmt.Sprintf("setPodOS is on, but spec.os cannot be windows while the pod sets %s; remove that field", shortened(r.Field))
	case reason.TooComplex:
		return fmt.Sprintf("winfit neither places nor checks the pod, since it has more than %d selector entries or %d values, "+
			"or is very large and tells many nodes apart; "+
			"select nodes by a label that they share, or give it a RuntimeClass of its own", podspec.MostRequirements, podspec.MostValues)
	case reason.TooManyAnnotations:
		return "admitted unchanged, since the pod's annotations leave no room for winfit's within 256 KiB; shorten them"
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
	case r.Unchanged == reason.PinLinuxOff:
		return "a Linux pod, left as it is because pinLinux is off"
	case r.Unchanged == reason.DaemonSetPod:
		return "a DaemonSet's pod for a Linux node, left as it is"
	case r.Unchanged == reason.OSInDoubt:
		return "taken for a Linux pod, and left as it is because it selects no Linux node"
	case r.Unchanged == reason.FollowsPod:
		return "left as it is, because it follows a pod whose OS is not known"
	case len(r.Avoided) > 0:
		return "a Linux pod, kept off Windows and " + text.List(r.Avoided) + " nodes"
	default:
		return "a Linux pod, kept off Windows nodes"
	}
}

func onWindows(r reason.OnWindows) string {
	words := "fits " + describeHosts(r.Hosts...)
	if r.Unread {
		words = "selects " + describeHosts(r.Hosts...)
	}
	if r.VM != 0 {
		words += " in a Hyper-V VM of " + r.VM.String()
	} else {
		words += " with process isolation"
	}
	if r.Class != "" {
		words += ", as class " + r.Class
	}
	if r.Preferred != 0 {
		words += ", and prefers " + r.Preferred.String()
	}
	if r.Closed {
		words += ", but each such node is cordoned, not Ready or has a taint that the pod does not tolerate"
	}
	if r.Unread {
		words += "; its images are not read when it is admitted, since its nodeSelector states the build"
	}
	return words
}

func unresolved(r reason.Unresolved) string {
	causes := sentence(r.Unreadable)
	switch {
	case r.KeepsEarlier:
		return causes + " (the pod keeps the placement that it got before its images changed)"
	case r.KeepsPins:
		return causes + " (until it can be read, winfit does not take over the pod's selectors)"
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
	return fmt.Sprintf("if the image of %s is an index, containerd will pull by the host's build and miss its %s entry; "+
		"%s", containerNames(r.Containers), r.Guest, fix)
}
