package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// hostBuilds is a policy's or a rule's builds, parsed. The zero value steers nothing.
type hostBuilds struct {
	// allow is oldest first, and empty if all are allowed.
	allow  []platform.Build
	prefer platform.Build
	rule   string
}

func compileBuilds(spec *v1alpha1.Builds, rule string) (*hostBuilds, error) {
	if spec == nil {
		return nil, nil
	}
	builds := &hostBuilds{allow: make([]platform.Build, len(spec.Allow)), rule: rule}
	var err error
	for i, text := range spec.Allow {
		if builds.allow[i], err = platform.ParseBuild(text.String()); err != nil {
			return nil, fmt.Errorf("builds.allow[%d]: %w", i, err)
		}
	}
	slices.Sort(builds.allow)
	builds.allow = slices.Compact(builds.allow)
	if spec.Prefer != nil {
		if builds.prefer, err = platform.ParseBuild(spec.Prefer.String()); err != nil {
			return nil, fmt.Errorf("builds.prefer: %w", err)
		}
	}
	return builds, nil
}

func (b hostBuilds) allows(host platform.Build) bool {
	return len(b.allow) == 0 || slices.Contains(b.allow, host)
}

func (b *hostBuilds) ignoresPreference() bool {
	return b != nil && b.prefer != 0 && !b.allows(b.prefer)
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

// AllowedBuilds returns the host builds that the pod may use, or none if it may use all.
func (s Settings) AllowedBuilds() []platform.Build {
	if s.builds == nil {
		return nil
	}
	return s.builds.allow
}

// preference returns the build that the pod goes to first under process isolation, or zero.
// Images that are not all known get none: it could draw the pod to where it fails.
func (w windowsPod) preference(archs []platform.Arch) platform.Build {
	if w.builds.prefer == 0 || w.someUnread || len(w.buildless()) > 0 || !w.runsOnAny(archs, w.builds.prefer) {
		return 0
	}
	return w.builds.prefer
}

// preferredVMs returns the open Hyper-V fits of the preferred build.
func (w windowsPod) preferredVMs(groups []Group) []fit {
	if w.builds.prefer == 0 || w.someUnread {
		return nil
	}
	groups = slices.DeleteFunc(slices.Clone(groups), func(g Group) bool { return g.Build != w.builds.prefer })
	for _, asGuest := range []bool{false, true} {
		if fits := w.hyperVFits(groups, asGuest); hasOpen(fits) {
			return fits
		}
	}
	return nil
}

func preferenceFor(version string) corev1.PreferredSchedulingTerm {
	const heaviest = 100
	return corev1.PreferredSchedulingTerm{Weight: heaviest, Preference: corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{podspec.Equals(corev1.LabelWindowsBuild, version)},
	}}
}

func indexOfPreference(pod *corev1.Pod, version string) int {
	wanted := preferenceFor(version)
	return slices.IndexFunc(podspec.Preferences(pod), func(p corev1.PreferredSchedulingTerm) bool { return podspec.SamePreference(p, wanted) })
}

// unsteered returns the pod as it would be if every build were allowed.
func (w windowsPod) unsteered() windowsPod {
	w.builds = hostBuilds{}
	return w
}

// allowAtFault is for a Waiting pod, and returns nil unless builds.allow is why it waits.
func (w windowsPod) allowAtFault(wanted platform.Platform) Reason {
	if len(w.builds.allow) == 0 || w.builds.allows(wanted.Build) && len(w.unsteered().bestFits(w.candidates)) == 0 {
		return nil
	}
	unmet := closestUnmet(w.pod, groupsOf(w.bestFits(w.cluster.Groups(w.pod))))
	return reason.BuildsNotAllowed{Images: w.blame(w.images), Allowed: w.builds.allow, Rule: w.builds.rule, Unmet: unmet}
}
