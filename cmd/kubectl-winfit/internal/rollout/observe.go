package rollout

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Phase is what a workload's pods say of it on the new build.
type Phase int

// The phases.
const (
	Waiting Phase = iota
	Ready
	Failed
)

// Target is the build that workloads move to.
type Target struct {
	Build platform.Build
	// BuildOf returns a node's, or zero if that is not known.
	BuildOf func(node string) platform.Build
}

// Holds reports whether a pod's node is of the build.
func (t Target) Holds(pod *corev1.Pod) bool { return t.BuildOf(pod.Spec.NodeName) == t.Build }

// HoldsAll reports whether there are pods, and each is on the build.
func (t Target) HoldsAll(pods []*corev1.Pod) bool {
	return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !t.Holds(pod) })
}

// Observation is what a workload's pods say of it.
type Observation struct {
	Phase Phase
	// Evidence is what has failed, or what is being waited for.
	Evidence Evidence
	// Ready and Starting count the pods that are on the build.
	Ready, Starting int
}

// Observe judges a workload's pods, ended ones too. It is Ready if it has pods, and all are Ready on the build or have succeeded there.
func (t Target) Observe(w workload.Workload, pods []*corev1.Pod) Observation {
	current := Current(w.Kind, pods)
	var seen Observation
	var faults []Evidence
	for _, pod := range current {
		switch {
		case !t.Holds(pod) && IsUnready(pod):
			faults = append(faults, Evidence{Cause: NotReady, Pod: pod})
		case !t.Holds(pod):
			faults = append(faults, Evidence{Cause: OnOldBuild, Pod: pod})
		case pod.Status.Phase == corev1.PodFailed:
			faults = append(faults, Evidence{Cause: NotRunning, Pod: pod})
		case !IsUnready(pod):
			seen.Ready++
		case verdict.WhyNotRunning(pod) != nil:
			faults = append(faults, Evidence{Cause: NotRunning, Pod: pod})
		default:
			seen.Starting++
			faults = append(faults, Evidence{Cause: NotReady, Pod: pod})
		}
	}
	// A rejected pod is kept long after another has taken its place.
	if rejected := t.Rejected(pods); len(rejected) > 0 && seen.Ready < max(w.Replicas, 1) {
		faults = append(faults, Evidence{Cause: NotRunning, Pod: rejected[0]})
	}
	if len(current) == 0 {
		faults = append(faults, Evidence{Cause: NoPod})
	}
	if len(faults) == 0 {
		seen.Phase = Ready
		return seen
	}
	mostTellingFirst := []Cause{NotRunning, NotReady, OnOldBuild, NoPod}
	seen.Evidence = slices.MinFunc(faults, func(a, b Evidence) int {
		return cmp.Compare(slices.Index(mostTellingFirst, a.Cause), slices.Index(mostTellingFirst, b.Cause))
	})
	if seen.Evidence.Cause == NotRunning {
		seen.Phase = Failed
	}
	return seen
}

// Current returns the pods that tell a workload's health: those that should run or, for a CronJob, those of its latest run.
func Current(kind workload.Kind, pods []*corev1.Pod) []*corev1.Pod {
	running := where(pods, podspec.ShouldRun)
	if kind != workload.CronJob || len(pods) == 0 {
		return running
	}
	run := latestRun(pods)
	// A Job tries again after a pod has failed, or was evicted.
	if lives := where(run, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodFailed }); len(lives) > 0 {
		return lives
	}
	return where(run, func(pod *corev1.Pod) bool { return !isDisrupted(pod) })
}

func latestRun(pods []*corev1.Pod) []*corev1.Pod {
	jobOf := func(pod *corev1.Pod) string { return cmp.Or(workload.ControllerOf(pod), &metav1.OwnerReference{}).Name }
	latest := slices.MaxFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(jobOf(a), jobOf(b)))
	})
	return where(pods, func(pod *corev1.Pod) bool { return jobOf(pod) == jobOf(latest) })
}

// Rejected returns the pods that a kubelet of the build has refused.
func (t Target) Rejected(pods []*corev1.Pod) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool { return podspec.WasRejected(pod) && t.Holds(pod) })
}

// mostRestarts lets an application fail once while what it depends on is starting.
const mostRestarts = 1

// Hopeless returns what no waiting will mend in the marked pods of a move, or nil.
// The restarts that a pod had behind it when it was first seen Ready do not count.
func (t Target) Hopeless(pods []*corev1.Pod, readyAtFirst Soak) *Evidence {
	for _, pod := range Marked(pods, t.Build) {
		build := t.BuildOf(pod.Spec.NodeName)
		switch {
		case pod.Annotations[v1alpha1.OutcomeAnnotation] == "":
			return &Evidence{Cause: Unseen, Pod: pod}
		case build != 0 && build != t.Build:
			return &Evidence{Cause: Misplaced, Pod: pod}
		case !isDisrupted(pod) && MostRestarted(pod).RestartCount-readyAtFirst[pod.UID].restarts > mostRestarts:
			return &Evidence{Cause: Restarted, Pod: pod}
		}
	}
	return nil
}

// Marked returns the pods that should run, and that are marked for a build.
func Marked(pods []*corev1.Pod, to platform.Build) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool { return podspec.ShouldRun(pod) && intent.MarkOf(pod.Annotations) == to })
}

// IsUnready reports whether a pod should run, and is not Ready.
func IsUnready(pod *corev1.Pod) bool { return podspec.ShouldRun(pod) && !podspec.IsReady(pod) }

// IsHealthy reports whether a workload has all its pods, and each is Ready, on whichever build.
func (w *Workload) IsHealthy(pods []*corev1.Pod) bool {
	if w.Kind == workload.CronJob {
		return true
	}
	return len(Current(w.Kind, pods)) >= w.Replicas() && !slices.ContainsFunc(pods, IsUnready)
}

// isDisrupted reports whether a pod is being evicted or preempted, or its node shut down.
func isDisrupted(pod *corev1.Pod) bool {
	return podspec.ConditionOf(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
}

// MostRestarted returns the status of the container that has restarted most often.
func MostRestarted(pod *corev1.Pod) (most corev1.ContainerStatus) {
	for container := range podspec.Containers(pod) {
		if status := podspec.StatusOf(pod, container.Name); status.RestartCount > most.RestartCount {
			most = status
		}
	}
	return most
}

func where(pods []*corev1.Pod, test func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !test(pod) })
}
