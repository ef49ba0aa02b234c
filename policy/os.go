package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
)

// osChoice is a pod's OS, and how it was found.
type osChoice struct {
	// os is empty if it is not certain.
	os platform.OS
	// clash is set if the pod and its images do not agree.
	clash Reason
	// chosen is set if the images hold both systems, and winfit had to pick one.
	chosen *reason.ChoseOS
	// ignored is a sign of Windows that did not count.
	ignored *reason.SignIgnored
}

func chooseOS(c *Case, images containers, allResolved bool) osChoice {
	if required := c.intent.required; required.OS != "" {
		stated := osChoice{os: required.OS}
		if wrong := images.lacking(required.OS); len(wrong) > 0 {
			stated.clash = reason.WrongOS{Images: c.blame(wrong), Required: required, Cluster: c.cluster.inventory}
		}
		return stated
	}
	holdLinux := len(images.lacking(platform.Linux)) == 0
	holdWindows := len(images.lacking(platform.Windows)) == 0
	switch {
	case !holdLinux && !holdWindows:
		return osChoice{clash: reason.MixedOS{Images: c.blame(images.lackingAnOS()), Cluster: c.cluster.inventory}}
	case !holdLinux:
		return osChoice{os: platform.Windows}
	case !holdWindows:
		return osChoice{os: platform.Linux}
	case !allResolved:
		return osChoice{}
	case c.intent.tiedTo != "":
		// A guess at the OS of a node not seen yet could strand the pod for good.
		return osChoice{}
	default:
		return chooseBetweenBoth(c, images)
	}
}

// chooseBetweenBoth is for a pod that states no OS, and whose images hold both.
func chooseBetweenBoth(c *Case, images containers) osChoice {
	toWindows := func(sign reason.Sign) osChoice {
		return osChoice{os: platform.Windows, chosen: &reason.ChoseOS{Sign: sign}}
	}
	if podspec.HasWindowsIdentity(c.pod) {
		return toWindows(reason.Sign{Kind: reason.WindowsIdentity})
	}
	var ignored *reason.SignIgnored
	if sign := signOfWindows(c, images); sign.Kind != reason.NoSign {
		forbidden := podspec.LinuxOnlyField(c.pod)
		if forbidden == "" && newWindowsPod(c, images).hasUsableFit() {
			return toWindows(sign)
		}
		ignored = &reason.SignIgnored{Sign: sign, Forbidden: forbidden}
	}
	if isHeadedForWindows(c, images) {
		return toWindows(reason.Sign{Kind: reason.NoLinuxNode})
	}
	return osChoice{os: platform.Linux, chosen: &reason.ChoseOS{}, ignored: ignored}
}

func signOfWindows(c *Case, images containers) reason.Sign {
	// Each pod of a DaemonSet gets the OS of its own node.
	if podspec.OwnedByDaemonSet(c.pod) {
		return reason.Sign{}
	}
	if program := podspec.WindowsProgram(c.pod); program != "" {
		return reason.Sign{Kind: reason.WindowsProgram, Value: program}
	}
	if path := podspec.WindowsPath(c.pod); path != "" {
		return reason.Sign{Kind: reason.WindowsPath, Value: path}
	}
	if devices := windowsOnlyDevices(c, images); len(devices) > 0 {
		return reason.Sign{Kind: reason.WindowsDevice, Value: text.List(devices)}
	}
	if podspec.PrefersWindows(c.pod) {
		return reason.Sign{Kind: reason.PrefersWindows}
	}
	return reason.Sign{}
}

// windowsOnlyDevices returns the pod's extended resources that a Windows node offers, unless a Linux node that it can use has them too.
func windowsOnlyDevices(c *Case, images containers) (devices []corev1.ResourceName) {
	for _, device := range podspec.RequestedDevices(c.pod) {
		offers := func(g Group) bool { return g.OS == platform.Windows && g.offers(device) }
		if slices.ContainsFunc(c.candidates, offers) {
			devices = append(devices, device)
		}
	}
	hasThemToo := func(g Group) bool { return g.offers(devices...) }
	if len(devices) == 0 || slices.ContainsFunc(newLinuxPod(c, images).usable(), hasThemToo) {
		return nil
	}
	return devices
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
