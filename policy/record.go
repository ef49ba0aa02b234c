package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// injected is the value of the winfit.io/injected annotation: what winfit added
// to a pod. Pods keep it, so fields may be added here but not changed.
type injected struct {
	Class        string                  `json:"class,omitempty"`
	Overhead     corev1.ResourceList     `json:"overhead,omitempty"`
	OS           corev1.OSName           `json:"os,omitempty"`
	NodeSelector map[string]string       `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration     `json:"tolerations,omitempty"`
	Affinity     corev1.NodeSelectorTerm `json:"affinity,omitzero"`
	Annotations  map[string]string       `json:"annotations,omitempty"`
	Digests      []pinnedDigest          `json:"digests,omitempty"`
	// Preferred is the build of a preferred affinity, as a node's label has it.
	Preferred string `json:"preferred,omitempty"`
	// Held is set if another webhook replaced the affinity, so that NodeSelector does its work.
	Held bool `json:"held,omitempty"`
	// TakenOver is never put back, so forging it only says that the pod is for Windows.
	TakenOver reason.TakenOver `json:"takenOver,omitzero"`
}

type pinnedDigest struct {
	Container string `json:"container"`
	Digest    string `json:"digest"`
	// Was is the digest of the index, if the author had named one.
	Was string `json:"was,omitempty"`
}

// maxRecord is several times the longest record that winfit writes.
const maxRecord = 64 << 10

func (i injected) encode() string {
	text, err := json.Marshal(i)
	if err != nil || string(text) == "{}" {
		return ""
	}
	return string(text)
}

// recordOf returns the empty record for one that winfit cannot have written.
func recordOf(pod *corev1.Pod) injected {
	var record injected
	text := pod.Annotations[v1alpha1.InjectedAnnotation]
	if text == "" || len(text) > maxRecord || json.Unmarshal([]byte(text), &record) != nil {
		return injected{}
	}
	return record
}

// Undo returns the pod without what winfit wrote, where that still has the
// recorded value. Anyone can forge the record, so it undoes only what winfit
// could have written: never the selector or class that another controller imposed.
func (c *Cluster) Undo(original *corev1.Pod) *corev1.Pod {
	if _, wasRefused := original.Annotations[v1alpha1.RefuseAnnotation]; !WasPlaced(original) && !wasRefused {
		return original
	}
	pod := *original
	record := recordOf(original)
	spec := &pod.Spec
	var scheduling nodev1.Scheduling
	if class := c.classes[record.Class]; class != nil && Owns(class) {
		undoClass(&pod, record)
		if class.Scheduling != nil {
			scheduling = *class.Scheduling
		}
	}
	if record.OS == corev1.Windows && spec.OS != nil && spec.OS.Name == record.OS {
		spec.OS = nil
	}
	spec.NodeSelector = withoutRecorded(spec.NodeSelector, record.NodeSelector, func(key string) bool {
		_, ofClass := scheduling.NodeSelector[key]
		return ofClass || isPlatformLabel(key)
	})
	spec.Tolerations = slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t corev1.Toleration) bool {
		ours := c.config.IsOSTaintKey(t.Key) || podspec.AnyCovers(scheduling.Tolerations, t) || podspec.AnyCovers(c.generic.tolerations, t)
		return ours && slices.ContainsFunc(record.Tolerations, func(r corev1.Toleration) bool { return podspec.Covers(r, t) && podspec.Covers(t, r) })
	})
	podspec.Widen(&pod, c.config.ourRequirements(record.Affinity))
	if i := indexOfPreference(&pod, record.Preferred); i >= 0 && record.Preferred != "" {
		podspec.SetPreferences(&pod, slices.Delete(slices.Clone(podspec.Preferences(&pod)), i, i+1))
	}

	pod.Annotations = withoutRecorded(pod.Annotations, record.Annotations, func(key string) bool {
		return key == v1alpha1.VMCPUAnnotation || key == v1alpha1.VMMemoryAnnotation
	})
	for _, key := range []string{v1alpha1.OutcomeAnnotation, v1alpha1.MessageAnnotation, v1alpha1.InjectedAnnotation, v1alpha1.RefuseAnnotation} {
		delete(pod.Annotations, key)
	}
	return &pod
}

func undoClass(pod *corev1.Pod, record injected) {
	if pod.Spec.RuntimeClassName == nil || *pod.Spec.RuntimeClassName != record.Class {
		return
	}
	pod.Spec.RuntimeClassName = nil
	if equality.Semantic.DeepEqual(pod.Spec.Overhead, record.Overhead) {
		pod.Spec.Overhead = nil
	}
	changeImages(pod, len(record.Digests) > 0, func(container, image string) string {
		name, digest, _ := strings.Cut(image, "@")
		i := slices.IndexFunc(record.Digests, func(d pinnedDigest) bool { return d.Container == container && d.Digest == digest })
		switch {
		case i < 0 || digest == "":
			return image
		case record.Digests[i].Was == "":
			return name
		default:
			return name + "@" + record.Digests[i].Was
		}
	})
}

// withoutRecorded returns a copy of a map, less our keys that still have their recorded values.
func withoutRecorded(have, recorded map[string]string, ours func(key string) bool) map[string]string {
	kept := maps.Clone(have)
	maps.DeleteFunc(kept, func(key, value string) bool {
		was, ok := recorded[key]
		return ok && was == value && ours(key)
	})
	return kept
}

// ourRequirements returns those of a recorded term that winfit could have written.
func (c *Config) ourRequirements(recorded corev1.NodeSelectorTerm) (ours corev1.NodeSelectorTerm) {
	for _, r := range recorded.MatchExpressions {
		onHost := r.Key == corev1.LabelWindowsBuild || r.Key == corev1.LabelArchStable
		offPlatform := slices.Contains([]string{corev1.LabelOSStable, podspec.LabelOSBeta, podspec.LabelArchBeta}, r.Key) && r.Operator == corev1.NodeSelectorOpNotIn
		if onHost || offPlatform || c.couldAvoid(r) {
			ours.MatchExpressions = append(ours.MatchExpressions, r)
		}
	}
	// Pods that are still stored may be kept off unlabelled nodes by name.
	for _, r := range recorded.MatchFields {
		if r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpNotIn {
			ours.MatchFields = append(ours.MatchFields, r)
		}
	}
	return ours
}

func isPlatformLabel(key string) bool {
	return key == corev1.LabelOSStable || key == corev1.LabelArchStable || key == corev1.LabelWindowsBuild
}

// WasPlaced reports whether a pod has a record of winfit's placement.
func WasPlaced(pod *corev1.Pod) bool {
	_, recorded := pod.Annotations[v1alpha1.InjectedAnnotation]
	return recorded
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
	if record := recordOf(&pod); IsolationOf(record.Class) == v1alpha1.IsolationHyperV {
		pod.Spec.NodeSelector = withoutRecorded(pod.Spec.NodeSelector, record.NodeSelector, func(string) bool { return true })
	}
	return &pod
}
