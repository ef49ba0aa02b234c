package verdict

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// evaluateDaemonSet follows its controller, which picks nodes from the template
// alone: before admission, and with no regard for a class or a namespace's selector.
func (e Evaluator) evaluateDaemonSet(template *corev1.Pod) Result {
	untied := e.admit(template)
	all := e.subjectOf(&untied, e.Volumes.of(template))
	var groups, missed []Group
	// worst is the admission of the targeted node where the pod fares worst.
	var worst *admission
	selection := podspec.SelectionOf(template)
	// Labels that only the admitted pod reads divide the groups too.
	for _, nodes := range all.split(e.Cluster.Groups(untied.Pod)) {
		g := Group{Group: nodes, Obstacles: notTargeted(template, selection, &nodes)}
		switch {
		case g.MayUse():
			a := e.admit(podspec.TieTo(template, nodes.Sample.Name))
			g = e.daemonPodOn(&a, nodes)
			if worst == nil || severity(&a) > severity(worst) {
				worst = &a
			}
		case e.missesForOSTaint(template, g):
			missed = append(missed, g)
		}
		groups = append(groups, g)
	}

	a := *cmp.Or(worst, &untied)
	a.Groups = groups
	if worst == nil && len(missed) == 0 {
		return withoutNodes(a, template)
	}
	return withVerdict(a, missed)
}

// notTargeted returns why the controller makes no pod for some nodes.
func notTargeted(template *corev1.Pod, selection podspec.Selection, nodes *fleet.Group) (obstacles []reason.Reason) {
	for _, unmet := range selection.Unmet(nodes.Sample) {
		obstacles = append(obstacles, reason.NotSelected{Constraint: unmet})
	}
	if nodes.Declared {
		obstacles = append(obstacles, reason.NoNodeYet{})
	}
	for _, taint := range nodes.Sample.Spec.Taints {
		if !nodespec.IsTransient(&taint) && !podspec.Tolerates(template.Spec.Tolerations, &taint) {
			obstacles = append(obstacles, reason.Tainted{Taint: taint})
		}
	}
	return obstacles
}

// daemonPodOn counts it as a failure if the pod for a node is refused or cannot be scheduled there.
func (e Evaluator) daemonPodOn(a *admission, nodes fleet.Group) Group {
	g := e.subjectOf(a, e.Volumes.of(a.Pod)).on(nodes)
	switch {
	case isDoubt(a.refusal):
		g = g.after(a.refusal)
	case a.refusal != nil:
		g.Fault = a.refusal
	case g.has(reason.CodeImageMismatch) && g.Fault != nil:
		// The images say more than the placement that rules the node out.
	case !g.MayUse():
		g.Fault = reason.StaysPending{Obstacle: g.Obstacles[0]}
	}
	g.Obstacles = nil
	return g
}

// missesForOSTaint reports whether a DaemonSet could run on some nodes, and is kept off only by OS taints.
func (e Evaluator) missesForOSTaint(template *corev1.Pod, g Group) bool {
	tolerations := slices.Clip(template.Spec.Tolerations)
	for _, obstacle := range g.Obstacles {
		tainted, isTaint := obstacle.(reason.Tainted)
		if !isTaint || !e.Cluster.Config().IsOSTaint(tainted.Taint) {
			return false
		}
		tolerations = append(tolerations, podspec.TolerationOf(tainted.Taint))
	}
	if g.OS == platform.Windows && e.isMeantForLinux(template) {
		return false
	}
	tolerant := podspec.TieTo(template, g.Sample.Name)
	tolerant.Spec.Tolerations = tolerations
	a := e.admit(tolerant)
	there := e.daemonPodOn(&a, g.Group)
	if there.isInDoubt() {
		// Its images cannot say whether it is meant for that OS, so it must say that itself.
		return e.OSOf(template).Name == g.OS
	}
	return there.Fits()
}

// isMeantForLinux is for a DaemonSet that does not have to run on Windows, and has a field that Windows forbids.
func (e Evaluator) isMeantForLinux(template *corev1.Pod) bool {
	return podspec.LinuxOnlyField(template) != "" && e.OSOf(template).Name != platform.Windows
}

func severity(a *admission) int {
	order := []v1alpha1.Outcome{v1alpha1.Skipped, v1alpha1.Linux, v1alpha1.Placed, v1alpha1.Waiting, v1alpha1.Unresolved, v1alpha1.Conflict}
	if a.Denial != nil {
		return len(order)
	}
	return slices.Index(order, a.Decision.Outcome)
}

func withoutNodes(a admission, template *corev1.Pod) Result {
	repelling := a.Where(func(g Group) bool { return !g.Declared && g.isSelected() })
	switch {
	case a.judged.Outcome == v1alpha1.Conflict:
		a.Verdict = WontStart
		a.Reasons = []reason.Reason{a.judged.Reason}
	case podspec.HasConstraints(template) && len(repelling) > 0:
		// The cluster does not lack the nodes that it asks for.
		a.Verdict = WontStart
		a.Reasons = obstaclesOf(repelling)
	default:
		a.Verdict = Starts
	}
	return a.Result
}

func withVerdict(a admission, missed []Group) Result {
	a.Verdict = verdictOf(a.Groups)
	if len(missed) > 0 && a.Verdict != WontStart {
		a.Verdict = MayNotStart
	}
	if a.Verdict == Unknown {
		a.Reasons = doubtsOf(a.Groups)
	}
	if !a.Verdict.IsBad() {
		return a.Result
	}
	a.Reasons = failuresOf(a.Groups, selectorIfItHelps(a.Groups))
	var taints findings
	for _, g := range missed {
		taints.add(g.Obstacles[0], g)
	}
	a.Reasons = append(a.Reasons, taints.as(func(why reason.Reason, nodes []string) reason.Reason {
		return reason.DaemonSetMisses{Taint: why.(reason.Tainted).Taint, Nodes: nodes}
	})...)
	a.Curable = len(a.Reasons) == 0
	if a.Curable {
		a.Reasons = obstaclesOf(a.Where(Group.Fits))
	}
	return a.Result
}
