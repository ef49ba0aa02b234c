package message

import (
	"fmt"
	"maps"
	"slices"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func buildsNotAllowed(r reason.BuildsNotAllowed) string {
	setting := "the policy's builds.allow"
	if r.Rule != "" {
		setting = "builds.allow in the rule " + quoted(r.Rule)
	}
	words := fmt.Sprintf("%s lets the pod use only Windows Server %s, which leaves it no node", setting, Builds(r.Allowed))
	if r.Unmet != nil {
		return words + ": " + keptOff(reason.KeptOff{Obstacle: reason.NotSelected{Constraint: *r.Unmet}})
	}
	if len(r.Images.Containers) > 0 {
		words += ": " + builtFor(r.Images)
	}
	return words + "; have another build allowed, or move the pod to an allowed one"
}

// Builds lists some, such as "2019 and 2022".
func Builds(builds []platform.Build) string {
	names := make([]string, len(builds))
	for i, build := range builds {
		names[i] = build.String()
	}
	return text.List(names)
}

// TakenOver names each thing that was removed from a pod.
func TakenOver(taken reason.TakenOver) (fields []string) {
	if taken.Class != "" {
		fields = append(fields, "the class "+shortened(taken.Class))
	}
	for _, key := range slices.Sorted(maps.Keys(taken.NodeSelector)) {
		fields = append(fields, "the nodeSelector "+shortened(key+"="+taken.NodeSelector[key]))
	}
	for _, key := range taken.Affinity {
		fields = append(fields, "the node affinity on "+shortened(key))
	}
	return fields
}

// Unseen says that a setting has no effect while the webhook skips its pods.
func Unseen(skip v1alpha1.WebhookSkip) string {
	setting := map[v1alpha1.WebhookSkip]string{v1alpha1.SkipsOwnClasses: "takeOver.classes", v1alpha1.SkipsSystemNamespaces: "includeNamespaces"}[skip]
	return fmt.Sprintf("%s has no effect, since the API server does not call winfit for such pods; set the chart's webhook.%s=true", setting, skip)
}

// PreferencesIgnored takes the paths of some builds.prefer.
func PreferencesIgnored(paths []string) string {
	return fmt.Sprintf("winfit ignores %s, since builds.allow leaves that build out; allow it, or prefer another", text.FirstFew(paths, mostNodes))
}

// BuildsUnavailable words the lists of allowed builds that have no node, given by their paths. It returns "" for none.
func BuildsUnavailable(lists map[string][]platform.Build) string {
	var parts []string
	for _, path := range slices.Sorted(maps.Keys(lists)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", path, Builds(lists[path])))
	}
	if len(parts) == 0 {
		return ""
	}
	return "no node or declared pool has a build of " + text.FirstFew(parts, 10) + ", so its pods wait; correct the list, or add or declare such a pool"
}
