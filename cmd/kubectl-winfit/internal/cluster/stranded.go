package cluster

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
)

// ReadControllers finds what would replace each of some stored pods that has no node.
// Where that cannot be read, the pod itself stands for its replacement.
func (s *State) ReadControllers(ctx context.Context, pods []*corev1.Pod) {
	controllers := map[manifest.Reference]*manifest.Workload{}
	if !s.IsLive() {
		for _, w := range s.saved.Workloads {
			controllers[manifest.Reference{Kind: w.Object.GroupKind(), Namespace: w.Pod.Namespace, Name: w.Name}] = w
		}
	}
	for _, pod := range pods {
		if pod.Spec.NodeName != "" || !workload.HasTemplateOf(pod) {
			continue
		}
		owner := workload.ControllerOf(pod)
		ref := manifest.Reference{Kind: workload.KindOf(owner), Namespace: pod.Namespace, Name: owner.Name}
		if _, isKnown := controllers[ref]; !isKnown && s.IsLive() {
			controllers[ref] = s.lookUpWorkload(ctx, ref)
		}
		if controller := controllers[ref]; controller != nil && !mayUseOldRevision(controller, pod) {
			s.nextPods[pod] = workload.NextPod(pod, controller.Pod)
		}
	}
}

func mayUseOldRevision(controller *manifest.Workload, pod *corev1.Pod) bool {
	if controller.Kind != workload.StatefulSet {
		return false
	}
	set, err := manifest.Decode[appsv1.StatefulSet](controller.Object)
	return err == nil && workload.MayUseOldRevision(set, pod)
}

// Stranded returns why a stored pod is stranded, or nil.
func (s *Snapshot) Stranded(pod *corev1.Pod) reason.Reason {
	return s.Evaluator(pod.Namespace).Stranded(pod, s.nextPods[pod])
}
