package verdict

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
)

// subject is a pod that is ready to be held against nodes.
type subject struct {
	// own has the constraints of its author, class and namespace, and placed has winfit's too.
	own, placed                   startCheck
	ownSelection, placedSelection podspec.Selection
	// imposed holds the selectors of its class and its namespace, by key.
	imposed   map[string]podspec.Constraint
	ruledOut  reason.RuledOut
	builds    compiled.Builds
	migration reason.Migration
	requests  corev1.ResourceList
	volumes   []Volume
}

func (e Evaluator) subjectOf(a *admission, volumes []Volume) *subject {
	s := &subject{
		own:       e.startCheckOf(e.Cluster.Undo(a.Pod), e.Answers, volumes),
		placed:    e.startCheckOf(a.Pod, e.Answers, volumes),
		imposed:   e.imposedByNamespace(),
		ruledOut:  reason.RuledOut{Class: ptr.Deref(a.Pod.Spec.RuntimeClassName, ""), Stored: a.stored},
		builds:    a.judged.Settings.Builds,
		migration: a.judged.Migration,
		requests:  podspec.Requests(a.Pod),
		volumes:   volumes,
	}
	s.ownSelection = podspec.SelectionOf(s.own.pod)
	s.placedSelection = podspec.SelectionOf(s.placed.pod)
	maps.Copy(s.imposed, e.imposedByClass(s.own.pod))
	if declared := a.judged.Declared; !declared.BySelector {
		s.ruledOut.Declared = declared
	}
	return s
}

// split divides groups where their nodes differ in size or in the volumes that they can mount.
func (s *subject) split(groups []fleet.Group) []fleet.Group {
	if len(s.requests) == 0 && len(s.volumes) == 0 {
		return groups
	}
	tests := []func(*corev1.Node) bool{
		func(node *corev1.Node) bool { return s.tooLargeFor(node) == nil },
		func(node *corev1.Node) bool { return unreachableFrom(node, s.volumes) == nil },
		func(node *corev1.Node) bool { return s.placed.drivers.missingOn(node, s.volumes) == nil },
	}
	for _, test := range tests {
		var parts []fleet.Group
		for _, group := range groups {
			parts = append(parts, splitNodes(group, test)...)
		}
		groups = parts
	}
	return groups
}

func splitNodes(group fleet.Group, test func(*corev1.Node) bool) []fleet.Group {
	// Nodes that the pod does not select are out whatever their size, and may be most of the cluster.
	if !group.Selected {
		return []fleet.Group{group}
	}
	return group.Split(test)
}

// on returns what the pod meets on a group of nodes.
func (s *subject) on(nodes fleet.Group) Group {
	g := Group{Group: nodes, Obstacles: s.unmetOn(&nodes), Closed: !fleet.IsOpen(nodes.Sample, s.placed.pod)}
	if g.Closed {
		g.whyClosed = whyClosed(nodes.Sample, s.placed.pod)
	}
	// Off its placement, a pod's class and pinned digests would not apply.
	check := s.own
	if g.MayUse() {
		check = s.placed
	}
	g.Fault, g.Doubt = check.on(&nodes)
	if taint := nodes.UntoleratedTaint(s.placed.pod); taint != nil {
		g.Obstacles = append(g.Obstacles, reason.Tainted{Taint: *taint})
	}
	if why := unreachableFrom(nodes.Sample, s.volumes); why != nil && !mayYetGetLabel(nodes, why.Requirement.Key) {
		g.Obstacles = append(g.Obstacles, *why)
	}
	if why := s.tooLargeFor(nodes.Sample); why != nil {
		g.Obstacles = append(g.Obstacles, why)
	}
	return g
}

// unmetOn returns the pod's own constraints that some nodes do not meet or, if they meet all, winfit's.
func (s *subject) unmetOn(nodes *fleet.Group) (obstacles []reason.Reason) {
	for _, unmet := range s.ownSelection.Unmet(nodes.Sample) {
		if imposed, ok := s.imposed[unmet.Key]; ok && unmet.Origin == podspec.FromNodeSelector {
			unmet = imposed
		}
		obstacles = append(obstacles, reason.NotSelected{Constraint: unmet})
	}
	if len(obstacles) > 0 || s.placedSelection.Matches(nodes.Sample) {
		return obstacles
	}
	ruledOut := s.ruledOut
	ruledOut.NotAllowed = nodes.OS == platform.Windows && !s.builds.Allows(nodes.Build)
	if ruledOut.NotAllowed && s.migration.RulesOut(nodes.Build) {
		ruledOut.Migration = s.migration
	}
	return []reason.Reason{ruledOut}
}

// whyClosed names the taint that closes a node, unless that only says that it is cordoned or not Ready.
func whyClosed(node *corev1.Node, pod *corev1.Pod) reason.Closed {
	plain := []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable}
	for _, taint := range fleet.ClosingTaints(node, pod) {
		if !slices.Contains(plain, taint.Key) {
			return reason.Closed{Taint: taint.Key}
		}
	}
	return reason.Closed{}
}

// mayYetGetLabel is for a declared pool: an autoscaler starts its node in a volume's zone, but never under an old node's name.
func mayYetGetLabel(nodes fleet.Group, key string) bool {
	if key == corev1.LabelHostname || key == metav1.ObjectNameField {
		return false
	}
	_, has := nodes.Sample.Labels[key]
	return nodes.Declared && !has
}

// tooLargeFor returns nil for a node that does not say its size, as a declared pool does not.
func (s *subject) tooLargeFor(node *corev1.Node) reason.Reason {
	room := node.Status.Allocatable
	if len(room) == 0 {
		return nil
	}
	var short []corev1.ResourceName
	for name, request := range s.requests {
		have, listed := room[name]
		// Every real node lists its ephemeral storage, so that is unknown if it is missing.
		if !listed && name == corev1.ResourceEphemeralStorage {
			continue
		}
		if request.Cmp(have) > 0 {
			short = append(short, name)
		}
	}
	if len(short) == 0 {
		return nil
	}
	for _, device := range nodespec.DevicesIn(s.requests) {
		if !slices.Contains(nodespec.Devices(node), device) {
			return reason.ResourceMissing{Resource: device}
		}
	}
	first := slices.Min(short)
	return reason.TooLarge{Resource: first, Request: s.requests[first]}
}
