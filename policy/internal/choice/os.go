package choice

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/workload"
)

// OS is the system that a pod is for, and how that was found.
type OS struct {
	// Name is empty if it is not certain, or if the images share no OS.
	Name platform.OS
	// Clash is set if the images share no OS, or lack the one that the pod requires.
	Clash reason.Reason
	// IsChosen is set if neither the pod nor its images tell, so that winfit picked one.
	IsChosen bool

	// sign made winfit pick Windows. ignoredSign warns of one that did not count.
	sign        reason.Sign
	ignoredSign reason.Reason
}

// OSOf is the first step of Choose.
func OSOf(in Input) OS { return chooseOS(&in, in.subject()) }

// chooseOS goes by the images, then by what the pod requires, and then by winfit's own choice.
func chooseOS(in *Input, s *subject) OS {
	var os OS
	required := in.Intent.Required
	holdLinux := s.images.AllHold(platform.Linux)
	holdWindows := s.images.AllHold(platform.Windows)
	switch {
	case holdLinux && holdWindows:
		return osOfEither(in, s)
	case holdLinux:
		os.Name = platform.Linux
	case holdWindows:
		os.Name = platform.Windows
	default:
		holdsOne := func(c podimages.Container) bool {
			return !c.Image.Has(platform.Linux) || !c.Image.Has(platform.Windows)
		}
		os.Clash = reason.MixedOS{Images: s.atFault(s.images.Where(holdsOne)), Cluster: s.fleet.Platforms()}
	}
	if required.OS != "" && required.OS != os.Name {
		os.Clash = reason.WrongOS{Images: s.atFault(s.images.Lacking(required.OS)), Required: required, Cluster: s.fleet.Platforms()}
	}
	return os
}

// osOfEither is for a pod whose images, as far as they are known, hold both systems.
func osOfEither(in *Input, s *subject) OS {
	if required := in.Intent.Required.OS; required != "" {
		return OS{Name: required}
	}
	// A guess at an unread image, or at a node not seen yet, could strand the pod for good.
	if len(s.unresolved) > 0 || s.tiedTo != "" {
		return OS{}
	}
	toWindows := func(sign reason.Sign) OS { return OS{Name: platform.Windows, IsChosen: true, sign: sign} }
	if podspec.HasWindowsIdentity(s.pod) {
		return toWindows(reason.Sign{Kind: reason.WindowsIdentity})
	}
	linux := newLinuxPod(in, s)
	windows := newWindowsPod(in, s)
	toLinux := OS{Name: platform.Linux, IsChosen: true}
	if sign := signOfWindows(linux); sign.Kind != reason.NoSign {
		forbidden := podspec.LinuxOnlyField(s.pod)
		if forbidden == "" && windows.hasUsableFit() {
			return toWindows(sign)
		}
		toLinux.ignoredSign = reason.SignIgnored{Sign: sign, Forbidden: forbidden}
	}
	// Linux comes first, but never at the cost of the only nodes that the pod could start on.
	if len(linux.usable()) == 0 && windows.isHeadedForWindows() {
		return toWindows(reason.Sign{Kind: reason.NoLinuxNode})
	}
	return toLinux
}

func signOfWindows(l linuxPod) reason.Sign {
	// Each pod of a DaemonSet gets the OS of its own node.
	if workload.IsDaemonPod(l.pod) {
		return reason.Sign{}
	}
	if program := podspec.WindowsProgram(l.pod); program != "" {
		return reason.Sign{Kind: reason.WindowsProgram, Value: program}
	}
	if path := podspec.WindowsPath(l.pod); path != "" {
		return reason.Sign{Kind: reason.WindowsPath, Value: path}
	}
	if devices := l.windowsOnlyDevices(); len(devices) > 0 {
		return reason.Sign{Kind: reason.WindowsDevice, Value: text.List(devices)}
	}
	if podspec.PrefersWindows(l.pod) {
		return reason.Sign{Kind: reason.PrefersWindows}
	}
	return reason.Sign{}
}

// windowsOnlyDevices returns the pod's extended resources that a Windows node offers, unless a Linux node that it can use has them too.
func (l linuxPod) windowsOnlyDevices() (devices []corev1.ResourceName) {
	for _, device := range podspec.RequestedDevices(l.pod) {
		offers := func(g fleet.Group) bool { return g.Offers(device) }
		if slices.ContainsFunc(where(l.candidates, isWindows), offers) {
			devices = append(devices, device)
		}
	}
	if slices.ContainsFunc(l.usable(), func(g fleet.Group) bool { return g.Offers(devices...) }) {
		return nil
	}
	return devices
}

// isHeadedForWindows is for a pod that can use no Linux node.
func (w windowsPod) isHeadedForWindows() bool {
	selectsLinux := slices.ContainsFunc(w.candidates, isLinux)
	for _, g := range where(w.candidates, isWindows) {
		if g.UntoleratedTaint(w.pod) != nil {
			continue
		}
		if !selectsLinux || w.runsInProcess(g.Arch, g.Build) {
			return true
		}
	}
	// Its pool may have no node now, and then its tolerations are all that tell.
	return w.selectsNoLinux() && slices.ContainsFunc(w.pod.Spec.Tolerations, w.isForWindowsNodes)
}

func (w windowsPod) isForWindowsNodes(t corev1.Toleration) bool {
	return w.fleet.Config().IsOSTaintKey(t.Key) && strings.EqualFold(t.Value, string(platform.Windows))
}

// selectsNoLinux reports whether the pod has a selector or an affinity that matches no Linux node or pool.
func (s *subject) selectsNoLinux() bool {
	return podspec.HasConstraints(s.pod) && !slices.ContainsFunc(s.candidates, isLinux)
}
