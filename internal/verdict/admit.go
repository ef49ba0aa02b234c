package verdict

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// admission is a pod as the API server would leave it.
type admission struct {
	Result
	// judged is the decision that the verdict is about. It differs from Result's under AssumeEnforce.
	judged policy.Decision
	// refusal is why the pod would not be stored, or why that is not known.
	refusal reason.Reason
	stored  bool
}

// admit takes the API server's steps in its order: the namespace's selector, the webhook, the class and the admission policies.
func (e Evaluator) admit(written *corev1.Pod) admission {
	sent := e.asSent(written)
	examined := e.examine(written)

	var a admission
	a.Decision = examined.Decide(e.Answers)
	a.Denial = e.denialOf(e.Cluster.WithClassScheduling(a.Decision.Pod))
	a.judged = a.Decision
	if e.AssumeEnforce && a.Decision.Settings.Mode == v1alpha1.ModeAudit {
		a.judged = examined.Enforced().Decide(e.Answers)
	}
	a.Pod = e.Cluster.WithClassScheduling(a.judged.Pod)

	var denied reason.Reason
	if cause := firstOf(a.Denial, e.denialOf(a.Pod)); cause != nil {
		denied = reason.Denied{Cause: cause}
	}
	a.refusal = firstOf(
		clashOf(written, e.imposedByNamespace()),
		clashOf(sent, e.imposedByClass(sent)),
		clashOf(a.Pod, e.imposedByClass(a.Pod)),
		e.forbiddenToleration(a.Pod),
		invalidity(written),
		denied,
		e.classFault(a.Pod),
	)
	return a
}

// asSent returns a pod as the webhook gets it, which is with its namespace's selector and default tolerations.
func (e Evaluator) asSent(written *corev1.Pod) *corev1.Pod {
	sent := *written
	sent.Spec.NodeSelector, _ = podspec.WithMissing(written.Spec.NodeSelector, podspec.NamespaceSelector(e.Namespace))
	podspec.AddTolerations(&sent, podspec.DefaultTolerations(e.Namespace))
	return &sent
}

func (e Evaluator) examine(written *corev1.Pod) *policy.Examination {
	examined := e.Cluster.ExamineUnlessFiltered(e.asSent(written), e.Namespace)
	if e.withoutTakeOver {
		return examined.WithoutTakeOver()
	}
	return examined
}

func invalidity(pod *corev1.Pod) reason.Reason {
	if flaw, found := podspec.InvalidAnywhere(pod); found {
		return reason.Flawed{Flaw: flaw}
	}
	return nil
}

func firstOf(reasons ...reason.Reason) reason.Reason {
	for _, r := range reasons {
		if r != nil {
			return r
		}
	}
	return nil
}

// denialOf returns why winfit's admission policies would deny a new pod, or nil. It mirrors the chart's CEL.
func (e Evaluator) denialOf(pod *corev1.Pod) reason.Reason {
	if words, isMarked := pod.Annotations[v1alpha1.RefuseAnnotation]; isMarked {
		return reason.Marked{Words: words}
	}
	if intent.RequiresHyperV(e.Namespace.Labels) && !meetsRequiredIsolation(pod) {
		return reason.HyperVRequired{}
	}
	return nil
}

func meetsRequiredIsolation(pod *corev1.Pod) bool {
	if podspec.IsHostProcess(pod) {
		return false
	}
	if compiled.IsolationOfPod(pod) == v1alpha1.IsolationHyperV {
		return true
	}
	return podspec.SelectsLinux(pod) && pod.Spec.NodeName == ""
}

// forbiddenToleration finds one that the pod's author or its own class brought. winfit adds none.
func (e Evaluator) forbiddenToleration(pod *corev1.Pod) reason.Reason {
	whitelist := podspec.WhitelistOf(e.Namespace)
	for i, toleration := range pod.Spec.Tolerations {
		if !whitelist.AllowsAll(pod.Spec.Tolerations[i : i+1]) {
			return reason.TolerationNotAllowed{Key: toleration.Key}
		}
	}
	return nil
}

func (e Evaluator) classFault(pod *corev1.Pod) reason.Reason {
	switch name := pod.Spec.RuntimeClassName; {
	case name == nil || e.Cluster.RuntimeClass(pod) != nil:
		return nil
	case e.ClassesUnknown:
		return reason.ClassUnknown{Name: *name}
	default:
		return reason.ClassMissing{Name: *name}
	}
}

func imposedBy(origin podspec.Origin, owner string, selector map[string]string) map[string]podspec.Constraint {
	imposed := make(map[string]podspec.Constraint, len(selector))
	for key, value := range selector {
		imposed[key] = podspec.Constraint{Origin: origin, Owner: owner, NodeSelectorRequirement: podspec.Equals(key, value)}
	}
	return imposed
}

func (e Evaluator) imposedByClass(pod *corev1.Pod) map[string]podspec.Constraint {
	class := e.Cluster.RuntimeClass(pod)
	if class == nil || class.Scheduling == nil {
		return nil
	}
	return imposedBy(podspec.FromClass, class.Name, class.Scheduling.NodeSelector)
}

func (e Evaluator) imposedByNamespace() map[string]podspec.Constraint {
	return imposedBy(podspec.FromNamespace, e.Namespace.Name, podspec.NamespaceSelector(e.Namespace))
}

func clashOf(pod *corev1.Pod, imposed map[string]podspec.Constraint) reason.Reason {
	for _, key := range slices.Sorted(maps.Keys(imposed)) {
		if own, ok := pod.Spec.NodeSelector[key]; ok && own != imposed[key].Values[0] {
			return reason.SelectorClash{Imposed: imposed[key], Own: own}
		}
	}
	return nil
}
