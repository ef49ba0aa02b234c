package workload

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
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
		a.Pod = cmp.Or(j.pinToBoth(w.Pod), a.Pod)
	case a.Outcome == v1alpha1.Placed:
		j.verify(&a, a.Pod)
	}
	if w.Kind == DaemonSet && a.Fits() {
		j.verifyOnEachNode(&a, w)
	}
	return a
}

// verifyOnEachNode catches what one template cannot say of nodes that differ.
func (j Judge) verifyOnEachNode(a *Assessment, w Workload) {
	pinned := j.Fate(Workload{Kind: DaemonSet, Pod: a.Pod})
	kept := NodeNames(pinned.Starts)
	lost := slices.DeleteFunc(NodeNames(j.Fate(w).Starts), func(node string) bool { _, found := slices.BinarySearch(kept, node); return found })
	switch {
	case len(lost) > 0:
		a.Pod, a.Misplaced = w.Pod, true
		a.Warnings = append(a.Warnings, fmt.Sprintf("left as it is, since one placement would take it off the node %q, where it runs; "+
			"split it into a DaemonSet for each kind of node", lost[0]))
	case len(pinned.Fails) > 0:
		a.Misplaced = true
		a.Warnings = append(a.Warnings, fmt.Sprintf("it still targets the node %q, so give it a selector that leaves that out: %s",
			pinned.Fails[0].Sample.Name, pinned.Fails[0].Reason))
	}
}

func (j Judge) decideTemplate(pod *corev1.Pod) policy.Decision {
	return j.Cluster.ExamineTemplate(pod, j.NamespaceLabels).Decide(j.Answers)
}

// pinToBoth is for a DaemonSet whose images hold Linux and Windows, and which so
// means to run on both. It rules out just the Windows builds that they lack, as
// amd64 has them. It returns nil if the DaemonSet is for Linux alone.
func (j Judge) pinToBoth(template *corev1.Pod) *corev1.Pod {
	onWindows, both := *template, *template
	onWindows.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
	onWindows.Spec.NodeSelector = labels.Merge(labels.Set{corev1.LabelArchStable: string(platform.AMD64)}, template.Spec.NodeSelector)
	windows := j.decideTemplate(&onWindows)
	if windows.Outcome == v1alpha1.Conflict {
		return nil
	}
	both.Spec.Affinity = windows.Pod.Spec.Affinity
	// With very many unlabelled nodes, that affinity would shut Linux out too.
	if j.decideTemplate(&both).Outcome != v1alpha1.Linux {
		return template
	}
	return &both
}
