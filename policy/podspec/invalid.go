package podspec

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// FlawKind is a rule of Kubernetes or of Windows that a pod can break.
type FlawKind int

// The kinds. The API server refuses a pod for the first five, and a Windows kubelet for the rest.
const (
	ForbiddenOnWindows FlawKind = iota + 1
	WindowsOptionsOnLinux
	HostProcessWithoutHostNetwork
	HostProcessInSome
	HostProcessContradicted
	AdministratorAsNonRoot
	NFSOnWindows
)

// Flaw is a rule that a pod breaks. Where is the field, the container or the volume that breaks it.
type Flaw struct {
	Kind  FlawKind
	Where string
}

// rule returns where a pod breaks it, or "".
type rule struct {
	kind FlawKind
	find func(*corev1.Pod) string
}

func firstBroken(pod *corev1.Pod, rules ...rule) (Flaw, bool) {
	for _, r := range rules {
		if where := r.find(pod); where != "" {
			return Flaw{r.kind, where}, true
		}
	}
	return Flaw{}, false
}

// InvalidAnywhere returns a flaw for which the API server refuses the pod.
func InvalidAnywhere(pod *corev1.Pod) (Flaw, bool) {
	return firstBroken(pod,
		rule{ForbiddenOnWindows, forbiddenBySpecOS},
		rule{WindowsOptionsOnLinux, windowsOptionsOnLinux},
		rule{HostProcessContradicted, contradictedHostProcess},
		rule{HostProcessInSome, containerBesideHostProcess},
		rule{HostProcessWithoutHostNetwork, missingHostNetwork},
	)
}

// InvalidOnWindows returns a flaw that keeps the pod from starting on any Windows node.
func InvalidOnWindows(pod *corev1.Pod) (Flaw, bool) {
	return firstBroken(pod,
		rule{AdministratorAsNonRoot, administratorAsNonRoot},
		rule{NFSOnWindows, nfsVolume},
	)
}

func forbiddenBySpecOS(pod *corev1.Pod) string {
	if pod.Spec.OS == nil || pod.Spec.OS.Name != corev1.Windows {
		return ""
	}
	return LinuxOnlyField(pod)
}

func windowsOptionsOnLinux(pod *corev1.Pod) string {
	if pod.Spec.OS == nil || pod.Spec.OS.Name != corev1.Linux {
		return ""
	}
	return firstContainer(pod, func(id identity) bool { return id.hasOptions })
}

func contradictedHostProcess(pod *corev1.Pod) string {
	return firstContainer(pod, func(id identity) bool { return id.contradictsPod })
}

func missingHostNetwork(pod *corev1.Pod) string {
	if !IsHostProcess(pod) || pod.Spec.HostNetwork {
		return ""
	}
	return "spec.hostNetwork"
}

// identity is what a container runs as. It has each of these from its own security context, else from its pod's.
type identity struct {
	hostProcess, nonRoot bool
	user                 string
	// hasOptions is set if either has windowsOptions, and contradictsPod if the two differ on hostProcess.
	hasOptions, contradictsPod bool
}

func identityOf(pod *corev1.Pod, container *corev1.Container) identity {
	own := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
	shared := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	ownOptions := ptr.Deref(own.WindowsOptions, corev1.WindowsSecurityContextOptions{})
	sharedOptions := ptr.Deref(shared.WindowsOptions, corev1.WindowsSecurityContextOptions{})
	bothSay := ownOptions.HostProcess != nil && sharedOptions.HostProcess != nil
	return identity{
		hasOptions:     cmp.Or(own.WindowsOptions, shared.WindowsOptions) != nil,
		contradictsPod: bothSay && *ownOptions.HostProcess != *sharedOptions.HostProcess,
		hostProcess:    ptr.Deref(cmp.Or(ownOptions.HostProcess, sharedOptions.HostProcess), false),
		nonRoot:        ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false),
		user:           ptr.Deref(cmp.Or(ownOptions.RunAsUserName, sharedOptions.RunAsUserName), ""),
	}
}

func firstContainer(pod *corev1.Pod, test func(identity) bool) string {
	for container := range Containers(pod) {
		if test(identityOf(pod, container)) {
			return container.Name
		}
	}
	return ""
}

func containerBesideHostProcess(pod *corev1.Pod) string {
	if !IsHostProcess(pod) {
		return ""
	}
	return firstContainer(pod, func(id identity) bool { return !id.hostProcess })
}

func administratorAsNonRoot(pod *corev1.Pod) string {
	return firstContainer(pod, func(id identity) bool { return id.nonRoot && strings.EqualFold(id.user, "ContainerAdministrator") })
}

func nfsVolume(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.NFS != nil {
			return volume.Name
		}
	}
	return ""
}
