package policy

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
)

// containers yields a pod's init, sidecar and app containers.
func containers(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

func anyWindowsOptions(pod *corev1.Pod, test func(*corev1.WindowsSecurityContextOptions) bool) bool {
	if s := pod.Spec.SecurityContext; s != nil && s.WindowsOptions != nil && test(s.WindowsOptions) {
		return true
	}
	for container := range containers(pod) {
		if s := container.SecurityContext; s != nil && s.WindowsOptions != nil && test(s.WindowsOptions) {
			return true
		}
	}
	return false
}

func isHostProcess(pod *corev1.Pod) bool {
	return anyWindowsOptions(pod, func(o *corev1.WindowsSecurityContextOptions) bool {
		return o.HostProcess != nil && *o.HostProcess
	})
}

func hasWindowsIdentity(pod *corev1.Pod) bool {
	return anyWindowsOptions(pod, func(o *corev1.WindowsSecurityContextOptions) bool {
		return o.GMSACredentialSpecName != nil || o.GMSACredentialSpec != nil || o.RunAsUserName != nil
	})
}

// forbidsWindowsOS reports whether the API server would refuse the pod if its
// spec.os were windows.
func forbidsWindowsOS(pod *corev1.Pod) bool {
	spec := &pod.Spec
	if spec.HostPID || spec.HostIPC || spec.HostUsers != nil || spec.ShareProcessNamespace != nil || spec.Resources != nil {
		return true
	}
	if s := spec.SecurityContext; s != nil && (s.AppArmorProfile != nil || s.SELinuxOptions != nil ||
		s.SELinuxChangePolicy != nil || s.SeccompProfile != nil || s.FSGroup != nil || s.FSGroupChangePolicy != nil ||
		len(s.Sysctls) > 0 || s.RunAsUser != nil || s.RunAsGroup != nil || s.SupplementalGroups != nil ||
		s.SupplementalGroupsPolicy != nil) {
		return true
	}
	for container := range containers(pod) {
		if s := container.SecurityContext; s != nil && (s.AppArmorProfile != nil || s.SELinuxOptions != nil ||
			s.SeccompProfile != nil || s.Capabilities != nil || s.ReadOnlyRootFilesystem != nil || s.Privileged != nil ||
			s.AllowPrivilegeEscalation != nil || s.ProcMount != nil || s.RunAsUser != nil || s.RunAsGroup != nil) {
			return true
		}
	}
	return false
}
