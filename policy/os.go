package policy

import (
	"slices"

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

// isHeadedForWindows reports whether, without winfit, the pod could start only on Windows.
func isHeadedForWindows(c *Case, images containers) bool {
	return !slices.ContainsFunc(c.candidates, func(g Group) bool { return g.OS == platform.Linux && images.allRun(g.OS, g.Arch, nil) }) &&
		slices.ContainsFunc(c.candidates, func(g Group) bool { return g.OS == platform.Windows && g.Repels(c.pod) == nil })
}
