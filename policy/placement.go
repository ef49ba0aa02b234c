package policy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// placement is what a pod should have, whether or not it has some of it already.
type placement struct {
	isolation    v1alpha1.Isolation
	class        string
	overhead     corev1.ResourceList
	nodeSelector map[string]string
	tolerations  []corev1.Toleration
	// affinity goes into each required term, since terms are alternatives.
	affinity    []corev1.NodeSelectorRequirement
	preferred   platform.Build
	annotations map[string]string
	// digests is by container name.
	digests map[string]string
	setOS   bool
	// held is the part of nodeSelector that stands in for the affinity.
	held map[string]string
}

// placementOf repeats the class's fields on the pod. The API server's own
// RuntimeClass plugin then changes nothing, so it does not call webhooks again,
// and later webhooks see the OS in the pod's nodeSelector.
func placementOf(class *classCandidate) *placement {
	p := &placement{isolation: class.Isolation, nodeSelector: class.NodeSelector, tolerations: class.tolerations}
	if class.object != nil {
		p.class = class.Name
		if class.object.Overhead != nil {
			p.overhead = class.object.Overhead.PodFixed
		}
	}
	return p
}

// require adds nothing for no values. It is never given matchFields, for which
// Karpenter starts no node, nor Exists, which makes it nominate an unlabelled one.
func (p *placement) require(key string, operator corev1.NodeSelectorOperator, values []string) {
	if len(values) > 0 {
		p.affinity = append(p.affinity, corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values})
	}
}

// avoidArchs also names the beta label where a candidate needs it, since some virtual nodes have no other.
func (p *placement) avoidArchs(archs []platform.Arch, candidates []Group) {
	p.require(corev1.LabelArchStable, corev1.NodeSelectorOpNotIn, text.Strings(archs))
	wouldSlipIn := func(g Group) bool {
		return slices.Contains(archs, g.Arch) && g.Sample.Labels[corev1.LabelArchStable] == "" && g.Sample.Labels[podspec.LabelArchBeta] != ""
	}
	if slices.ContainsFunc(candidates, wouldSlipIn) {
		p.require(podspec.LabelArchBeta, corev1.NodeSelectorOpNotIn, text.Strings(archs))
	}
}

// apply returns the pod with the placement, and a record of what it lacked.
func (p *placement) apply(original *corev1.Pod) (*corev1.Pod, injected) {
	pod := *original
	spec := &pod.Spec
	added := injected{Held: p.held != nil}
	if p.class != "" {
		spec.RuntimeClassName = &p.class
		added.Class = p.class
	}
	if len(p.overhead) > 0 && len(spec.Overhead) == 0 {
		spec.Overhead = p.overhead
		added.Overhead = p.overhead
	}
	if p.setOS {
		spec.OS = &corev1.PodOS{Name: corev1.Windows}
		added.OS = corev1.Windows
	}
	spec.NodeSelector, added.NodeSelector = withMissing(spec.NodeSelector, p.nodeSelector)
	pod.Annotations, added.Annotations = withMissing(pod.Annotations, p.annotations)
	for _, toleration := range p.tolerations {
		if !podspec.AnyCovers(spec.Tolerations, toleration) {
			added.Tolerations = append(added.Tolerations, toleration)
		}
	}
	spec.Tolerations = append(slices.Clip(spec.Tolerations), added.Tolerations...)
	added.Affinity.MatchExpressions = podspec.Narrow(&pod, p.affinity)
	if p.preferred != 0 && indexOfPreference(&pod, p.preferred.Version()) < 0 {
		added.Preferred = p.preferred.Version()
		podspec.SetPreferences(&pod, append(slices.Clip(podspec.Preferences(&pod)), preferenceFor(added.Preferred)))
	}
	changeImages(&pod, len(p.digests) > 0, func(container, image string) string {
		name, was, _ := strings.Cut(image, "@")
		digest, ok := p.digests[container]
		if !ok {
			return image
		}
		added.Digests = append(added.Digests, pinnedDigest{Container: container, Digest: digest, Was: was})
		return name + "@" + digest
	})
	return &pod, added
}

// withMissing returns a map with the wanted keys that it lacks, and those additions.
func withMissing(have, want map[string]string) (merged, added map[string]string) {
	added = maps.Clone(want)
	maps.DeleteFunc(added, func(key, _ string) bool { _, ok := have[key]; return ok })
	if len(added) == 0 {
		return have, nil
	}
	merged = maps.Clone(added)
	maps.Copy(merged, have)
	return merged, added
}

// changeImages rewrites the images of a shallow copy of a pod, if there is need.
func changeImages(pod *corev1.Pod, needed bool, change func(container, image string) string) {
	if !needed {
		return
	}
	pod.Spec.InitContainers = slices.Clone(pod.Spec.InitContainers)
	pod.Spec.Containers = slices.Clone(pod.Spec.Containers)
	for container := range podspec.Containers(pod) {
		container.Image = change(container.Name, container.Image)
	}
}
