package policy

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// admittedPod returns the pod with its placement and winfit's annotations.
func admittedPod(c *Case, p *placement, d *Decision) *corev1.Pod {
	var pod *corev1.Pod
	var added injected
	if p != nil && !c.auditing() {
		pod, added = p.apply(c.pod)
		added.TakenOver = c.takenOver
	} else {
		pod, added = earlierPlacement(c)
	}
	if c.template {
		return pod
	}
	annotations := make(map[string]string, len(pod.Annotations)+3)
	maps.Copy(annotations, pod.Annotations)
	delete(annotations, v1alpha1.RefuseAnnotation)
	annotations[v1alpha1.OutcomeAnnotation] = string(d.Outcome)
	annotations[v1alpha1.MessageAnnotation] = d.Message
	if record := added.encode(); record != "" {
		annotations[v1alpha1.InjectedAnnotation] = record
	}
	if d.Refused {
		annotations[v1alpha1.RefuseAnnotation] = d.Message
	}
	pod.Annotations = annotations
	return pod
}

// makeRoom keeps winfit's annotations from taking a pod over the API server's limit. The
// message goes first, and then everything. A pod that is to be denied, or that must
// have its VM, stays too large, so that filling a pod gains its author nothing.
func makeRoom(c *Case, d *Decision) {
	if c.template || apivalidation.ValidateAnnotationsSize(d.Pod.Annotations) == nil {
		return
	}
	delete(d.Pod.Annotations, v1alpha1.MessageAnnotation)
	mustHaveVM := !c.auditing() && d.Isolation == v1alpha1.IsolationHyperV && d.NeedsVM
	if !d.Refused && !mustHaveVM && apivalidation.ValidateAnnotationsSize(d.Pod.Annotations) != nil {
		d.Pod = c.sent
		d.Warnings = append(d.Warnings, message.Of(reason.TooManyAnnotations{}))
	}
}

// earlierPlacement returns the pod as it came, which keeps what an earlier call
// injected. Only spec.os goes, if a container added since would make it invalid;
// the record is then returned anew.
func earlierPlacement(c *Case) (*corev1.Pod, injected) {
	pod := *c.sent
	osIsOurs := c.pod.Spec.OS == nil && pod.Spec.OS != nil
	if c.auditing() || !osIsOurs || podspec.LinuxOnlyField(&pod) == "" {
		return &pod, injected{}
	}
	record := recordOf(&pod)
	pod.Spec.OS = nil
	record.OS = ""
	return &pod, record
}

// skippedPod returns the pod less winfit's earlier work. Audit mode changes no
// spec, so there only the mark that would get the pod denied goes.
func skippedPod(c *Case) *corev1.Pod {
	if !c.auditing() || c.pod == c.sent {
		return c.pod
	}
	pod := *c.sent
	pod.Annotations = maps.Clone(pod.Annotations)
	delete(pod.Annotations, v1alpha1.RefuseAnnotation)
	return &pod
}
