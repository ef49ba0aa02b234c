package policy

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// admittedPod returns the pod with its placement and winfit's annotations.
func (x *Examination) admittedPod(p *injection.Placement, d *Decision) *corev1.Pod {
	pod, record := x.placedPod(p)
	if x.forManifest {
		return pod
	}
	annotations := make(map[string]string, len(pod.Annotations)+3)
	maps.Copy(annotations, pod.Annotations)
	annotations[v1alpha1.OutcomeAnnotation] = string(d.Outcome)
	annotations[v1alpha1.MessageAnnotation] = d.Message()
	if encoded := record.Encode(); encoded != "" {
		annotations[v1alpha1.InjectedAnnotation] = encoded
	}
	if d.Refused {
		annotations[v1alpha1.RefuseAnnotation] = d.Message()
	} else {
		delete(annotations, v1alpha1.RefuseAnnotation)
	}
	pod.Annotations = annotations
	return pod
}

// placedPod returns a copy of the pod, and its new record. With no placement, the pod keeps what an earlier call injected.
func (x *Examination) placedPod(p *injection.Placement) (*corev1.Pod, injection.Record) {
	if x.isAuditing() {
		return new(*x.sent), injection.Record{}
	}
	if p != nil {
		pod, record := p.Apply(x.pod)
		record.TakenOver = x.takenOver
		if x.migration.Moves() && !x.takenOver.IsZero() {
			record.MovedTo = x.migration.To.Version()
		}
		return pod, record
	}
	pod := new(*x.sent)
	osIsOurs := !ptr.Equal(x.pod.Spec.OS, x.sent.Spec.OS)
	if !osIsOurs || podspec.LinuxOnlyField(pod) == "" {
		return pod, injection.Record{}
	}
	// A container that was added since would make spec.os invalid.
	record := injection.RecordOf(pod)
	record.OS = ""
	pod.Spec.OS = nil
	return pod, record
}

// makeRoom keeps winfit's annotations from taking a pod over the API server's limit. The message goes first, and then everything.
func (x *Examination) makeRoom(d *Decision) {
	fits := func() bool { return apivalidation.ValidateAnnotationsSize(d.Pod.Annotations) == nil }
	if x.forManifest || fits() {
		return
	}
	delete(d.Pod.Annotations, v1alpha1.MessageAnnotation)
	if fits() {
		return
	}
	// A pod that is to be denied, or that must have its VM, stays too large, so that filling a pod gains its author nothing.
	getsRequiredVM := d.NeedsVM && !x.isAuditing()
	if d.Refused || getsRequiredVM {
		return
	}
	d.Pod = x.sent
	d.Warnings = append(d.Warnings, reason.TooManyAnnotations{})
}

// skippedPod returns the pod less winfit's earlier work. Audit mode changes no
// spec, so there only the mark that would get the pod denied goes.
func (x *Examination) skippedPod() *corev1.Pod {
	if !x.isAuditing() {
		return x.pod
	}
	pod := *x.sent
	pod.Annotations = maps.Clone(pod.Annotations)
	delete(pod.Annotations, v1alpha1.RefuseAnnotation)
	return &pod
}
