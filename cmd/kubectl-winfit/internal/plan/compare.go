package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// comparison is one owner on both sides of the change.
type comparison struct {
	before, after *cluster.Snapshot
	owner         *cluster.Owner
	was, will     verdict.Result
	// judged is the pod that will is about. That is its template's, unless oldPod is set.
	judged *corev1.Pod
	// oldPod is one of an older revision, which the change treats worse than the template.
	oldPod *corev1.Pod
	// nodes are those of its pods or, if none is bound, those that its next ones could start on.
	nodes []string
	// displaced is set if one of them goes, or if it had nowhere to run.
	displaced bool
	// from and to name the hosts of those nodes, and the hosts that its next pods may use after the change.
	from, to []string
}

func compare(before, after *cluster.Snapshot, owner *cluster.Owner) *comparison {
	c := &comparison{before: before, after: after, owner: owner, judged: owner.Next.Pod, was: before.Evaluate(owner)}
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
	if losesNode && !c.will.Verdict.IsBad() {
		c.judgeOldPods()
	}
	if losesNode && !c.will.Verdict.IsBad() {
		c.heedFailures()
	}
	c.from = hostNames(c.presentHosts())
	c.to = hostNames(hostsOf(c.will.Where(verdict.Group.MayUse)))
	return c
}

// judgeOldPods is for a rollout that has not finished. The old pods are then what serves.
func (c *comparison) judgeOldPods() {
	if c.isDaemonSet() {
		return
	}
	evaluator := c.after.Evaluator(c.owner.Namespace)
	isStuck := slices.ContainsFunc(c.owner.Pods, func(pod *corev1.Pod) bool { return verdict.WhyNotRunning(pod) != nil })
	for _, pod := range c.owner.Pods {
		if !podspec.IsReady(pod) || !c.isRemoved(pod.Spec.NodeName) {
			continue
		}
		// Its template has been judged, and is a fair replacement unless the pods of that fail.
		if c.owner.RemakesFromTemplate(pod) && !isStuck {
			continue
		}
		again := evaluator.EvaluateNext(pod)
		isNewDoubt := again.UnreadOnWindows && !c.will.UnreadOnWindows
		if again.Verdict.IsBad() || isNewDoubt {
			c.will = again
			c.judged = pod
			c.oldPod = pod
		}
		if c.will.Verdict.IsBad() {
			return
		}
	}
}

// heedFailures is for a workload that has been tried on a build that it may now be given, and failed there.
func (c *comparison) heedFailures() {
	for _, g := range c.will.Where(verdict.Group.Fits) {
		if evidence := c.failureOn(g.Build); evidence != "" {
			c.will.Verdict = verdict.MayNotStart
			c.will.Reasons = []reason.Reason{reason.FailedOnBuild{Build: g.Build, Evidence: evidence}}
			return
		}
	}
}

// failureOn returns why move put the workload back from a build, or why its pods fail there while others serve. It is "" if neither holds.
func (c *comparison) failureOn(build platform.Build) string {
	if build == 0 {
		return ""
	}
	if w := c.owner.RolloutIfRecorded(); w != nil && w.HasFailed(build) {
		return cmp.Or(w.Record(build).Evidence, "move put it back")
	}
	seen := c.before.Target(build).Observe(c.owner.Next, c.owner.AllPods())
	failsOnlyThere := seen.Ready == 0 && slices.ContainsFunc(c.owner.Pods, podspec.IsReady)
	if seen.Phase == rollout.Failed && failsOnlyThere {
		return seen.Evidence.String()
	}
	return ""
}

// namingNoBuild returns the containers whose images name no build, if the change moves them.
func (c *comparison) namingNoBuild() podimages.Containers {
	if !c.isAffected() {
		return nil
	}
	return c.after.Evaluator(c.owner.Namespace).NamingNoBuild(c.judged)
}

func (c *comparison) gainsHost() bool { return !sets.New(c.from...).HasAll(c.to...) }

func (c *comparison) isRemoved(node string) bool {
	_, existed := c.before.Cluster.Host(node)
	_, remains := c.after.Cluster.Host(node)
	return existed && !remains
}

func (c *comparison) presentHosts() (hosts []compiled.Host) {
	for _, node := range c.nodes {
		if host, exists := c.before.Cluster.Host(node); exists {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (c *comparison) isDaemonSet() bool { return c.owner.Next.Kind.OnEachNode() }

func (c *comparison) effect() Effect {
	switch c.will.Verdict {
	case verdict.WontStart:
		return Stranded
	case verdict.MayNotStart:
		return MayNotStart
	case verdict.Unknown:
		if c.will.UnreadOnWindows || c.isAffected() {
			return Unresolved
		}
	}
	// A DaemonSet for nodes that a cluster lacks is usual, but one that loses its last is worth a look.
	if c.isDaemonSet() && len(c.to) == 0 {
		if len(c.from) > 0 {
			return Stranded
		}
		return Stays
	}
	if c.gainsHost() && len(c.namingNoBuild()) > 0 {
		return Unresolved
	}
	switch {
	case !c.changesIsolation():
	case compiled.IsolationOfPod(c.will.Pod) == v1alpha1.IsolationHyperV:
		return MovesToHyperV
	default:
		return Moves
	}
	if c.changesHost() {
		return Moves
	}
	return Stays
}

func (c *comparison) changesHost() bool {
	if c.isDaemonSet() {
		return c.displaced && c.gainsHost()
	}
	return c.isAffected()
}

// isAffected reports whether the change takes a node from the workload, or sends its next pods elsewhere.
func (c *comparison) isAffected() bool { return c.displaced || c.isSteeredAway() }

func (c *comparison) changesIsolation() bool {
	next := compiled.IsolationOfPod(c.will.Pod)
	if next == compiled.IsolationOfPod(c.presentPod()) {
		return false
	}
	// New nodes move nothing, and a new policy applies to the next pods.
	return c.displaced || next != compiled.IsolationOfPod(c.was.Pod)
}

// presentPod returns one that has a node or, if none has, the one that would be made today.
func (c *comparison) presentPod() *corev1.Pod {
	for _, pod := range c.owner.Pods {
		if pod.Spec.NodeName != "" {
			return pod
		}
	}
	return c.was.Pod
}
