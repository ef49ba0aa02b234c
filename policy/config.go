package policy

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Config is a policy with its defaults filled in and its values parsed.
type Config struct {
	spec          *v1alpha1.PolicySpec
	rules         []rule
	compatibility platform.Compatibility
	pools         []*corev1.Node
	stated        []statedImage
	// guests are newest first and sizes smallest first: the order of preference.
	guests []guest
	sizes  []v1alpha1.Size
}

type rule struct {
	v1alpha1.Rule
	namespaces, pods labels.Selector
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
}

// Compile prepares a policy for use. Its errors name the field at fault.
func Compile(spec *v1alpha1.PolicySpec) (*Config, error) {
	c := &Config{spec: spec.WithDefaults()}
	for _, step := range []func() error{c.compileRules, c.compileCompatibility, c.compilePools, c.compileHyperV, c.compileImages} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Spec returns the policy with its defaults.
func (c *Config) Spec() *v1alpha1.PolicySpec { return c.spec }

func (c *Config) compileRules() error {
	for i, r := range c.spec.Rules {
		namespaces, err := compileSelector(r.NamespaceSelector)
		if err != nil {
			return fmt.Errorf("spec.rules[%d].namespaceSelector: %w", i, err)
		}
		pods, err := compileSelector(r.PodSelector)
		if err != nil {
			return fmt.Errorf("spec.rules[%d].podSelector: %w", i, err)
		}
		c.rules = append(c.rules, rule{Rule: r, namespaces: namespaces, pods: pods})
	}
	return nil
}

func compileSelector(s *v1alpha1.Selector) (labels.Selector, error) {
	if s == nil {
		return labels.Everything(), nil
	}
	selector := metav1.LabelSelector{MatchLabels: s.MatchLabels.Strings()}
	for _, r := range s.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: string(r.Key), Operator: r.Operator}
		for _, value := range r.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

func (c *Config) compileCompatibility() error {
	c.compatibility = platform.Compatibility{}
	for i, row := range c.spec.Compatibility {
		host, err := platform.ParseBuild(row.Host.String())
		if err != nil {
			return fmt.Errorf("spec.compatibility[%d].host: %w", i, err)
		}
		runs := make([]platform.Build, len(row.Runs))
		for j, text := range row.Runs {
			if runs[j], err = platform.ParseBuild(text.String()); err != nil {
				return fmt.Errorf("spec.compatibility[%d].runs[%d]: %w", i, j, err)
			}
		}
		slices.Sort(runs)
		c.compatibility[host] = slices.Compact(runs)
	}
	return nil
}

func (c *Config) compilePools() error {
	for i, pool := range c.spec.Pools {
		build, err := platform.ParseBuild(pool.Build.String())
		if err != nil {
			return fmt.Errorf("spec.pools[%d].build: %w", i, err)
		}
		nodeLabels := pool.Labels.Strings()
		arch := cmp.Or(platform.Arch(nodeLabels[corev1.LabelArchStable]), platform.AMD64)
		node := nodeOf(platform.Platform{OS: platform.Windows, Arch: arch, Build: build})
		// No node can have this name, so no pod is tied to it.
		node.Name = fmt.Sprintf("pools[%d]", i)
		node.Labels = labels.Merge(nodeLabels, node.Labels)
		node.Spec.Taints = pool.Taints
		c.pools = append(c.pools, node)
	}
	return nil
}

func (c *Config) compileHyperV() error {
	if c.spec.HyperV == nil {
		return nil
	}
	for i, g := range c.spec.HyperV.Guests {
		build, err := platform.ParseBuild(g.Build.String())
		if err != nil {
			return fmt.Errorf("spec.hyperV.guests[%d].build: %w", i, err)
		}
		c.guests = append(c.guests, guest{Guest: g, build: build})
	}
	slices.SortFunc(c.guests, func(a, b guest) int { return cmp.Compare(b.build, a.build) })
	c.sizes = slices.SortedStableFunc(slices.Values(c.spec.HyperV.Sizes), func(a, b v1alpha1.Size) int {
		return cmp.Or(a.Memory.Cmp(b.Memory), cmp.Compare(a.CPU, b.CPU))
	})
	return nil
}

func (c *Config) settingsFor(podLabels, namespaceLabels map[string]string) Settings {
	var match v1alpha1.Rule
	for _, r := range c.rules {
		if r.namespaces.Matches(labels.Set(namespaceLabels)) && r.pods.Matches(labels.Set(podLabels)) {
			match = r.Rule
			break
		}
	}
	return Settings{
		Rule:         match.Name,
		Mode:         cmp.Or(match.Mode, c.spec.Mode),
		Isolation:    cmp.Or(match.Isolation, c.spec.Isolation),
		OnNoFit:      cmp.Or(match.OnNoFit, c.spec.OnNoFit),
		OnUnresolved: cmp.Or(match.OnUnresolved, c.spec.OnUnresolved),
		PinLinux:     *cmp.Or(match.PinLinux, c.spec.PinLinux),
		SetPodOS:     *cmp.Or(match.SetPodOS, c.spec.SetPodOS),
	}
}
