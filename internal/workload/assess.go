package workload

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Judge holds the facts that workloads of one namespace are judged by.
type Judge struct {
	Cluster         *policy.Cluster
	NamespaceLabels map[string]string
	Answers         policy.Answers
}

// Assessment is what would become of a workload's pods.
type Assessment struct {
	// Decision is for a DaemonSet that of the node where it fares worst.
	policy.Decision
	// Sent is the pod that the decision was made for.
	Sent *corev1.Pod
	// Denial is the admission policies' message, or "" if they admit the pod.
	Denial string
	// Reach holds the nodes that the admitted pods may use.
	Reach []policy.Group
	// Misplaced is set if pods will not start although the outcome is good: the
	// images belie a stated build, or a DaemonSet's template targets the wrong nodes.
	Misplaced bool
}

// Fits reports whether there is nothing to fix.
func (a *Assessment) Fits() bool {
	return !a.Outcome.NeedsAttention() && a.Denial == "" && !a.Misplaced
}

// Lookups returns the images that Assess needs answers for. It runs once per
// change and not per pod, so it checks those of a pod taken at its word too.
func (j Judge) Lookups(w Workload) []string {
	return j.lookups(j.Cluster.Examine(w.Pod, j.NamespaceLabels), w.Pod)
}

func (j Judge) lookups(examined *policy.Case, pod *corev1.Pod) []string {
	if examined.Skipped() {
		return nil
	}
	return j.Cluster.Config().Lookups(j.Cluster.Undo(pod))
}

// Assess judges a workload.
func (j Judge) Assess(w Workload) Assessment {
	if w.Kind == DaemonSet {
		return j.assessDaemonSet(w)
	}
	return j.assessPod(w.Pod)
}

func (j Judge) assessPod(pod *corev1.Pod) Assessment {
	a := Assessment{Decision: j.Cluster.Examine(pod, j.NamespaceLabels).Decide(j.Answers), Sent: pod}
	a.Denial = policy.Denial(j.Cluster.WithClassScheduling(a.Pod), j.NamespaceLabels)
	if a.Denial == "" {
		a.Reach = j.Cluster.Reach(a.Pod)
	}
	if a.Outcome == v1alpha1.Placed && a.Settings.Mode == v1alpha1.ModeAudit {
		j.verify(&a, j.decideTemplate(pod).Pod)
	} else if a.Outcome == v1alpha1.Placed {
		j.verify(&a, a.Pod)
	}
	return a
}

// verify checks a placement against the images, which a stated build overrides.
func (j Judge) verify(a *Assessment, placed *corev1.Pod) {
	if obstacle := j.firstObstacle(placed, j.Cluster.Reach(placed)); obstacle != "" {
		a.Misplaced = true
		a.Warnings = append(a.Warnings, fmt.Sprintf("the pod is placed by the build that it states, and will not start: %s; "+
			"correct or remove its %s selector or %s annotation", obstacle, corev1.LabelWindowsBuild, v1alpha1.ImageBuildAnnotation))
	}
}

func (j Judge) firstObstacle(pod *corev1.Pod, groups []policy.Group) string {
	for _, group := range groups {
		if obstacle := j.Cluster.Obstacle(pod, group.Host, j.Answers); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

// WouldStart reports whether a new pod would be admitted, would find an open
// node, and could go to none that cannot run it.
func (j Judge) WouldStart(pod *corev1.Pod) bool {
	a := j.assessPod(pod)
	return a.Fits() && a.Outcome != v1alpha1.Skipped && j.hasOpenNode(a.Pod) && j.firstObstacle(a.Pod, a.Reach) == ""
}

func (j Judge) hasOpenNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(j.Cluster.Reach(pod), func(g policy.Group) bool { return g.OpenTo(pod.Spec.Tolerations) })
}

// NodeNames returns the existing nodes of some groups, in order.
func NodeNames(groups []policy.Group) []string {
	names := []string{}
	for _, group := range groups {
		names = append(names, group.Names()...)
	}
	slices.Sort(names)
	return names
}
