package verdict

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
)

// Group is what a pod meets on a group of nodes.
type Group struct {
	policy.Group
	// Obstacles keep the pod off these nodes for good.
	Obstacles []reason.Reason
	// Closed is set if the nodes take no such pod for now.
	Closed bool
	// Fault is why they could not start it. Doubt is why that is not known.
	Fault, Doubt reason.Reason
}

// MayUse reports whether the pod may be given these nodes, once they are Ready and uncordoned.
func (g Group) MayUse() bool { return len(g.Obstacles) == 0 }

// Fits reports whether the pod may use these nodes, and nothing is known to stop it there.
func (g Group) Fits() bool { return g.MayUse() && g.Fault == nil }

// Fails reports whether the pod may use these nodes, and would not start there.
func (g Group) Fails() bool { return g.MayUse() && g.Fault != nil }

func (g Group) isUsableWindows() bool { return g.MayUse() && g.OS == platform.Windows }

// Reason returns the first thing to say of the group, or nil if the pod simply starts there.
func (g Group) Reason() reason.Reason {
	switch {
	case g.has(reason.CodeNotSelected):
		return g.Obstacles[0]
	case g.Fault != nil:
		return g.Fault
	case !g.MayUse():
		return g.Obstacles[0]
	case g.Closed:
		return reason.Closed{}
	default:
		return g.Doubt
	}
}

func (g Group) has(code reason.Code) bool {
	return slices.ContainsFunc(g.Obstacles, func(r reason.Reason) bool { return r.Code() == code })
}

// subject is a pod that is ready to be held against nodes.
type subject struct {
	// own has the constraints of its author, class and namespace, and placed has winfit's too.
	own, placed           *corev1.Pod
	checkOwn, checkPlaced func(*policy.Group) reason.Reason
	// imposed holds the selectors of its class and its namespace, by key.
	imposed  map[string]podspec.Constraint
	ruledOut reason.RuledOut
	// allowed is the policy's builds.allow for the pod.
	allowed  []platform.Build
	requests corev1.ResourceList
	volumes  []Volume
}

// split divides groups where their nodes differ in size or in the volumes that they reach.
func (s *subject) split(groups []policy.Group) []policy.Group {
	if len(s.requests) == 0 && len(s.volumes) == 0 {
		return groups
	}
	var parts []policy.Group
	for _, group := range groups {
		for _, part := range splitNodes(group, func(node *corev1.Node) bool { return s.tooLargeFor(node) == nil }) {
			parts = append(parts, splitNodes(part, func(node *corev1.Node) bool { return unreachableFrom(node, s.volumes) == nil })...)
		}
	}
	return parts
}

func splitNodes(group policy.Group, test func(*corev1.Node) bool) []policy.Group {
	// Nodes that the pod does not select are out whatever their size, and may be most of the cluster.
	if !group.Selected {
		return []policy.Group{group}
	}
	return group.Split(test)
}

func (s *subject) on(nodes policy.Group) Group {
	g := Group{Group: nodes, Closed: isClosedTo(s.placed, &nodes)}
	node := nodes.Sample
	for _, unmet := range podspec.Unmet(s.own, node) {
		if imposed, ok := s.imposed[unmet.Key]; ok && unmet.Origin == podspec.FromNodeSelector {
			unmet = imposed
		}
		g.Obstacles = append(g.Obstacles, reason.NotSelected{Constraint: unmet})
	}
	if g.MayUse() && len(podspec.Unmet(s.placed, node)) > 0 {
		ruledOut := s.ruledOut
		ruledOut.NotAllowed = nodes.OS == platform.Windows && len(s.allowed) > 0 && !slices.Contains(s.allowed, nodes.Build)
		g.Obstacles = append(g.Obstacles, ruledOut)
	}
	// Off its placement, a pod's class and pinned digests would not apply.
	check := s.checkOwn
	if g.MayUse() {
		check = s.checkPlaced
	}
	if why := check(&nodes); why != nil && why.Code().IsDoubt() {
		g.Doubt = why
	} else {
		g.Fault = why
	}
	if taint := nodes.Repels(s.placed); taint != nil {
		g.Obstacles = append(g.Obstacles, reason.Tainted{Taint: *taint})
	}
	if why := unreachableFrom(node, s.volumes); why != nil && !mayYetGetLabel(nodes, why.Requirement.Key) {
		g.Obstacles = append(g.Obstacles, *why)
	}
	if why := s.tooLargeFor(node); why != nil {
		g.Obstacles = append(g.Obstacles, why)
	}
	return g
}

// mayYetGetLabel is for a declared pool: an autoscaler starts its node in a volume's zone, but never under an old node's name.
func mayYetGetLabel(nodes policy.Group, key string) bool {
	_, has := nodes.Sample.Labels[key]
	return nodes.Declared && !has && key != corev1.LabelHostname && key != metav1.ObjectNameField
}

// tooLargeFor returns nil for a node that does not say its size, as a declared pool does not.
func (s *subject) tooLargeFor(node *corev1.Node) reason.Reason {
	room := node.Status.Allocatable
	var short []corev1.ResourceName
	for name, request := range s.requests {
		have, listed := room[name]
		// Every real node lists its ephemeral storage, so that is unknown if it is missing.
		known := listed || name != corev1.ResourceEphemeralStorage && len(room) > 0
		if known && request.Cmp(have) > 0 {
			short = append(short, name)
		}
	}
	if len(short) == 0 {
		return nil
	}
	first := slices.Min(short)
	return reason.TooLarge{Resource: first, Request: s.requests[first]}
}

// isClosedTo reports whether the nodes' present state keeps a pod from starting there.
func isClosedTo(pod *corev1.Pod, nodes *policy.Group) bool {
	node := nodes.Sample
	if isNotReady(node) {
		return true
	}
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clip(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		if podspec.OwnedByDaemonSet(pod) && daemonSetsTolerate(taint.Key) {
			return false
		}
		return policy.IsTransient(&taint) && podspec.KeepsOff(&taint, pod)
	})
}

func isNotReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}
