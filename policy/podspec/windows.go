package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
)

func anyWindowsOptions(pod *corev1.Pod, test func(*corev1.WindowsSecurityContextOptions) bool) bool {
	passes := func(options *corev1.WindowsSecurityContextOptions) bool { return options != nil && test(options) }
	if s := pod.Spec.SecurityContext; s != nil && passes(s.WindowsOptions) {
		return true
	}
	for container := range Containers(pod) {
		if s := container.SecurityContext; s != nil && passes(s.WindowsOptions) {
			return true
		}
	}
	return false
}

// IsHostProcess reports whether the pod runs on a Windows host itself.
func IsHostProcess(pod *corev1.Pod) bool {
	return anyWindowsOptions(pod, func(o *corev1.WindowsSecurityContextOptions) bool {
		return o.HostProcess != nil && *o.HostProcess
	})
}

// HasWindowsIdentity reports whether the pod names a GMSA or a Windows user.
func HasWindowsIdentity(pod *corev1.Pod) bool {
	return anyWindowsOptions(pod, func(o *corev1.WindowsSecurityContextOptions) bool {
		return cmp.Or(o.GMSACredentialSpecName, o.GMSACredentialSpec, o.RunAsUserName) != nil
	})
}

// field is one that a pod may have set.
type field struct {
	name  string
	isSet bool
}

func firstSet(prefix string, fields ...field) string {
	for _, f := range fields {
		if f.isSet {
			return prefix + f.name
		}
	}
	return ""
}

// LinuxOnlyField returns the first field for which the API server would refuse
// the pod if its spec.os were windows, or "".
func LinuxOnlyField(pod *corev1.Pod) string {
	spec := &pod.Spec
	name := firstSet("spec.",
		field{"hostPID", spec.HostPID}, field{"hostIPC", spec.HostIPC}, field{"hostUsers", spec.HostUsers != nil},
		field{"shareProcessNamespace", spec.ShareProcessNamespace != nil}, field{"resources", spec.Resources != nil})
	if s := spec.SecurityContext; name == "" && s != nil {
		name = firstSet("spec.securityContext.",
			field{"appArmorProfile", s.AppArmorProfile != nil}, field{"seLinuxOptions", s.SELinuxOptions != nil},
			field{"seLinuxChangePolicy", s.SELinuxChangePolicy != nil}, field{"seccompProfile", s.SeccompProfile != nil},
			field{"fsGroup", s.FSGroup != nil}, field{"fsGroupChangePolicy", s.FSGroupChangePolicy != nil},
			field{"sysctls", len(s.Sysctls) > 0}, field{"runAsUser", s.RunAsUser != nil}, field{"runAsGroup", s.RunAsGroup != nil},
			field{"supplementalGroups", s.SupplementalGroups != nil}, field{"supplementalGroupsPolicy", s.SupplementalGroupsPolicy != nil})
	}
	for container := range Containers(pod) {
		if s := container.SecurityContext; name == "" && s != nil {
			name = firstSet("containers["+container.Name+"].securityContext.",
				field{"appArmorProfile", s.AppArmorProfile != nil}, field{"seLinuxOptions", s.SELinuxOptions != nil},
				field{"seccompProfile", s.SeccompProfile != nil}, field{"capabilities", s.Capabilities != nil},
				field{"readOnlyRootFilesystem", s.ReadOnlyRootFilesystem != nil}, field{"privileged", s.Privileged != nil},
				field{"allowPrivilegeEscalation", s.AllowPrivilegeEscalation != nil}, field{"procMount", s.ProcMount != nil},
				field{"runAsUser", s.RunAsUser != nil}, field{"runAsGroup", s.RunAsGroup != nil})
		}
	}
	return name
}

// HasPodLevelResources reports whether the pod sets spec.resources, for which a Windows kubelet rejects it.
func HasPodLevelResources(pod *corev1.Pod) bool { return resourcehelpers.IsPodLevelResourcesSet(pod) }

// OldIsolationAnnotation asked for Hyper-V while Kubernetes ran Docker.
const OldIsolationAnnotation = "experimental.windows.kubernetes.io/isolation-type"
