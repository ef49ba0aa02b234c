package podspec

import (
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// WindowsProgram returns the first program of a pod's containers that only Windows runs, or "".
func WindowsProgram(pod *corev1.Pod) string {
	for container := range Containers(pod) {
		if len(container.Command) == 0 {
			continue
		}
		// Some manifests put a whole command line there, and some paths have spaces.
		program := container.Command[0]
		firstWord, _, _ := strings.Cut(program, " ")
		if isWindowsProgram(firstWord) {
			return firstWord
		}
		if isWindowsPath(program) {
			return program
		}
	}
	return ""
}

func isWindowsProgram(program string) bool {
	program = strings.ToLower(program)
	if program == "cmd" || program == "powershell" {
		return true
	}
	return slices.Contains([]string{".exe", ".cmd", ".bat"}, path.Ext(program))
}

// WindowsPath returns the first working directory, mount path or host path of a pod that only Windows has, or "".
func WindowsPath(pod *corev1.Pod) string {
	for container := range Containers(pod) {
		if isWindowsPath(container.WorkingDir) {
			return container.WorkingDir
		}
		for _, mount := range container.VolumeMounts {
			if isWindowsPath(mount.MountPath) {
				return mount.MountPath
			}
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil && isWindowsPath(volume.HostPath.Path) {
			return volume.HostPath.Path
		}
	}
	return ""
}

// isWindowsPath reports whether a path begins with a drive letter or two backslashes.
func isWindowsPath(name string) bool {
	if strings.HasPrefix(name, `\\`) {
		return true
	}
	if strings.IndexByte(name, ':') != 1 {
		return false
	}
	return unicode.IsLetter(rune(name[0]))
}

// PrefersWindows reports whether the preferred node affinity asks for Windows, and nowhere for Linux.
func PrefersWindows(pod *corev1.Pod) bool {
	prefers := false
	for _, preferred := range Preferences(pod) {
		asRequired := &corev1.Pod{Spec: corev1.PodSpec{Affinity: WithTerms(nil, []corev1.NodeSelectorTerm{preferred.Preference})}}
		linux, windows := SelectableOS(asRequired)
		if linux && slices.ContainsFunc(preferred.Preference.MatchExpressions, RulesOutEveryBuild) {
			return false
		}
		if linux == windows {
			continue
		}
		if linux {
			return false
		}
		prefers = true
	}
	return prefers
}

// RulesOutEveryBuild reports whether a requirement says Linux by the lack of a build label.
func RulesOutEveryBuild(r corev1.NodeSelectorRequirement) bool {
	return r.Key == corev1.LabelWindowsBuild && r.Operator == corev1.NodeSelectorOpDoesNotExist
}

// FollowsAnotherPod reports whether the pod must be on the node of some other pod.
func FollowsAnotherPod(pod *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		return term.TopologyKey == corev1.LabelHostname
	})
}
