package choice

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/text"
)

func where(groups []fleet.Group, test func(fleet.Group) bool) (found []fleet.Group) {
	for _, g := range groups {
		if test(g) {
			found = append(found, g)
		}
	}
	return found
}

func isLinux(g fleet.Group) bool   { return g.OS == platform.Linux }
func isWindows(g fleet.Group) bool { return g.OS == platform.Windows }

// preferEquipped returns the groups that have the pod's extended resources, or all if none has.
func (s *subject) preferEquipped(groups []fleet.Group) []fleet.Group {
	devices := podspec.RequestedDevices(s.pod)
	if len(devices) == 0 {
		return groups
	}
	if equipped := where(groups, func(g fleet.Group) bool { return g.Offers(devices...) }); len(equipped) > 0 {
		return equipped
	}
	return groups
}

// shutsOut reports whether a selector matches none of the nodes that the pod could use, or none of
// the open ones. A declared pool makes up for neither, and always has the labels that winfit selects.
func (s *subject) shutsOut(selector map[string]string, usable []fleet.Group) bool {
	parsed := labels.ValidatedSetSelector(selector)
	matches := func(g fleet.Group) bool { return parsed.Matches(labels.Set(g.Sample.Labels)) }
	nodes := where(usable, func(g fleet.Group) bool { return !g.Declared })
	if open := where(nodes, func(g fleet.Group) bool { return fleet.IsOpen(g.Sample, s.pod) }); len(open) > 0 {
		nodes = open
	}
	return len(nodes) > 0 && !slices.ContainsFunc(nodes, matches)
}

// avoidOS is for nodes that have only the beta label, which a selector on the stable one would shut out.
func avoidOS(p *injection.Placement, os platform.OS) {
	p.Require(corev1.LabelOSStable, corev1.NodeSelectorOpNotIn, string(os))
	p.Require(nodespec.LabelOSBeta, corev1.NodeSelectorOpNotIn, string(os))
}

// avoidArchs also names the beta label where a candidate needs it, since some virtual nodes have no other.
func (s *subject) avoidArchs(p *injection.Placement, archs []platform.Arch) {
	names := text.Strings(archs)
	p.Require(corev1.LabelArchStable, corev1.NodeSelectorOpNotIn, names...)
	wouldSlipIn := func(g fleet.Group) bool {
		return g.Sample.Labels[corev1.LabelArchStable] == "" && slices.Contains(names, g.Sample.Labels[nodespec.LabelArchBeta])
	}
	if slices.ContainsFunc(s.candidates, wouldSlipIn) {
		p.Require(nodespec.LabelArchBeta, corev1.NodeSelectorOpNotIn, names...)
	}
}
