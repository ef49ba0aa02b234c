package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Field is one that winfit adds to a pod.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Injected returns what a decision adds to a pod, less winfit's own annotations.
func (s *Snapshot) Injected(decision *policy.Decision) (fields []Field) {
	if decision.Pod == nil {
		return nil
	}
	before := s.Cluster.Undo(decision.Pod)
	after := decision.Pod
	add := func(name string, values ...string) {
		if len(values) > 0 {
			fields = append(fields, Field{name, strings.Join(values, ", ")})
		}
	}
	if name := after.Spec.RuntimeClassName; name != nil && before.Spec.RuntimeClassName == nil {
		add("runtimeClassName", *name)
	}
	if after.Spec.OS != nil && before.Spec.OS == nil {
		add("os", string(after.Spec.OS.Name))
	}
	add("nodeSelector", addedEntries(before.Spec.NodeSelector, after.Spec.NodeSelector, slices.Sorted(maps.Keys(after.Spec.NodeSelector)))...)
	for _, requirement := range podspec.AddedRequirements(before, after) {
		add("nodeAffinity", message.Requirement(requirement))
	}
	if len(podspec.Preferences(after)) > len(podspec.Preferences(before)) && decision.Preferred != 0 {
		add("preferred nodeAffinity", message.Requirement(podspec.Equals(corev1.LabelWindowsBuild, decision.Preferred.Version())))
	}
	add("tolerations", addedTolerations(before, after)...)
	if overhead := after.Spec.Overhead; len(overhead) > 0 && len(before.Spec.Overhead) == 0 {
		add("overhead", "cpu="+overhead.Cpu().String(), "memory="+overhead.Memory().String())
	}
	add("annotations", addedEntries(before.Annotations, after.Annotations, []string{v1alpha1.VMCPUAnnotation, v1alpha1.VMMemoryAnnotation})...)
	written := slices.Collect(podspec.Containers(before))
	for i, container := range slices.Collect(podspec.Containers(after)) {
		if container.Image != written[i].Image {
			add("image of "+container.Name, container.Image)
		}
	}
	return fields
}

func addedEntries(before, after map[string]string, keys []string) (entries []string) {
	for _, key := range keys {
		if value, ok := after[key]; ok && before[key] != value {
			entries = append(entries, key+"="+value)
		}
	}
	return entries
}

func addedTolerations(before, after *corev1.Pod) (taints []string) {
	for _, t := range after.Spec.Tolerations {
		if !podspec.AnyCovers(before.Spec.Tolerations, t) {
			taints = append(taints, message.Tolerated(t))
		}
	}
	return taints
}
