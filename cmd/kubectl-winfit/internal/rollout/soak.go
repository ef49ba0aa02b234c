package rollout

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winfit/winfit/policy/podspec"
)

// Soak holds each pod as it was when it was first seen Ready.
type Soak map[types.UID]readyPod

type readyPod struct {
	restarts int32
	since    time.Time
}

func readyPodOf(pod *corev1.Pod) readyPod {
	ready := readyPod{since: podspec.ConditionOf(pod, corev1.PodReady).LastTransitionTime.Time}
	for container := range podspec.Containers(pod) {
		ready.restarts += podspec.StatusOf(pod, container.Name).RestartCount
	}
	return ready
}

// Check returns a pod that has restarted or stopped being Ready, or nil. It takes in those that are Ready for the first time.
// The time of a pod's condition shows a lapse that fell between two looks.
func (s Soak) Check(pods []*corev1.Pod) *Evidence {
	for _, pod := range pods {
		if !podspec.ShouldRun(pod) || isDisrupted(pod) {
			continue
		}
		now := readyPodOf(pod)
		before, isKnown := s[pod.UID]
		switch {
		case !isKnown && podspec.IsReady(pod):
			s[pod.UID] = now
		case !isKnown:
		case now.restarts > before.restarts:
			return &Evidence{Cause: Restarted, Pod: pod}
		case !podspec.IsReady(pod), now.since.After(before.since):
			return &Evidence{Cause: Lapsed, Pod: pod}
		}
	}
	return nil
}
