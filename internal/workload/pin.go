package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// PinLookups returns the images that Pin needs answers for.
func (j Judge) PinLookups(w Workload) []string {
	return j.lookups(j.Cluster.ExamineTemplate(w.Pod, j.NamespaceLabels), w.Pod)
}

// Pin returns an assessment whose Pod is the workload's template with its
// placement written in. If that is not certain, the template is unchanged.
func (j Judge) Pin(w Workload) Assessment {
	a := Assessment{Decision: j.decideTemplate(w.Pod), Sent: w.Pod}
	switch {
	case a.Outcome == v1alpha1.Unresolved || a.Refused:
		a.Pod = w.Pod
	case w.Kind == DaemonSet && a.Outcome == v1alpha1.Skipped && w.Pod.Spec.RuntimeClassName != nil:
		a.Pod = j.Cluster.WithClassScheduling(a.Pod)
	case w.Kind == DaemonSet && a.Outcome == v1alpha1.Linux && w.Pod.Spec.OS == nil:
		// Images for both would go to Linux, but a DaemonSet of them means to run on both.
		onWindows := *w.Pod
		onWindows.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
		if windows := j.decideTemplate(&onWindows); windows.Outcome != v1alpha1.Conflict {
			both := *w.Pod
			both.Spec.Affinity = withoutNewArchs(windows.Pod.Spec.Affinity, w.Pod.Spec.Affinity)
			a.Pod = &both
		}
	case a.Outcome == v1alpha1.Placed:
		j.verify(&a, a.Pod)
	}
	return a
}

func (j Judge) decideTemplate(pod *corev1.Pod) policy.Decision {
	return j.Cluster.ExamineTemplate(pod, j.NamespaceLabels).Decide(j.Answers)
}

// withoutNewArchs keeps Windows' architectures from restricting Linux nodes.
// The other requirements, on builds and names, hold for every Linux node.
func withoutNewArchs(pinned, original *corev1.Affinity) *corev1.Affinity {
	if pinned == original {
		return original
	}
	var own []corev1.NodeSelectorTerm
	if original != nil && original.NodeAffinity != nil && original.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		own = original.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	pinned = pinned.DeepCopy()
	terms := pinned.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		kept := 0
		if i < len(own) {
			kept = len(own[i].MatchExpressions)
		}
		added := slices.DeleteFunc(terms[i].MatchExpressions[kept:], func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator != corev1.NodeSelectorOpNotIn
		})
		terms[i].MatchExpressions = terms[i].MatchExpressions[:kept+len(added)]
		if len(own) == 0 && len(added)+len(terms[i].MatchFields) == 0 {
			return original
		}
	}
	return pinned
}
