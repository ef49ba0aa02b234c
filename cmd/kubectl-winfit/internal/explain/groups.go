package explain

import (
	"cmp"
	"slices"

	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
)

// NodeGroup is a set of nodes that a pod fits, or does not fit for one reason.
type NodeGroup struct {
	// Nodes is empty for a declared pool.
	Nodes    []string `json:"nodes"`
	Pool     string   `json:"pool,omitempty"`
	Platform string   `json:"platform"`
	HyperV   bool     `json:"hyperV"`
	Fits     bool     `json:"fits"`
	Reason   string   `json:"reason"`
}

func nodeGroups(judge workload.Judge, w workload.Workload, a *workload.Assessment) []NodeGroup {
	subject, targets := a.Pod, map[string]workload.Target{}
	if w.Kind == workload.DaemonSet {
		subject = w.Pod
		for _, target := range judge.Targets(w.Pod) {
			targets[target.Sample.Name] = target
		}
	}
	groups := []NodeGroup{}
	for _, g := range judge.Cluster.Groups(judge.Cluster.WithClassScheduling(subject)) {
		group := NodeGroup{Nodes: append([]string{}, g.Names()...), Platform: g.String(), HyperV: g.HyperV}
		if g.Declared {
			group.Pool = g.Sample.Name
		}
		if target, targeted := targets[g.Sample.Name]; targeted {
			own := judge.Assess(workload.Workload{Pod: target.Pod})
			g.Selected = len(own.Reach) > 0
			group.Fits, group.Reason = verdict(judge, &own, g)
		} else if w.Kind == workload.DaemonSet {
			group.Reason = "the DaemonSet's template does not select or tolerate it"
		} else {
			group.Fits, group.Reason = verdict(judge, a, g)
		}
		groups = merged(groups, group)
	}
	slices.SortStableFunc(groups, func(a, b NodeGroup) int { return cmp.Compare(a.Platform, b.Platform) })
	return groups
}

// merged joins groups that differ only in what does not matter to the reader.
func merged(groups []NodeGroup, next NodeGroup) []NodeGroup {
	for i, g := range groups {
		if g.Platform == next.Platform && g.HyperV == next.HyperV && g.Reason == next.Reason && g.Pool == next.Pool {
			groups[i].Nodes = slices.Sorted(slices.Values(append(g.Nodes, next.Nodes...)))
			return groups
		}
	}
	return append(groups, next)
}

func verdict(judge workload.Judge, a *workload.Assessment, g policy.Group) (fits bool, reason string) {
	written := judge.Cluster.Undo(a.Sent)
	admitted := judge.Cluster.WithClassScheduling(a.Pod)
	asked, _ := nodeaffinity.GetRequiredNodeAffinity(written).Match(g.Sample)
	taint := g.Repels(admitted)
	// Off its placement, a pod's class and pinned digests would not apply.
	judged := written
	if g.Selected {
		judged = admitted
	}
	switch obstacle := judge.Cluster.Obstacle(judged, g.Host, judge.Answers); {
	case !asked || written.Spec.NodeName != "" && written.Spec.NodeName != g.Sample.Name:
		return false, "the pod's own selector, affinity or nodeName leaves it out"
	case obstacle != "" && g.Selected && taint == nil && a.Denial == "":
		return false, "the pod may land here and fail: " + obstacle
	case obstacle != "":
		return false, obstacle
	case a.Denial != "":
		return false, "the pod is denied"
	case !g.Selected && admitted.Spec.RuntimeClassName != nil:
		return false, "the placement in class " + *admitted.Spec.RuntimeClassName + " leaves it out"
	case !g.Selected:
		return false, "the placement leaves it out"
	case taint != nil:
		return false, "the pod does not tolerate the taint " + taint.ToString()
	case !g.OpenTo(admitted.Spec.Tolerations):
		return true, "once it is Ready and uncordoned"
	case slices.ContainsFunc(judge.Cluster.Config().Containers(written, judge.Answers), func(c policy.Container) bool { return c.Err != nil }):
		return true, "if it can run the images, which were not all read"
	default:
		return true, ""
	}
}
