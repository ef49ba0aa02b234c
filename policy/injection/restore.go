package injection

import (
	"cmp"
	"maps"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Restore returns the operations that keep an update from undoing winfit's work, as a manifest that is applied again would.
// The API server refuses such an update. A field is restored only if the two pods agree on it once winfit's change is set aside.
func Restore(stored, updated *corev1.Pod) []jsonpatch.Operation {
	record := RecordOf(stored)
	isGated := len(stored.Spec.SchedulingGates) > 0
	if isGated {
		// A queue may narrow a gated pod's affinity by any key, even one that winfit took over.
		record.TakenOver.Affinity = nil
	}
	restored := *updated
	record.restoreClass(stored, &restored)
	record.restoreImages(stored, &restored)
	if record.OS != "" && updated.Spec.OS == nil {
		restored.Spec.OS = stored.Spec.OS
	}
	if isGated {
		// The same goes for its selector, so there winfit only adds.
		restored.Spec.NodeSelector = labels.Merge(record.NodeSelector, record.withoutReplaced(updated.Spec.NodeSelector))
	} else if maps.Equal(record.authorsSelector(stored), record.authorsSelector(updated)) {
		restored.Spec.NodeSelector = stored.Spec.NodeSelector
	}
	// An update may add tolerations, and remove none.
	for _, t := range stored.Spec.Tolerations {
		isSame := func(other corev1.Toleration) bool { return other.MatchToleration(&t) }
		if slices.ContainsFunc(record.Tolerations, isSame) && !slices.ContainsFunc(updated.Spec.Tolerations, isSame) {
			restored.Spec.Tolerations = append(slices.Clip(restored.Spec.Tolerations), t)
		}
	}
	p := patch(Patch(updated, &restored))
	record.restoreAffinity(&p, stored, updated)
	if len(p) > 0 {
		p.stringMap("/metadata/annotations", updated.Annotations, labels.Merge(record.annotationsOn(stored), updated.Annotations))
	}
	return p
}

func (r Record) restoreClass(stored, pod *corev1.Pod) {
	isOurs := r.Class != "" || r.TakenOver.Class != ""
	if !isOurs || ptr.Deref(pod.Spec.RuntimeClassName, "") != r.TakenOver.Class {
		return
	}
	pod.Spec.RuntimeClassName = stored.Spec.RuntimeClassName
	if len(pod.Spec.Overhead) == 0 {
		pod.Spec.Overhead = stored.Spec.Overhead
	}
}

func (r Record) restoreImages(stored, pod *corev1.Pod) {
	if len(r.Digests) == 0 {
		return
	}
	byName := map[string]*corev1.Container{}
	for container := range podspec.Containers(stored) {
		byName[container.Name] = container
	}
	cloneContainers(pod)
	for container := range podspec.Containers(pod) {
		if pinned := byName[container.Name]; pinned != nil && container.Image == r.unpinned(pinned) {
			container.Image = pinned.Image
		}
	}
}

// authorsSelector returns a pod's nodeSelector without what winfit added or took over.
func (r Record) authorsSelector(pod *corev1.Pod) map[string]string {
	anyKey := func(string) bool { return true }
	return withoutRecorded(withoutRecorded(pod.Spec.NodeSelector, r.NodeSelector, anyKey), r.TakenOver.NodeSelector, anyKey)
}

// withoutReplaced returns a selector without the entries that winfit took over, and then gave another value.
func (r Record) withoutReplaced(selector map[string]string) map[string]string {
	return withoutRecorded(selector, r.TakenOver.NodeSelector, labels.Set(r.NodeSelector).Has)
}

// authorsAffinity is the same for its affinity.
func (r Record) authorsAffinity(original *corev1.Pod) corev1.Affinity {
	pod := *original
	podspec.Widen(&pod, r.Affinity)
	r.undoPreference(&pod)
	podspec.DropRequirements(&pod, func(requirement corev1.NodeSelectorRequirement) bool {
		return slices.Contains(r.TakenOver.Affinity, requirement.Key)
	})
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	return affinity
}

// restoreAffinity writes it whole, since the API server heeds even the order of its lists.
func (r Record) restoreAffinity(p *patch, stored, updated *corev1.Pod) {
	const path = "/spec/affinity"
	switch {
	case equality.Semantic.DeepEqual(stored.Spec.Affinity, updated.Spec.Affinity):
	case !equality.Semantic.DeepEqual(r.authorsAffinity(stored), r.authorsAffinity(updated)):
	case stored.Spec.Affinity == nil:
		p.remove(path)
	default:
		add(p, path, stored.Spec.Affinity)
	}
}

// annotationsOn returns those that winfit wrote on a pod.
func (r Record) annotationsOn(pod *corev1.Pod) map[string]string {
	ours := []string{v1alpha1.OutcomeAnnotation, v1alpha1.MessageAnnotation, v1alpha1.InjectedAnnotation}
	annotations := maps.Clone(pod.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !slices.Contains(ours, key) && !labels.Set(r.Annotations).Has(key) })
	return annotations
}
