package compiled

import (
	"fmt"
	"slices"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Builds is a policy's or a rule's builds, parsed. The zero value steers nothing.
type Builds struct {
	// Allow is oldest first, and empty if all are allowed.
	Allow  []platform.Build
	Prefer platform.Build
	// Except is a build that a migration takes out of those allowed.
	Except platform.Build
	// Rule is the one that sets them, if one does.
	Rule string
}

func compileBuilds(spec *v1alpha1.Builds, rule string) (*Builds, error) {
	if spec == nil {
		return nil, nil
	}
	builds := &Builds{Allow: make([]platform.Build, len(spec.Allow)), Rule: rule}
	var err error
	for i, text := range spec.Allow {
		if builds.Allow[i], err = platform.ParseBuild(text.String()); err != nil {
			return nil, fmt.Errorf("builds.allow[%d]: %w", i, err)
		}
	}
	slices.Sort(builds.Allow)
	builds.Allow = slices.Compact(builds.Allow)
	if spec.Prefer != nil {
		if builds.Prefer, err = platform.ParseBuild(spec.Prefer.String()); err != nil {
			return nil, fmt.Errorf("builds.prefer: %w", err)
		}
	}
	return builds, nil
}

// Allows reports whether pods may use hosts of a build.
func (b Builds) Allows(host platform.Build) bool {
	// A host of no known build may be of that one.
	if b.Except != 0 && slices.Contains([]platform.Build{b.Except, 0}, host) {
		return false
	}
	return len(b.Allow) == 0 || slices.Contains(b.Allow, host)
}

func (b *Builds) ignoresPreference() bool {
	if b == nil {
		return false
	}
	return b.Prefer != 0 && !b.Allows(b.Prefer)
}

// IgnoredPreferences returns the path of each builds.prefer that its builds.allow leaves out.
func (c *Config) IgnoredPreferences() (paths []string) {
	if c.builds.ignoresPreference() {
		paths = append(paths, "spec.builds.prefer")
	}
	for _, r := range c.rules {
		if r.builds.ignoresPreference() {
			paths = append(paths, fmt.Sprintf("builds.prefer in the rule %q", r.Name))
		}
	}
	return paths
}

// UnavailableBuilds returns the path of each builds.allow that allows none of some hosts, with the builds that it lists.
func (c *Config) UnavailableBuilds(hosts []platform.Platform) map[string][]platform.Build {
	unavailable := map[string][]platform.Build{}
	check := func(path string, builds *Builds) {
		if builds == nil || len(builds.Allow) == 0 {
			return
		}
		if !slices.ContainsFunc(hosts, func(host platform.Platform) bool { return builds.Allows(host.Build) }) {
			unavailable[path] = builds.Allow
		}
	}
	check("spec.builds.allow", c.builds)
	for _, r := range c.rules {
		check(fmt.Sprintf("builds.allow in the rule %q", r.Name), r.builds)
	}
	return unavailable
}
