package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/podspec"
	"github.com/winfit/winfit/internal/reason"
	"github.com/winfit/winfit/policy/platform"
)

// chooseOS returns the pod's OS, or "" if it is not certain, and any clash between the pod and its images.
func chooseOS(c *Case, images containers, allResolved bool) (os platform.OS, clash Reason) {
	if required := c.intent.required; required.OS != "" {
		if wrong := images.lacking(required.OS); len(wrong) > 0 {
			clash = reason.WrongOS{Images: c.blame(wrong), Required: required, Cluster: c.cluster.inventory}
		}
		return required.OS, clash
	}
	holdLinux, holdWindows := len(images.lacking(platform.Linux)) == 0, len(images.lacking(platform.Windows)) == 0
	switch {
	case !holdLinux && !holdWindows:
		return "", reason.MixedOS{Images: c.blame(images.lackingAnOS()), Cluster: c.cluster.inventory}
	case !holdLinux:
		return platform.Windows, nil
	case !holdWindows:
		return platform.Linux, nil
	case !allResolved:
		return "", nil
	case c.intent.tiedTo != "":
		// A guess at the OS of a node not seen yet could strand the pod for good.
		return "", nil
	case podspec.HasWindowsIdentity(c.pod) || isHeadedForWindows(c, images):
		return platform.Windows, nil
	default:
		return platform.Linux, nil
	}
}

// isHeadedForWindows is for a pod whose images hold both systems. Linux comes
// first, but never at the cost of the only nodes that the pod could start on.
func isHeadedForWindows(c *Case, images containers) bool {
	if len(newLinuxPod(c, images).usable()) > 0 {
		return false
	}
	selectsLinux := slices.ContainsFunc(c.candidates, isLinux)
	for _, g := range c.candidates {
		if g.OS != platform.Windows || g.Repels(c.pod) != nil {
			continue
		}
		if !selectsLinux || newWindowsPod(c, images).runsInProcess(g.Arch, g.Build) {
			return true
		}
	}
	// Its pool may have no node now, and then its tolerations are all that tell.
	return selectsNoLinux(c) && slices.ContainsFunc(c.pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return c.cluster.config.IsOSTaintKey(t.Key) && strings.EqualFold(t.Value, string(platform.Windows))
	})
}

func isLinux(g Group) bool { return g.OS == platform.Linux }

// selectsNoLinux reports whether the pod has a selector or an affinity that matches no Linux node or pool.
func selectsNoLinux(c *Case) bool {
	return podspec.HasConstraints(c.pod) && !slices.ContainsFunc(c.candidates, isLinux)
}
