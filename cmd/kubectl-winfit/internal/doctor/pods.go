package doctor

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (p *Patient) podsWhere(test func(*corev1.Pod) bool) (names []string, first *corev1.Pod) {
	for _, pod := range p.Pods {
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
func (p *Patient) checkRegistries(_ context.Context, f *findings) string {
	if !p.needsPolicy(f) {
		return ""
	}
	if reported := p.condition(v1alpha1.ConditionRegistriesUnreadable); reported != nil {
		f.failf("the manager cannot read %s", strings.ReplaceAll(reported.Message, "\n", " "))
	}
	if p.PodsErr != nil {
		f.unchecked("list pods", p.PodsErr)
	}
	if names, first := p.podsWhere(func(pod *corev1.Pod) bool { return hasOutcome(pod, v1alpha1.Unresolved) }); first != nil {
		f.warnf("%s: not placed by their images, and must be replaced once those can be read; the first says: %s", some(names), first.Annotations[v1alpha1.MessageAnnotation])
	}
	return "the manager reports no failing look-up, and no pod is Unresolved"
}

func (p *Patient) checkPods(_ context.Context, f *findings) string {
	if p.PodsErr != nil {
		f.unchecked("list pods", p.PodsErr)
		return ""
	}
	if names, first := p.podsWhere(p.isStranded); first != nil {
		f.failf("%s: stranded; %s. kubectl winfit audit -A lists all", some(names), message.Of(p.Evaluator(first.Namespace).Stranded(first)))
	} else if p.Stored != nil && p.Stored.Status.StrandedPods > 0 {
		f.failf("the manager counts %d stranded pods; see kubectl get events -A --field-selector reason=Stranded", p.Stored.Status.StrandedPods)
	}
	if names, first := p.podsWhere(func(pod *corev1.Pod) bool { return hasOutcome(pod, v1alpha1.Waiting) && pod.Spec.NodeName == "" }); first != nil {
		f.warnf("%s: Waiting; the first says: %s", some(names), first.Annotations[v1alpha1.MessageAnnotation])
	}
	if names, first := p.podsWhere(p.wasNeverSeen); first != nil {
		f.warnf("%s: on Windows, and never seen by winfit, since they came before its policy or while it was not called; their replacements will be placed", some(names))
	}
	return fmt.Sprintf("none of %d is stranded or was missed", len(p.Pods))
}

func (p *Patient) isStranded(pod *corev1.Pod) bool {
	mayYetBeScheduled := pod.Spec.NodeName == "" && !podspec.IsOlderThan(pod, p.Cluster.Config().Spec().Repair.After.Duration, p.Now)
	return podspec.IsIdle(pod) && !mayYetBeScheduled && p.Evaluator(pod.Namespace).Stranded(pod) != nil
}

func (p *Patient) wasNeverSeen(pod *corev1.Pod) bool {
	host, _ := p.Cluster.Host(pod.Spec.NodeName)
	return p.Stored != nil && host.OS == platform.Windows && hasOutcome(pod, "") && !p.Cluster.Foresee(pod, p.Evaluator(pod.Namespace).Namespace).Skipped()
}
