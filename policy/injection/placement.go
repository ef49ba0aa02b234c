// Package injection writes a placement into a pod, records what it added, undoes that again, and turns the change into a JSON patch.
package injection

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Placement is what a pod should have, whether or not it has some of it already.
type Placement struct {
	Isolation    v1alpha1.Isolation
	Class        string
	Overhead     corev1.ResourceList
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
	// Affinity goes into each required term, since terms are alternatives.
	Affinity    []corev1.NodeSelectorRequirement
	Preferred   platform.Build
	Annotations map[string]string
	// Digests is by container name.
	Digests map[string]string
	SetOS   bool
	// Held is the part of NodeSelector that stands in for an affinity which another webhook replaced.
	Held map[string]string
}

// Require adds nothing for no values. It is never given matchFields, for which
// Karpenter starts no node, nor Exists, which makes it nominate an unlabelled one.
func (p *Placement) Require(key string, operator corev1.NodeSelectorOperator, values ...string) {
	if len(values) > 0 {
		p.Affinity = append(p.Affinity, corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values})
	}
}

// Apply returns the pod with the placement, and a record of what it lacked.
func (p *Placement) Apply(original *corev1.Pod) (*corev1.Pod, Record) {
	pod := *original
	added := Record{Class: p.Class, Held: p.Held != nil}
	if p.Class != "" {
		pod.Spec.RuntimeClassName = new(p.Class)
	}
	if len(p.Overhead) > 0 && len(pod.Spec.Overhead) == 0 {
		pod.Spec.Overhead = p.Overhead
		added.Overhead = p.Overhead
	}
	if p.SetOS {
		pod.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
		added.OS = corev1.Windows
	}
	pod.Spec.NodeSelector, added.NodeSelector = podspec.WithMissing(pod.Spec.NodeSelector, p.NodeSelector)
	pod.Annotations, added.Annotations = podspec.WithMissing(pod.Annotations, p.Annotations)
	added.Tolerations = podspec.AddTolerations(&pod, p.Tolerations)
	added.Affinity.MatchExpressions = podspec.Narrow(&pod, p.Affinity)
	added.Preferred = addPreference(&pod, p.Preferred)
	added.Digests = pinDigests(&pod, p.Digests)
	return &pod, added
}

// addPreference returns the build's version if the pod did not prefer it yet.
func addPreference(pod *corev1.Pod, build platform.Build) string {
	if build == 0 || indexOfPreference(pod, build.Version()) >= 0 {
		return ""
	}
	podspec.SetPreferences(pod, append(slices.Clip(podspec.Preferences(pod)), preferenceFor(build.Version())))
	return build.Version()
}

func preferenceFor(version string) corev1.PreferredSchedulingTerm {
	const heaviest = 100
	return corev1.PreferredSchedulingTerm{Weight: heaviest, Preference: corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{podspec.Equals(corev1.LabelWindowsBuild, version)},
	}}
}

func indexOfPreference(pod *corev1.Pod, version string) int {
	wanted := preferenceFor(version)
	return slices.IndexFunc(podspec.Preferences(pod), func(p corev1.PreferredSchedulingTerm) bool { return podspec.SamePreference(p, wanted) })
}

func pinDigests(pod *corev1.Pod, digests map[string]string) (pinned []pinnedDigest) {
	if len(digests) == 0 {
		return nil
	}
	cloneContainers(pod)
	for container := range podspec.Containers(pod) {
		if digest, ok := digests[container.Name]; ok {
			name, was, _ := strings.Cut(container.Image, "@")
			container.Image = name + "@" + digest
			pinned = append(pinned, pinnedDigest{Container: container.Name, Digest: digest, Was: was})
		}
	}
	return pinned
}

// cloneContainers lets those of a shallow copy of a pod be changed.
func cloneContainers(pod *corev1.Pod) {
	pod.Spec.InitContainers = slices.Clone(pod.Spec.InitContainers)
	pod.Spec.Containers = slices.Clone(pod.Spec.Containers)
}
