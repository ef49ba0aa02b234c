package doctor

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *Checker) podsWhere(test func(*corev1.Pod) bool) (names []string, first *corev1.Pod) {
	for _, pod := range c.Pods {
		if test(pod) {
			names = append(names, pod.Namespace+"/"+pod.Name)
			if first == nil {
				first = pod
			}
		}
	}
	return names, first
}

func hasOutcome(pod *corev1.Pod, outcome v1alpha1.Outcome) bool {
	return v1alpha1.Outcome(pod.Annotations[v1alpha1.OutcomeAnnotation]) == outcome
}

// checkRegistries goes by what the manager says, since the plugin has other logins and another network.
func (c *Checker) checkRegistries(_ context.Context, f *findings) string {
	if !c.needsPolicy(f) {
		return ""
	}
	if reported := c.condition(v1alpha1.ConditionRegistriesUnreadable); reported != nil {
		f.failf("the manager cannot read %s", strings.ReplaceAll(reported.Message, "\n", " "))
	}
	if c.PodsErr != nil {
		f.unchecked("list pods", c.PodsErr)
	}
	if names, first := c.podsWhere(func(pod *corev1.Pod) bool { return hasOutcome(pod, v1alpha1.Unresolved) }); first != nil {
		f.warnf("%s: not placed by their images, and must be replaced once those can be read; "+
			"the first says: %s", some(names), first.Annotations[v1alpha1.MessageAnnotation])
	}
	return "the manager reports no failing look-up, and no pod is Unresolved"
}

func (c *Checker) checkPods(_ context.Context, f *findings) string {
	if c.PodsErr != nil {
		f.unchecked("list pods", c.PodsErr)
		return ""
	}
	if names, first := c.podsWhere(func(pod *corev1.Pod) bool { return c.whyStranded(pod) != nil }); first != nil {
		f.failf("%s: stranded; %s. kubectl winfit audit -A lists all", some(names), message.Of(c.whyStranded(first)))
	} else if c.Stored != nil && c.Stored.Status.StrandedPods > 0 {
		f.failf("the manager counts %d stranded pods; see kubectl get events -A --field-selector reason=Stranded", c.Stored.Status.StrandedPods)
	}
	if names, first := c.podsWhere(isWaiting); first != nil {
		f.warnf("%s: Waiting; the first says: %s", some(names), first.Annotations[v1alpha1.MessageAnnotation])
	}
	if names, first := c.podsWhere(c.wasNeverSeen); first != nil {
		f.warnf("%s: on Windows, and never seen by winfit, since they came before its policy or while it was not called; "+
			"their replacements will be placed", some(names))
	}
	return fmt.Sprintf("none of %d is stranded or was missed", len(c.Pods))
}

func (c *Checker) whyStranded(pod *corev1.Pod) reason.Reason {
	return c.Evaluator(pod.Namespace).Stranded(pod, c.Now)
}

func isWaiting(pod *corev1.Pod) bool {
	return hasOutcome(pod, v1alpha1.Waiting) && pod.Spec.NodeName == ""
}

func (c *Checker) wasNeverSeen(pod *corev1.Pod) bool {
	if c.Stored == nil || !hasOutcome(pod, "") {
		return false
	}
	if host, _ := c.Cluster.Host(pod.Spec.NodeName); host.OS != platform.Windows {
		return false
	}
	return !c.Cluster.ExamineUnlessFiltered(pod, c.Evaluator(pod.Namespace).Namespace).Skipped()
}
