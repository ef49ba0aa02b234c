package message

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/reason"
)

func ofImages(r reason.Reason) string {
	switch r := r.(type) {
	case reason.WrongOS:
		return wrongOS(r)
	case reason.MixedOS:
		return fmt.Sprintf("%s, but one node must run all of a pod's containers (%s); "+
			"use images that share Linux or Windows", builtFor(r.Images), inventory(r.Cluster))
	case reason.NoCommonHost:
		return fmt.Sprintf("%s, but no one node can run that (%s); use images of one base and one architecture", builtFor(r.Images), inventory(r.Cluster))
	case reason.HostsNotSelected:
		return fmt.Sprintf("%s, but the pod's node selector or affinity rules out every build and architecture that could run %s (%s); "+
			"change the selector, or the image",
			builtFor(r.Images), itOrThem(r.Images), inventory(r.Cluster))
	case reason.SelectsUnfit:
		return selectsUnfit(r)
	case reason.Mismatch:
		return mismatch(r, "the node runs")
	case reason.DebugMismatch:
		return "the debug container will not start: " + mismatch(r.Mismatch, "the pod's node runs") + "; give kubectl debug an --image built for that"
	case reason.GuestEntryNotPulled:
		return fmt.Sprintf("the image of %s is an index, so containerd pulls by the host's build and misses the %s entry that its VM needs",
			containerNames(r.Containers), r.Guest)
	case reason.RejectedByKubelet:
		return fmt.Sprintf("%s says %s, but the node runs %s", osField(r.Required), quoted(string(r.Required.OS)), describeHosts(r.Host))
	case reason.TiedNodeUnfit:
		return tiedNodeUnfit(r)
	case reason.NoNodeRuns:
		return noNodeRuns(r)
	case reason.NoHyperVSection:
		return "the policy has no hyperV section; add one that selects the nodes that offer Hyper-V"
	case reason.ClassUnusable:
		return fmt.Sprintf("the class %s is missing, is being changed or is not winfit's; see the policy's conditions", r.Name)
	case reason.ClassNotAllowed:
		return fmt.Sprintf("the class %s has a toleration that the namespace's tolerationsWhitelist does not allow; add it there", r.Name)
	case reason.NoNodeHasHandler:
		return "on each node that could run the pod, " + sentence(r.HandlerMissing) + "; add it to their containerd"
	case reason.NoHyperVNode:
		return noHyperVNode(r)
	case reason.Unreadable:
		return strings.Join(each(r.Containers, func(c podimages.Container) string {
			return "the image of " + containerName(c) + " cannot be read: " + c.Err.Error()
		}), "; ")
	case reason.Unlabelled:
		return unlabelled(r)
	case reason.OpaqueHandler:
		return fmt.Sprintf("winfit cannot tell which images the handler of the class %s runs", quoted(r.Class))
	default:
		return ""
	}
}

func wrongOS(r reason.WrongOS) string {
	os := osName(r.Required.OS)
	other := "remove " + osField(r.Required)
	if r.Required.Field == reason.InTiedNode {
		other = "keep the pod off that node"
	}
	return fmt.Sprintf("%s, but the pod needs %s because of %s (%s); use an image built for %s, or %s",
		builtFor(r.Images), os, osField(r.Required), inventory(r.Cluster), os, other)
}

func selectsUnfit(r reason.SelectsUnfit) string {
	words := keptOff(reason.KeptOff{Obstacle: reason.NotSelected{Constraint: r.Constraint}})
	if r.Images.Declared.BySelector {
		return words
	}
	return builtFor(r.Images) + ", but " + words
}

func mismatch(r reason.Mismatch, nodesRun string) string {
	if r.VM != 0 {
		return fmt.Sprintf("%s, but its Hyper-V VM runs %s", builtFor(r.Images), r.VM)
	}
	return fmt.Sprintf("%s, but %s %s", builtFor(r.Images), nodesRun, describeHosts(r.Hosts...))
}

