package rollout

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// FieldManager must not begin with kubectl, since Flux undoes the edits of such managers.
const FieldManager = "winfit"

// Stage is how far a move has come.
type Stage string

// The stages.
const (
	InProgress Stage = "InProgress"
	Done       Stage = "Done"
	// PutBack is for a workload that failed on the new build, and TakenBack for one that lost its mark through no fault of its own.
	PutBack   Stage = "PutBack"
	TakenBack Stage = "TakenBack"
)

// Record is the value of a workload's annotation winfit.io/move. Workloads keep it, so fields may be added here but not changed.
type Record struct {
	Stage Stage `json:"stage"`
	// To and Template say which move it is about, since kubectl rollout undo brings old records back.
	To       string `json:"to"`
	Template string `json:"template"`
	// EarlierMark is the one that the template had before, for a put-back to restore.
	EarlierMark string `json:"earlierMark,omitempty"`
	Evidence    string `json:"evidence,omitempty"`
}

// Record returns that of the move to a build. It is zero if there is none, or if it cannot be read.
func (w *Workload) Record(to platform.Build) Record {
	var record Record
	if json.Unmarshal([]byte(w.Annotations[v1alpha1.MoveAnnotation]), &record) != nil || record.To != to.String() {
		return Record{}
	}
	return record
}

// IsMarked reports whether its template is marked for a build.
func (w *Workload) IsMarked(to platform.Build) bool {
	return intent.MarkOf(w.template().Annotations) == to
}

// EarlierMark returns the mark that its template has without the one for a build, or "".
func (w *Workload) EarlierMark(to platform.Build) string {
	if w.IsMarked(to) {
		return w.Record(to).EarlierMark
	}
	return w.template().Annotations[v1alpha1.MoveToAnnotation]
}

// IsMoving reports whether a move to a build is in progress. A team's deploy in the middle does not end it.
func (w *Workload) IsMoving(to platform.Build) bool {
	return w.IsMarked(to) && w.Record(to).Stage == InProgress
}

// HasFailed reports whether this very template was put back from a build.
func (w *Workload) HasFailed(to platform.Build) bool {
	record := w.Record(to)
	if record.Stage != PutBack || w.IsMarked(to) {
		return false
	}
	return record.Template == w.templateHash
}

// WasUnmarked reports whether it was move that took the mark off.
func (w *Workload) WasUnmarked(to platform.Build) bool {
	return !w.IsMarked(to) && slices.Contains([]Stage{PutBack, TakenBack}, w.Record(to).Stage)
}

// IsReturning reports whether move has taken the mark off, and pods that have it are still to be replaced.
func (w *Workload) IsReturning(to platform.Build, pods []*corev1.Pod) bool {
	if w.Kind == workload.CronJob || !w.WasUnmarked(to) {
		return false
	}
	return len(Marked(pods, to)) > 0
}

// IsSameRevision reports whether two reads are of one object with one template, its mark aside.
func (w *Workload) IsSameRevision(other *Workload) bool {
	return w.UID == other.UID && w.templateHash == other.templateHash
}

// MarkOwner returns another field manager that owns the mark, and would write it again. It is "" if there is none.
func (w *Workload) MarkOwner() string {
	var path []string
	for _, field := range w.markPath() {
		path = append(path, "f:"+field)
	}
	for _, entry := range w.ManagedFields {
		// An undo or an edit by hand has no manifest behind it.
		byHand := []string{"kubectl", "kubectl-rollout", "kubectl-patch", "kubectl-edit"}
		isByHand := entry.Operation == metav1.ManagedFieldsOperationUpdate && slices.Contains(byHand, entry.Manager)
		if entry.Manager == FieldManager || isByHand {
			continue
		}
		if entry.FieldsV1 != nil && len(workload.Field(entry.FieldsV1.GetRawBytes(), path...)) > 0 {
			return entry.Manager
		}
	}
	return ""
}

func (w *Workload) markPath() []string {
	return append(w.templatePath(), "metadata", "annotations", v1alpha1.MoveToAnnotation)
}

// Patch returns the merge patch that takes a move to a stage. It fails on an object that has changed since this read.
func (w *Workload) Patch(to platform.Build, stage Stage, evidence string) ([]byte, error) {
	record := Record{Stage: stage, To: to.String(), Template: w.templateHash, EarlierMark: w.EarlierMark(to), Evidence: evidence}
	encoded, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	patch := &unstructured.Unstructured{}
	patch.SetResourceVersion(w.ResourceVersion)
	patch.SetAnnotations(map[string]string{v1alpha1.MoveAnnotation: string(encoded)})
	// The patch is new, so no field is in the way of another.
	set := func(value any, path ...string) { _ = unstructured.SetNestedField(patch.Object, value, path...) }
	switch isForward := stage == InProgress || stage == Done; {
	case isForward && w.IsMarked(to):
	case isForward:
		set(to.String(), w.markPath()...)
	case record.EarlierMark != "":
		set(record.EarlierMark, w.markPath()...)
	default:
		set(nil, w.markPath()...)
	}
	if w.lacksPartition() {
		set(int64(0), "spec", "updateStrategy", "rollingUpdate", "partition")
	}
	return json.Marshal(patch.Object)
}

// lacksPartition is for a StatefulSet that would make a deleted pod from its current revision, and so could not be put back.
func (w *Workload) lacksPartition() bool {
	if w.Kind != workload.StatefulSet || !w.ReplacesAllPods() {
		return false
	}
	return w.Spec.UpdateStrategy.RollingUpdate == nil
}

// hashWithoutMark goes by the JSON, so that it does not depend on which fields this version of winfit knows.
func hashWithoutMark(template []byte) (string, error) {
	var read struct {
		Metadata struct {
			Labels      map[string]string `json:"labels,omitempty"`
			Annotations map[string]string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec map[string]any `json:"spec"`
	}
	if err := json.Unmarshal(template, &read); err != nil {
		return "", err
	}
	delete(read.Metadata.Annotations, v1alpha1.MoveToAnnotation)
	// A restart mends nothing, so a failure still holds after one.
	delete(read.Metadata.Annotations, "kubectl.kubernetes.io/restartedAt")
	sorted, err := json.Marshal(read)
	return fmt.Sprintf("%.8x", sha256.Sum256(sorted)), err
}
