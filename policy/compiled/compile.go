package compiled

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/utils/lru"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// New compiles a policy. It leaves out each invalid entry of a list, so that one slip does not stop all placement.
func New(spec *v1alpha1.PolicySpec) *Config {
	const rememberedNames = 1024
	c := &Config{spec: spec.WithDefaults(), compatibility: platform.Compatibility{}, matches: lru.New(rememberedNames)}
	c.invalid = slices.Concat(
		addEach("spec.rules", c.spec.Rules, c.addRule),
		addEach("spec.compatibility", c.spec.Compatibility, c.addCompatibilityRow),
		addEach("spec.pools", c.spec.Pools, c.addPool),
		addEach("spec.classes.assumedTaints", assumedTaints(c.spec), c.addAssumedTaint),
		addEach("spec.images", c.spec.Images, c.addDeclaredImage),
	)
	var err error
	if c.builds, err = compileBuilds(c.spec.Builds, ""); err != nil {
		c.invalid = append(c.invalid, fmt.Errorf("spec.%w", err))
	}
	if c.migration, err = compileMigration(c.spec.Migration); err != nil {
		c.invalid = append(c.invalid, fmt.Errorf("spec.%w", err))
	}
	if hyperV := c.spec.HyperV; hyperV != nil {
		c.invalid = append(c.invalid, addEach("spec.hyperV.guests", hyperV.Guests, c.addGuest)...)
		slices.SortFunc(c.guests, func(a, b guest) int { return cmp.Compare(b.build, a.build) })
		c.sizes = slices.SortedStableFunc(slices.Values(hyperV.Sizes), func(a, b v1alpha1.Size) int {
			return cmp.Or(a.Memory.Cmp(b.Memory), cmp.Compare(a.CPU, b.CPU))
		})
	}
	return c
}

// Invalid returns what is wrong with the entries that New left out, or nil.
func (c *Config) Invalid() error { return utilerrors.NewAggregate(c.invalid) }

// addEach completes the path in each error of add, which begins with a field of the entry.
func addEach[T any](list string, entries []T, add func(index int, entry T) error) (errs []error) {
	for i, entry := range entries {
		if err := add(i, entry); err != nil {
			errs = append(errs, fmt.Errorf("%s[%d].%w", list, i, err))
		}
	}
	return errs
}

func (c *Config) addRule(_ int, r v1alpha1.Rule) error {
	namespaces, err := compileSelector(r.NamespaceSelector)
	if err != nil {
		return fmt.Errorf("namespaceSelector: %w", err)
	}
	pods, err := compileSelector(r.PodSelector)
	if err != nil {
		return fmt.Errorf("podSelector: %w", err)
	}
	builds, err := compileBuilds(r.Builds, r.Name)
	if err != nil {
		return err
	}
	c.rules = append(c.rules, rule{Rule: r, namespaces: namespaces, pods: pods, builds: builds})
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

func (c *Config) addCompatibilityRow(_ int, row v1alpha1.CompatibilityRow) error {
	host, err := platform.ParseBuild(row.Host.String())
	if err != nil {
		return fmt.Errorf("host: %w", err)
	}
	if _, taken := c.compatibility[host]; taken {
		return fmt.Errorf("host: two rows have the same host build, %s; merge them", host)
	}
	runs := make([]platform.Build, len(row.Runs))
	for i, text := range row.Runs {
		if runs[i], err = platform.ParseBuild(text.String()); err != nil {
			return fmt.Errorf("runs[%d]: %w", i, err)
		}
	}
	slices.Sort(runs)
	c.compatibility[host] = slices.Compact(runs)
	return nil
}

func (c *Config) addPool(index int, pool v1alpha1.Pool) error {
	nodeLabels := pool.Labels.Strings()
	host := platform.Platform{OS: platform.Linux, Arch: cmp.Or(platform.Arch(nodeLabels[corev1.LabelArchStable]), platform.AMD64)}
	if pool.OS != v1alpha1.PoolLinux {
		build, err := platform.ParseBuild(pool.Build.String())
		if err != nil {
			return fmt.Errorf("build: %w", err)
		}
		host.OS = platform.Windows
		host.Build = build
	}
	node := nodespec.Description{Labels: nodeLabels, Taints: pool.Taints}.Node(host)
	// No node can have this name, so no pod is tied to it.
	node.Name = fmt.Sprintf("pools[%d]", index)
	c.pools = append(c.pools, node)
	return nil
}

func assumedTaints(spec *v1alpha1.PolicySpec) []corev1.Taint {
	if spec.Classes.AssumedTaints != nil {
		return spec.Classes.AssumedTaints
	}
	const effect = corev1.TaintEffectNoSchedule
	return []corev1.Taint{
		{Key: "os", Value: "windows", Effect: effect},
		{Key: "os", Value: "Windows", Effect: effect},
		{Key: "node.kubernetes.io/os", Value: "windows", Effect: effect},
	}
}

// addAssumedTaint checks what would otherwise make the API server refuse every pod that tolerates the taint.
func (c *Config) addAssumedTaint(_ int, taint corev1.Taint) error {
	if _, err := labels.ValidatedSelectorFromSet(labels.Set{taint.Key: taint.Value}); err != nil {
		return fmt.Errorf("key or value: %w", err)
	}
	c.assumed = append(c.assumed, podspec.TolerationOf(taint))
	return nil
}

func (c *Config) addGuest(_ int, g v1alpha1.Guest) error {
	build, err := platform.ParseBuild(g.Build.String())
	if err != nil {
		return fmt.Errorf("build: %w", err)
	}
	if slices.ContainsFunc(c.guests, func(other guest) bool { return other.build == build }) {
		return fmt.Errorf("build: two guests have the same build, %s; keep one", build)
	}
	c.guests = append(c.guests, guest{Guest: g, build: build})
	return nil
}

func (c *Config) addDeclaredImage(_ int, entry v1alpha1.ImagePlatforms) error {
	pattern, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(entry.Match), `\*`, ".*") + "$")
	if err != nil {
		return fmt.Errorf("match: %w", err)
	}
	declared := declaredImage{pattern: pattern}
	for i, text := range entry.Platforms {
		p, err := platform.Parse(text)
		if err != nil {
			return fmt.Errorf("platforms[%d]: %w", i, err)
		}
		declared.image.Entries = append(declared.image.Entries, platform.Entry{Platform: p})
	}
	c.declaredImages = append(c.declaredImages, declared)
	return nil
}
