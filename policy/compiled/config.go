// Package compiled holds a policy with its defaults filled in and its values parsed. It answers
// what follows from the policy alone: a pod's settings, the classes, and which hosts run which images.
package compiled

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Config is a policy with its defaults filled in and its values parsed.
type Config struct {
	spec           *v1alpha1.PolicySpec
	rules          []rule
	builds         *Builds
	migration      Migration
	compatibility  platform.Compatibility
	pools          []*corev1.Node
	declaredImages []declaredImage
	// matches remembers which of those each name has, since finding that takes many regular expressions.
	matches *lru.Cache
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
	builds           *Builds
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

	Builds    Builds
	TakeOver  v1alpha1.TakeOver
	Migration Migration
}

// Spec returns the policy with its defaults.
func (c *Config) Spec() *v1alpha1.PolicySpec { return c.spec }

// Pools returns a stand-in node for each declared pool.
func (c *Config) Pools() []*corev1.Node { return c.pools }

// Sizes returns the sizes of VM, smallest first.
func (c *Config) Sizes() []v1alpha1.Size { return c.sizes }

// SettingsFor returns the policy's values for a pod, by the first rule that matches it.
func (c *Config) SettingsFor(pod *corev1.Pod, namespaceLabels map[string]string) Settings {
	match, position := c.ruleFor(pod, namespaceLabels)
	return Settings{
		Rule:         match.Name,
		Percent:      ptr.Deref(match.Percent, 0),
		Position:     position,
		Builds:       ptr.Deref(cmp.Or(match.builds, c.builds), Builds{}),
		TakeOver:     ptr.Deref(cmp.Or(match.TakeOver, c.spec.TakeOver), v1alpha1.TakeOver{}),
		Migration:    c.migration,
		Mode:         cmp.Or(match.Mode, c.spec.Mode),
		Isolation:    cmp.Or(match.Isolation, c.spec.Isolation),
		OnNoFit:      cmp.Or(match.OnNoFit, c.spec.OnNoFit),
		OnUnresolved: cmp.Or(match.OnUnresolved, c.spec.OnUnresolved),
		PinLinux:     *cmp.Or(match.PinLinux, c.spec.PinLinux),
		SetPodOS:     *cmp.Or(match.SetPodOS, c.spec.SetPodOS),
	}
}

// ruleFor returns the zero rule if none matches. position is zero unless a rule with a percent selects the pod.
func (c *Config) ruleFor(pod *corev1.Pod, namespaceLabels map[string]string) (_ rule, position int32) {
	for _, r := range c.rules {
		if !r.namespaces.Matches(labels.Set(namespaceLabels)) || !r.pods.Matches(labels.Set(pod.Labels)) {
			continue
		}
		if r.Percent == nil {
			return r, position
		}
		position = positionOf(pod)
		if position <= *r.Percent {
			return r, position
		}
	}
	return rule{}, position
}

// positionOf returns the smallest percent that holds a pod's workload, from 1 to 100.
// A change to this would move workloads in and out of every canary at an upgrade.
func positionOf(pod *corev1.Pod) int32 {
	hash := sha256.Sum256([]byte(pod.Namespace + "/" + workload.OwnerOf(pod).Name))
	return int32(binary.BigEndian.Uint32(hash[:])%100) + 1
}
