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
			a.Misplaced = true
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
		worst.Misplaced = true
		worst.Warnings = append(worst.Warnings, fmt.Sprintf("the DaemonSet controller ignores RuntimeClasses, so its pod for node %q will stay Pending%s", shutOut, j.fixFor(w)))
	} else if worst.Outcome == v1alpha1.Conflict || worst.Denial != "" {
		if fix := j.fixFor(w); fix != "" {
			worst.Warnings = append(worst.Warnings, "only its template can keep a DaemonSet off a node"+fix)
		}
	}
	return worst
}

// fixFor returns the end of a sentence with the fields to set, or "" if none would help.
func (j Judge) fixFor(w Workload) string {
	pinned := j.Pin(w)
	if pinned.Misplaced {
		return "; give the template a selector for the nodes that suit it"
	}
	before, after := &w.Pod.Spec, &pinned.Pod.Spec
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
