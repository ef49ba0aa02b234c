package workload

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Fate is where a workload's pods may be scheduled, and whether they would
// start there. Unlike an Assessment it also covers pods that winfit skips.
type Fate struct {
	// Starts holds the groups where nothing is known to stop a pod.
	Starts []policy.Group
	// Fails holds those where a pod may go and cannot start.
	Fails []Failure
	// Message says why there are none of either, if winfit knows.
	Message string
	// Isolation is that of the pods' Windows placement.
	Isolation v1alpha1.Isolation
}

// Failure is a group of nodes that cannot start a pod.
type Failure struct {
	policy.Group
	Reason string
}

// Fate foresees a workload's next pods.
func (j Judge) Fate(w Workload) Fate {
	if w.Kind != DaemonSet {
		return j.podFate(w.Pod)
	}
	fate := Fate{Message: "the DaemonSet targets no node"}
	for _, target := range j.Targets(w.Pod) {
		switch one := j.podFate(target.Pod); {
		case len(one.Starts) > 0:
			fate.Starts, fate.Isolation = append(fate.Starts, target.Group), one.Isolation
		case len(one.Fails) > 0:
			fate.Fails = append(fate.Fails, Failure{target.Group, one.Fails[0].Reason})
		case one.Message != "":
			fate.Fails = append(fate.Fails, Failure{target.Group, one.Message})
		default:
			fate.Fails = append(fate.Fails, Failure{target.Group, "the DaemonSet controller ignores RuntimeClasses, and makes a pod for nodes that the class does not select"})
		}
	}
	return fate
}

func (j Judge) podFate(pod *corev1.Pod) Fate {
	a := j.assessPod(pod)
	if a.Denial != "" {
		return Fate{Message: "its pods are denied: " + a.Denial}
	}
	fate := j.Standing(a.Pod)
	if a.Outcome.NeedsAttention() {
		fate.Message = a.Message
	}
	return fate
}

// Standing returns the fate of a pod that no webhook will change.
func (j Judge) Standing(pod *corev1.Pod) Fate {
	fate := Fate{Isolation: v1alpha1.IsolationProcess}
	if pod.Spec.RuntimeClassName != nil {
		fate.Isolation = policy.IsolationOf(*pod.Spec.RuntimeClassName)
	}
	for _, group := range j.Cluster.Reach(pod) {
		if obstacle := j.Cluster.Obstacle(pod, group.Host, j.Answers); obstacle != "" {
			fate.Fails = append(fate.Fails, Failure{group, obstacle})
		} else {
			fate.Starts = append(fate.Starts, group)
		}
	}
	return fate
}
