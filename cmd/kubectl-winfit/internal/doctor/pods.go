package doctor

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// podsWhere leaves out the pods of namespaces that are labelled to be skipped, such as verify's.
func (c *Checker) podsWhere(test func(*corev1.Pod) bool) (pods []*corev1.Pod) {
	for _, pod := range c.Pods {
		if !policy.HasSkipLabel(c.Evaluator(pod.Namespace).Namespace.Labels) && test(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// count says how many pods there are, and names the first.
func count(pods []*corev1.Pod) string {
	first := pods[0].Namespace + "/" + pods[0].Name
	if len(pods) == 1 {
		return "1 pod, " + first
	}
	return fmt.Sprintf("%d pods, such as %s", len(pods), first)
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
	if pods := c.podsWhere(func(pod *corev1.Pod) bool { return hasOutcome(pod, v1alpha1.Unresolved) }); len(pods) > 0 {
		f.warnf("%s: not placed by their images, and must be replaced once those can be read; the first says: %s",
			count(pods), pods[0].Annotations[v1alpha1.MessageAnnotation])
	}
	return "the manager reports no failing look-up, and no pod has an image that it could not read"
}

func (c *Checker) checkPods(_ context.Context, f *findings) string {
	const lists = "kubectl winfit audit -A lists them"
	if c.PodsErr != nil {
		f.unchecked("list pods", c.PodsErr)
		return ""
	}
	if pods := c.podsWhere(func(pod *corev1.Pod) bool { return c.Stranded(pod) != nil }); len(pods) > 0 {
		f.failf("%s: stranded; %s. %s", count(pods), message.Of(c.Stranded(pods[0])), lists)
	} else if c.managersCount() > 0 {
		f.failf("the manager counts %d stranded pods; see kubectl get events -A --field-selector reason=Stranded", c.managersCount())
	}
	if pods := c.podsWhere(isWaiting); len(pods) > 0 {
		f.warnf("%s: waiting for a node; %s. %s", count(pods), pods[0].Annotations[v1alpha1.MessageAnnotation], lists)
	}
	if pods := c.podsWhere(c.wasNeverSeen); len(pods) > 0 {
		f.warnf("%s: on Windows, and never seen by winfit, since they came before its policy or while it was not called; "+
			"%s", count(pods), c.whatFollows(pods[0]))
	}
	return fmt.Sprintf("none of %d is stranded or was missed", len(c.Pods))
}

// managersCount is zero if no manager keeps it current.
func (c *Checker) managersCount() int32 {
	if c.Stored == nil || c.hasNoReplica {
		return 0
	}
	return c.Stored.Status.StrandedPods
}

func (c *Checker) examine(pod *corev1.Pod) *policy.Examination {
	return c.Cluster.ExamineUnlessFiltered(pod, c.Evaluator(pod.Namespace).Namespace)
}

func (c *Checker) whatFollows(pod *corev1.Pod) string {
	if c.examine(pod).Settings().Mode != v1alpha1.ModeEnforce {
		return "no pod is placed until the mode is Enforce"
	}
	return "their replacements will be placed"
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
	return !c.examine(pod).Skipped()
}
