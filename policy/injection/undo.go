package injection

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Undo returns the pod without what winfit wrote, where that still has the
// recorded value. Anyone can forge the record, so it undoes only what winfit
// could have written: never the selector or class that another controller imposed.
func Undo(original *corev1.Pod, nodes *fleet.Index) *corev1.Pod {
	if _, wasRefused := original.Annotations[v1alpha1.RefuseAnnotation]; !WasPlaced(original) && !wasRefused {
		return original
	}
	pod := *original
	record := RecordOf(original)
	var ofClass nodev1.Scheduling
	if class := nodes.RuntimeClassNamed(record.Class); class != nil && classstate.IsManaged(class) {
		record.undoClass(&pod)
		ofClass = ptr.Deref(class.Scheduling, ofClass)
	}
	if record.OS == corev1.Windows && ptr.Equal(pod.Spec.OS, &corev1.PodOS{Name: record.OS}) {
		pod.Spec.OS = nil
	}
	pod.Spec.NodeSelector = withoutRecorded(pod.Spec.NodeSelector, record.NodeSelector, func(key string) bool {
		return labels.Set(ofClass.NodeSelector).Has(key) || isWrittenSelector(key)
	})
	record.undoTolerations(&pod, nodes, ofClass.Tolerations)
	record.undoAffinity(&pod, nodes)
	record.undoAnnotations(&pod)
	return &pod
}

// isWrittenSelector reports whether winfit selects on a label whatever the class.
func isWrittenSelector(key string) bool {
	return slices.Contains([]string{corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelWindowsBuild}, key)
}

func (r Record) undoClass(pod *corev1.Pod) {
	if !ptr.Equal(pod.Spec.RuntimeClassName, &r.Class) {
		return
	}
	pod.Spec.RuntimeClassName = nil
	if equality.Semantic.DeepEqual(pod.Spec.Overhead, r.Overhead) {
		pod.Spec.Overhead = nil
	}
	if len(r.Digests) == 0 {
		return
	}
	cloneContainers(pod)
	for container := range podspec.Containers(pod) {
		container.Image = r.unpinned(container)
	}
}

// unpinned returns a container's image as its author wrote it.
func (r Record) unpinned(container *corev1.Container) string {
	name, digest, hasDigest := strings.Cut(container.Image, "@")
	if !hasDigest {
		return container.Image
	}
	for _, pinned := range r.Digests {
		if pinned.Container == container.Name && pinned.Digest == digest {
			return strings.TrimSuffix(name+"@"+pinned.Was, "@")
		}
	}
	return container.Image
}

func (r Record) undoTolerations(pod *corev1.Pod, nodes *fleet.Index, ofClass []corev1.Toleration) {
	ofClasses := slices.Concat(ofClass, nodes.GenericClass().Tolerations)
	pod.Spec.Tolerations = slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), func(t corev1.Toleration) bool {
		isAlike := func(recorded corev1.Toleration) bool {
			return podspec.Covers(recorded, t) && podspec.Covers(t, recorded)
		}
		if !slices.ContainsFunc(r.Tolerations, isAlike) {
			return false
		}
		return nodes.Config().IsOSTaintKey(t.Key) || podspec.AnyCovers(ofClasses, t)
	})
}

func (r Record) undoAffinity(pod *corev1.Pod, nodes *fleet.Index) {
	var ours corev1.NodeSelectorTerm
	for _, requirement := range r.Affinity.MatchExpressions {
		if couldHaveWritten(requirement, nodes) {
			ours.MatchExpressions = append(ours.MatchExpressions, requirement)
		}
	}
	// The first release kept pods off unlabelled nodes by name.
	for _, requirement := range r.Affinity.MatchFields {
		if requirement.Key == metav1.ObjectNameField && requirement.Operator == corev1.NodeSelectorOpNotIn {
			ours.MatchFields = append(ours.MatchFields, requirement)
		}
	}
	podspec.Widen(pod, ours)
	r.undoPreference(pod)
}

func (r Record) undoPreference(pod *corev1.Pod) {
	if i := indexOfPreference(pod, r.Preferred); i >= 0 {
		podspec.SetPreferences(pod, slices.Delete(slices.Clone(podspec.Preferences(pod)), i, i+1))
	}
}

func couldHaveWritten(r corev1.NodeSelectorRequirement, nodes *fleet.Index) bool {
	switch r.Key {
	case corev1.LabelWindowsBuild, corev1.LabelArchStable:
		return true
	case corev1.LabelOSStable, nodespec.LabelOSBeta, nodespec.LabelArchBeta:
		return r.Operator == corev1.NodeSelectorOpNotIn
	default:
		return nodes.RulesOutOnlyPools(r)
	}
}

func (r Record) undoAnnotations(pod *corev1.Pod) {
	pod.Annotations = withoutRecorded(pod.Annotations, r.Annotations, func(key string) bool {
		return key == v1alpha1.VMCPUAnnotation || key == v1alpha1.VMMemoryAnnotation
	})
	for _, key := range []string{v1alpha1.OutcomeAnnotation, v1alpha1.MessageAnnotation, v1alpha1.InjectedAnnotation, v1alpha1.RefuseAnnotation} {
		delete(pod.Annotations, key)
	}
}

// withoutRecorded returns a copy of a map, less our keys that still have their recorded values.
func withoutRecorded(have, recorded map[string]string, isOurs func(key string) bool) map[string]string {
	kept := maps.Clone(have)
	for key, value := range recorded {
		if have[key] == value && isOurs(key) {
			delete(kept, key)
		}
	}
	return kept
}

// Unscheduled returns a stored pod as it was before the scheduler bound it, for
// asking what a new pod would get. It must not be used on a pod under admission.
func Unscheduled(stored *corev1.Pod) *corev1.Pod {
	pod := *stored
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; !mirror {
		pod.Spec.NodeName = ""
	}
	// Undo spares the selectors of an earlier hyperV.nodeSelector, in case their
	// record is forged. A new pod would not have them.
	if record := RecordOf(&pod); compiled.IsolationOf(record.Class) == v1alpha1.IsolationHyperV {
		pod.Spec.NodeSelector = withoutRecorded(pod.Spec.NodeSelector, record.NodeSelector, func(string) bool { return true })
	}
	return &pod
}
