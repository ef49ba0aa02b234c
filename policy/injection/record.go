package injection

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Record is the value of the winfit.io/injected annotation: what winfit added
// to a pod. Pods keep it, so fields may be added here but not changed.
type Record struct {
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
	// MovedTo is the build, as a node's label has it, for whose sake a migration took something over.
	MovedTo string `json:"movedTo,omitempty"`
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

// WasPlaced reports whether a pod has a record of winfit's placement.
func WasPlaced(pod *corev1.Pod) bool {
	_, recorded := pod.Annotations[v1alpha1.InjectedAnnotation]
	return recorded
}

// Encode returns "" for an empty record.
func (r Record) Encode() string {
	text, _ := json.Marshal(r) // it holds nothing that JSON cannot
	if string(text) == "{}" {
		return ""
	}
	return string(text)
}

// RecordOf returns the empty record for one that winfit cannot have written.
func RecordOf(pod *corev1.Pod) Record {
	text := pod.Annotations[v1alpha1.InjectedAnnotation]
	if text == "" || len(text) > maxRecord {
		return Record{}
	}
	var record Record
	if json.Unmarshal([]byte(text), &record) != nil {
		return Record{}
	}
	return record
}

// HasLostAffinity reports whether a pod lacks the affinity that this record of it has, or was held for that reason.
func (r Record) HasLostAffinity(pod *corev1.Pod) bool {
	return r.Held || len(podspec.Missing(pod, r.Affinity.MatchExpressions)) > 0
}
