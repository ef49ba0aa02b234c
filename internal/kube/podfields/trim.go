package podfields

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
)

// Trim drops from a stored pod the bulk that winfit never reads, so that it can be kept in memory.
func Trim(pod *corev1.Pod) {
	TrimSpec(pod)
	pod.Status = corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		InitContainerStatuses: trimStatuses(pod.Status.InitContainerStatuses),
		ContainerStatuses:     trimStatuses(pod.Status.ContainerStatuses),
	}
}

// TrimSpec is Trim for a pod whose status is to be quoted.
func TrimSpec(pod *corev1.Pod) {
	pod.ManagedFields = nil
	pod.Spec.EphemeralContainers = nil
	maps.DeleteFunc(pod.Annotations, func(key, _ string) bool { return !isRead(key) })
	var volumes []corev1.Volume
	for _, volume := range pod.Spec.Volumes {
		if bearsOnNode(volume.VolumeSource) {
			volumes = append(volumes, volume)
		}
	}
	pod.Spec.Volumes = volumes
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			containers[i] = fieldsOf(c).core()
		}
	}
}

func fieldsOf(c corev1.Container) container {
	fields := container{
		Name: c.Name, Image: c.Image, ImagePullPolicy: c.ImagePullPolicy, WorkingDir: c.WorkingDir,
		RestartPolicy: c.RestartPolicy, Resources: c.Resources, SecurityContext: c.SecurityContext,
	}
	copy(fields.Command[:], c.Command)
	for _, m := range c.VolumeMounts {
		fields.VolumeMounts = append(fields.VolumeMounts, mount{m.MountPath})
	}
	return fields
}

// isRead covers winfit's own annotations, those of a Hyper-V VM, and the mark of a mirror pod.
func isRead(annotation string) bool {
	switch annotation {
	case podspec.OldIsolationAnnotation, corev1.MirrorPodAnnotationKey:
		return true
	default:
		return strings.HasPrefix(annotation, "winfit.io/") || strings.HasPrefix(annotation, "io.microsoft.virtualmachine.")
	}
}

func trimStatuses(statuses []corev1.ContainerStatus) (trimmed []corev1.ContainerStatus) {
	for _, status := range statuses {
		state := corev1.ContainerState{Running: status.State.Running}
		if waiting := status.State.Waiting; waiting != nil {
			state.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason}
		}
		if ended := status.State.Terminated; ended != nil {
			state.Terminated = &corev1.ContainerStateTerminated{ExitCode: ended.ExitCode}
		}
		trimmed = append(trimmed, corev1.ContainerStatus{Name: status.Name, ImageID: status.ImageID, State: state})
	}
	return trimmed
}