func tiedNodeUnfit(r reason.TiedNodeUnfit) string {
	fix := "keep the pod off that node, or use an image that it runs"
	if r.NeedsHyperV {
		fix = "use a node that the policy's hyperV selects, of the image's build"
	}
	return fmt.Sprintf("%s, but its node %s runs %s; %s", builtFor(r.Images), quoted(r.Node), describeHosts(r.Host), fix)
}

// whatNodesRun returns the middle of a sentence, such as "the Windows nodes run 2022 and 2025".
func whatNodesRun(kind string, hosts []platform.Platform, cluster reason.Inventory) string {
	switch {
	case len(hosts) == 0:
		return fmt.Sprintf("there is no %s node (%s)", kind, inventory(cluster))
	case hosts[0].OS == platform.Windows:
		return fmt.Sprintf("the %s nodes run %s", kind, releaseNames(hosts))
	default:
		return "the nodes run " + describeHosts(hosts...)
	}
}

func noNodeRuns(r reason.NoNodeRuns) string {
	hosts := r.Cluster.Of(r.Wanted.OS)
	var fixes []string
	switch {
	case len(hosts) == 0:
	case r.Images.Declared.Build != 0:
		fixes = append(fixes, "correct or remove "+declaration(r.Images.Declared))
	case r.Base.OS == platform.Linux:
		fixes = append(fixes, fmt.Sprintf("rebuild %s for %s", itOrThem(r.Images), r.Base.Arch))
	case r.Base.OS == platform.Windows:
		base := strings.TrimSuffix(r.Base.Build.Tag()+" for "+string(r.Base.Arch), " for "+string(platform.AMD64))
		fixes = append(fixes, fmt.Sprintf("rebuild %s on %s", itOrThem(r.Images), base))
	case len(r.Images.Containers) > 1:
		fixes = append(fixes, "use images that one of them runs together")
	}
	if slices.ContainsFunc(hosts, func(h platform.Platform) bool { return h.OS == platform.Windows && h.Build == 0 }) {
		fixes = append(fixes, "give the nodes their build label")
	}
	if r.Wanted.Build != 0 {
		fixes = append(fixes, "add a "+releaseName(r.Wanted)+" pool")
	} else {
		fixes = append(fixes, fmt.Sprintf("add %s nodes for %s, or declare their pool in the policy", osName(r.Wanted.OS), r.Wanted.Arch))
	}
	return fmt.Sprintf("%s, but %s; %s", builtFor(r.Images), whatNodesRun(osName(r.Wanted.OS), hosts, r.Cluster), strings.Join(fixes, ", or "))
}

func noHyperVNode(r reason.NoHyperVNode) string {
	fix := "add a " + releaseName(r.Wanted) + " pool that matches hyperV.nodeSelector"
	if slices.Contains(r.Cluster, r.Wanted) {
		fix = "make hyperV.nodeSelector match the " + releaseName(r.Wanted) + " nodes that offer Hyper-V"
	}
	if slices.ContainsFunc(r.Hosts, func(h platform.Platform) bool { return h.Build > r.Wanted.Build }) {
		fix += ", or add a " + r.Wanted.Build.String() + " guest"
	}
	return fmt.Sprintf("%s, but %s; %s", builtFor(r.Images), whatNodesRun("Hyper-V", r.Hosts, r.Cluster), fix)
}

func unlabelled(r reason.Unlabelled) string {
	if r.OS == "" {
		return "a node that the pod may use has no " + corev1.LabelOSStable + " label, so what it runs is not known; label it"
	}
	return "a Windows node that the pod may use has no " + corev1.LabelWindowsBuild + " label, so its build is not known; " +
		"label it, or set the policy's nodes.backfillBuildLabel"
}

// NoBuildToGoBy is for a move of containers whose images name no build.
func NoBuildToGoBy(containers podimages.Containers) string {
	return Line(fmt.Sprintf("the image of %s names no Windows build, so winfit cannot tell where it runs; "+
		"keep any selector that holds it, and set its os.version, or list it in the policy's images", containerNames(containers)))
}
