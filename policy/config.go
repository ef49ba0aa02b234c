package policy

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Config is a policy with its defaults filled in and its values parsed.
type Config struct {
	spec           *v1alpha1.PolicySpec
	rules          []rule
	builds         *hostBuilds
	compatibility  platform.Compatibility
	pools          []*corev1.Node
	declaredImages []declaredImage
	// assumed tolerate the policy's assumedTaints.
	assumed []corev1.Toleration
	// guests are newest first and sizes smallest first: the order of preference.
	guests []guest
	sizes  []v1alpha1.Size
	// invalid has an error for each entry that was left out.
	invalid []error
}

type rule struct {
	v1alpha1.Rule
	namespaces, pods labels.Selector
	builds           *hostBuilds
}

type guest struct {
	v1alpha1.Guest
	build platform.Build
}

// Settings are the policy's values for one pod.
type Settings struct {
	// Rule is the name of the rule that matched, if one did.
	Rule         string
	Mode         v1alpha1.Mode
	Isolation    v1alpha1.Isolation
	OnNoFit      v1alpha1.Action
	OnUnresolved v1alpha1.Action
	PinLinux     bool
	SetPodOS     bool
	// Percent is that rule's share of workloads, if it has one. Position is the smallest
	// share that holds the pod's workload, if some rule with a share selected it.
	Percent, Position int32

	builds   *hostBuilds
	takeOver *v1alpha1.TakeOver
}

// Spec returns the policy with its defaults.
func (c *Config) Spec() *v1alpha1.PolicySpec { return c.spec }

func (c *Config) settingsFor(pod *corev1.Pod, namespaceLabels map[string]string) Settings {
	var match rule
	var position int32
	for _, r := range c.rules {
		if !r.namespaces.Matches(labels.Set(namespaceLabels)) || !r.pods.Matches(labels.Set(pod.Labels)) {
			continue
		}
		if r.Percent != nil && position == 0 {
			position = positionOf(pod)
		}
		if r.Percent == nil || position <= *r.Percent {
			match = r
			break
		}
	}
	return Settings{
		Rule:         match.Name,
		Percent:      ptr.Deref(match.Percent, 0),
		Position:     position,
		builds:       cmp.Or(match.builds, c.builds),
		takeOver:     cmp.Or(match.TakeOver, c.spec.TakeOver),
		Mode:         cmp.Or(match.Mode, c.spec.Mode),
		Isolation:    cmp.Or(match.Isolation, c.spec.Isolation),
		OnNoFit:      cmp.Or(match.OnNoFit, c.spec.OnNoFit),
		OnUnresolved: cmp.Or(match.OnUnresolved, c.spec.OnUnresolved),
		PinLinux:     *cmp.Or(match.PinLinux, c.spec.PinLinux),
		SetPodOS:     *cmp.Or(match.SetPodOS, c.spec.SetPodOS),
	}
}
