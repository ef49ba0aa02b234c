package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

// comparison is one owner on both sides of the change.
type comparison struct {
	before, after *cluster.Snapshot
	owner         *cluster.Owner
	was, will     verdict.Result
	// nodes are those of its pods or, if none is bound, those that its next ones could start on.
	nodes []string
	// displaced is set if one of them goes, or if it had nowhere to run.
	displaced bool
}

func compare(before, after *cluster.Snapshot, owner *cluster.Owner) *comparison {
	c := &comparison{before: before, after: after, owner: owner, was: before.Evaluate(owner)}
	for _, pod := range owner.Pods {
		if pod.Spec.NodeName != "" {
			c.nodes = append(c.nodes, pod.Spec.NodeName)
		}
	}
	fitting := c.was.Where(verdict.Group.Fits)
	if len(c.nodes) == 0 {
		c.nodes = verdict.NodeNames(fitting)
	}
	losesNode := slices.ContainsFunc(c.nodes, c.isRemoved)
	c.displaced = losesNode || len(c.nodes)+len(fitting) == 0
	if losesNode {
		c.will = after.Evaluator(owner.Namespace).Evaluate(owner.Next)
	} else {
		c.will = after.Evaluate(owner)
	}
	return c
}

func (c *comparison) isRemoved(node string) bool {
	_, existed := c.before.Cluster.Host(node)
	_, remains := c.after.Cluster.Host(node)
	return existed && !remains
}

func (c *comparison) item() Item {
	var from, to []policy.Host
	for _, node := range c.nodes {
		if host, exists := c.before.Cluster.Host(node); exists {
			from = append(from, host)
		}
	}
	for _, group := range c.will.Where(verdict.Group.MayUse) {
		to = append(to, group.Host)
	}
	item := Item{
		Ref: c.owner.Ref, Judgement: cluster.JudgementOf(c.will.Verdict, c.will.Reasons...),
		From: hostNames(from), To: hostNames(to), Rebuild: []string{}, Message: message.All(c.will.Reasons),
		Rule: c.will.Decision.Settings.Rule, Injected: c.after.Injected(&c.will.Decision),
	}
	if c.will.Decision.Settings.Mode == v1alpha1.ModeEnforce {
		item.TakenOver = c.will.Decision.TakenOver
	}
	item.Effect = c.effect(&item)
	switch {
	case item.Effect == Stranded && c.will.Verdict == verdict.Starts:
		item.Message = "no node is left that the DaemonSet selects"
	case item.Effect == Stranded:
		item.Rebuild = toRebuild(c.after, c.owner.Next.Pod, c.will.Decision.Settings)
		if c.was.Verdict == verdict.WontStart {
			item.Message = "it does not start today either: " + item.Message
		}
	case item.Effect.isBad():
	case c.owner.IsBarePod() && c.displaced:
		item.Message = "only if you create it again: it has no controller"
	case item.Effect == Moves && !c.displaced && c.isSteeredAway(&item):
		item.Message = c.whySteered()
	case item.Effect == Stays && c.hasStrandedPod():
		item.Message = "but some of its pods cannot start where they are today; see kubectl winfit audit"
	}
	return item
}

func (c *comparison) effect(item *Item) Effect {
	isDaemonSet := c.owner.Next.Kind.OnEachNode()
	if isDaemonSet && c.will.Verdict == verdict.Starts && len(item.To) == 0 {
		// A DaemonSet for nodes that a cluster lacks is usual, but one that loses its last is worth a look.
		if len(item.From) > 0 {
			return Stranded
		}
		return Stays
	}
	gainsHost := slices.ContainsFunc(item.To, func(host string) bool { return !slices.Contains(item.From, host) })
	// New nodes move nothing, and a new policy applies to the next pods.
	present := c.presentIsolation()
	next := isolationOf(c.will.Pod)
	reisolated := next != present && (c.displaced || next != isolationOf(c.was.Pod))
	switch {
	case c.will.Verdict == verdict.WontStart:
		return Stranded
	case c.will.Verdict == verdict.MayNotStart:
		return MayNotStart
	case c.will.Verdict == verdict.Unknown && (c.displaced || !isDaemonSet && c.isSteeredAway(item)):
		return Unresolved
	case reisolated && next == v1alpha1.IsolationHyperV:
		return MovesToHyperV
	case reisolated, c.displaced && (gainsHost || !isDaemonSet), !isDaemonSet && c.isSteeredAway(item):
		return Moves
	default:
		return Stays
	}
}

func isolationOf(pod *corev1.Pod) v1alpha1.Isolation {
	if pod.Spec.RuntimeClassName == nil {
		return v1alpha1.IsolationProcess
	}
	return policy.IsolationOf(*pod.Spec.RuntimeClassName)
}

func (c *comparison) presentIsolation() v1alpha1.Isolation {
	for _, pod := range c.owner.Pods {
		if pod.Spec.NodeName != "" {
			return isolationOf(pod)
		}
	}
	return isolationOf(c.was.Pod)
}

func (c *comparison) hasStrandedPod() bool {
	evaluator := c.before.Evaluator(c.owner.Namespace)
	return slices.ContainsFunc(c.owner.Pods, func(pod *corev1.Pod) bool { return evaluator.Stranded(pod) != nil })
}

// toRebuild returns the Windows images that no class of an allowed build runs, if there is such a class.
// One that is built for a newer build than those is held back, and needs no rebuild.
func toRebuild(snapshot *cluster.Snapshot, pod *corev1.Pod, settings policy.Settings) []string {
	images := []string{}
	allowed := settings.AllowedBuilds()
	classes := slices.DeleteFunc(slices.Clone(snapshot.Matrix.Entries), func(e runtimeclasses.Entry) bool {
		return e.HostBuild == 0 || len(allowed) > 0 && !slices.Contains(allowed, e.HostBuild)
	})
	if len(classes) == 0 {
		return images
	}
	for _, container := range snapshot.Cluster.Config().Containers(snapshot.Cluster.Undo(pod), snapshot.Answers) {
		image := container.Image
		if podspec.IsHostProcess(pod) {
			image = image.ForHostProcess()
		}
		runs := slices.ContainsFunc(classes, func(class runtimeclasses.Entry) bool {
			_, found := image.Find(platform.Windows, platform.Arch(class.NodeSelector[corev1.LabelArchStable]), class.ImageBuilds)
			return found
		})
		isAhead := len(allowed) > 0 && slices.ContainsFunc(image.Builds(), func(build platform.Build) bool { return build > slices.Max(allowed) })
		if !runs && !isAhead && image.Has(platform.Windows) && !slices.Contains(images, container.ImageName) {
			images = append(images, container.ImageName)
		}
	}
	return images
}
