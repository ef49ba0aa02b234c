package verdict

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
)

// Images divides a pod's containers, as its author wrote them, by whether their images are known.
func (e Evaluator) Images(pod *corev1.Pod) (resolved, unresolved podimages.Containers) {
	return e.Cluster.Config().Images(e.Cluster.Undo(pod), e.Answers)
}

// OSOf returns the system that a pod or a template is for.
func (e Evaluator) OSOf(pod *corev1.Pod) policy.OS { return e.examine(pod).OS(e.Answers) }

// NeedingRebuild returns the containers of a pod whose images none of some Windows hosts runs, under an isolation that the pod may use.
func (e Evaluator) NeedingRebuild(pod *corev1.Pod, hosts []compiled.Host) podimages.Containers {
	examined := e.examine(pod)
	if len(hosts) == 0 || examined.OS(e.Answers).Name == platform.Linux {
		return nil
	}
	images, _ := e.Images(pod)
	return e.Cluster.Config().NeedingRebuild(images, hosts, examined.Isolation())
}

// NamingNoBuild returns the containers of a Windows pod that need some build, and whose images do not say which.
func (e Evaluator) NamingNoBuild(pod *corev1.Pod) podimages.Containers {
	if podspec.IsHostProcess(pod) || e.OSOf(pod).Name == platform.Linux {
		return nil
	}
	images, _ := e.Images(pod)
	return images.NamingNoBuild()
}

// NeedsLabel reports whether a workload's pods, as a result has them, could not use a node if it lacked a label.
func (e Evaluator) NeedsLabel(w workload.Workload, r *Result, node *corev1.Node, key string) bool {
	without := *node
	without.Labels = maps.Clone(node.Labels)
	delete(without.Labels, key)
	// A DaemonSet's pod is tied to some other node, which counts on both sides.
	if selection := podspec.SelectionOf(r.Pod); len(selection.Unmet(&without)) > len(selection.Unmet(node)) {
		return true
	}
	for _, volumes := range append(e.Volumes.ofReplicas(&w), e.Volumes.of(w.Pod)) {
		if unreachableFrom(node, volumes) == nil && unreachableFrom(&without, volumes) != nil {
			return true
		}
	}
	return false
}

// NeedsTakeOver returns what winfit takes over from a workload that would not start otherwise, on a build or on any for zero.
// Its stored pods tell what that is while its images cannot be read.
func (e Evaluator) NeedsTakeOver(w workload.Workload, stored []*corev1.Pod, on platform.Build) reason.TakenOver {
	decision := e.examine(w.Pod).Decide(e.Answers)
	taken := decision.TakenOver
	if _, unresolved := e.Images(w.Pod); len(unresolved) > 0 && len(stored) > 0 {
		taken = injection.RecordOf(stored[0]).TakenOver
	}
	if taken.IsZero() {
		return taken
	}
	e.withoutTakeOver = true
	without := e.Evaluate(w)
	if without.Verdict.IsBad() {
		return taken
	}
	if on != 0 && !slices.ContainsFunc(without.Where(Group.Fits), func(g Group) bool { return g.Build == on }) {
		return taken
	}
	return reason.TakenOver{}
}
