package workload

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Target is a group of nodes on which a DaemonSet's controller wants a pod.
type Target struct {
	policy.Group
	// Pod is the pod that it would create for the group's sample node.
	Pod *corev1.Pod
}

// Targets returns where a DaemonSet goes. Its controller picks nodes from the
// template alone: before admission, and with no regard for a RuntimeClass.
func (j Judge) Targets(template *corev1.Pod) []Target {
	var targets []Target
	affinity := nodeaffinity.GetRequiredNodeAffinity(template)
	untied := Unscheduled(template)
	// The class's labels divide the groups too, since they decide a pod's fate.
	for _, group := range j.Cluster.Groups(j.Cluster.WithClassScheduling(template)) {
		matches, _ := affinity.Match(group.Sample)
		named := template.Spec.NodeName == "" || template.Spec.NodeName == group.Sample.Name
		if matches && named && !group.Declared && group.Repels(untied) == nil {
			targets = append(targets, Target{Group: group, Pod: tiedTo(template, group.Sample.Name)})
		}
	}
	return targets
}

// tiedTo replaces the required terms, as the DaemonSet controller does.
func tiedTo(template *corev1.Pod, node string) *corev1.Pod {
	pod := *template
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}}
	if own := template.Spec.Affinity.DeepCopy(); own != nil {
		if own.NodeAffinity == nil {
			own.NodeAffinity = &corev1.NodeAffinity{}
		}
		pod.Spec.Affinity = own
	}
	pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
		}}},
	}
	return &pod
}

func severity(a *Assessment) int {
	order := []v1alpha1.Outcome{v1alpha1.Skipped, v1alpha1.Linux, v1alpha1.Placed, v1alpha1.Waiting, v1alpha1.Unresolved, v1alpha1.Conflict}
	rank := 2 * slices.Index(order, a.Outcome)
	if a.Misplaced {
		rank++
	}
	if a.Denial != "" {
		rank += 2 * len(order)
	}
	return rank
}

func (j Judge) assessDaemonSet(w Workload) Assessment {
	targets := j.Targets(w.Pod)
	if len(targets) == 0 {
		a := j.assessPod(w.Pod)
		if len(NodeNames(a.Reach)) > 0 {
			a.Warnings = append(a.Warnings, "the DaemonSet targets no node, because its controller sees only the template"+j.fixFor(w))
		}
		a.Reach = nil
		return a
	}
	var worst Assessment
	var reach []policy.Group
	var shutOut string
	for i, target := range targets {
		a := j.assessPod(target.Pod)
		if len(a.Reach) > 0 {
			reach = append(reach, target.Group)
		} else if a.Denial == "" {
			shutOut = target.Sample.Name
		}
		if i == 0 || severity(&a) > severity(&worst) {
			worst = a
		}
	}
	worst.Reach = reach
	if shutOut != "" {
		worst.Warnings = append(worst.Warnings, fmt.Sprintf("the DaemonSet controller ignores RuntimeClasses, so its pod for node %q will stay Pending%s", shutOut, j.fixFor(w)))
	} else if fix := j.fixFor(w); fix != "" && (worst.Outcome == v1alpha1.Conflict || worst.Denial != "") {
		worst.Warnings = append(worst.Warnings, "only its template can keep a DaemonSet off a node"+fix)
	}
	return worst
}

// fixFor returns the end of a sentence with the fields to set, or "" if none would help.
func (j Judge) fixFor(w Workload) string {
	before, after := &w.Pod.Spec, &j.Pin(w).Pod.Spec
	var change struct {
		RuntimeClassName *string             `json:"runtimeClassName,omitempty"`
		NodeSelector     map[string]string   `json:"nodeSelector,omitempty"`
		Affinity         *corev1.Affinity    `json:"affinity,omitempty"`
		Tolerations      []corev1.Toleration `json:"tolerations,omitempty"`
	}
	if before.RuntimeClassName == nil {
		change.RuntimeClassName = after.RuntimeClassName
	}
	if !maps.Equal(before.NodeSelector, after.NodeSelector) {
		change.NodeSelector = after.NodeSelector
	}
	if !equality.Semantic.DeepEqual(before.Affinity, after.Affinity) {
		change.Affinity = &corev1.Affinity{NodeAffinity: after.Affinity.NodeAffinity}
	}
	if len(before.Tolerations) != len(after.Tolerations) {
		change.Tolerations = after.Tolerations
	}
	text, err := json.Marshal(change)
	if err != nil || string(text) == "{}" {
		return ""
	}
	return "; set this in spec.template.spec, or use kubectl winfit pin: " + string(text)
}

// Pin returns the decision whose Pod is the workload's template with its
// placement written in. If that is not certain, the template is unchanged.
func (j Judge) Pin(w Workload) policy.Decision {
	decide := func(pod *corev1.Pod) policy.Decision {
		return j.Cluster.ExamineTemplate(pod, j.NamespaceLabels).Decide(j.Answers)
	}
	d := decide(w.Pod)
	switch {
	case d.Outcome == v1alpha1.Unresolved || d.Refused:
		d.Pod = w.Pod
	case w.Kind != DaemonSet:
	case d.Outcome == v1alpha1.Skipped:
		d.Pod = j.Cluster.WithClassScheduling(d.Pod)
	case d.Outcome == v1alpha1.Linux:
		// Images for both would go to Linux. A DaemonSet of them means to run on both.
		onWindows := *w.Pod
		onWindows.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
		if windows := decide(&onWindows); w.Pod.Spec.OS == nil && windows.OS == platform.Windows && windows.Outcome != v1alpha1.Conflict {
			both := *w.Pod
			both.Spec.Affinity = withoutNewArchs(windows.Pod.Spec.Affinity, w.Pod.Spec.Affinity)
			d.Pod, d.Message = &both, "runs on Linux, and on the Windows builds that its images hold"
		}
	}
	return d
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
