package message

import (
	"fmt"
	"maps"
	"slices"
	"time"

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

func migration(m reason.Migration) string {
	switch m.Case {
	case reason.HeldBack:
		return "builds.allow holds the pod back from the migration to " + m.To.String()
	case reason.MarkedToMove:
		return "the pod is marked, so the migration sends it to " + m.To.String()
	case reason.StaysBehind:
		return "the migration keeps the pod off " + m.To.String() + " until its workload is moved"
	case reason.NoOldNode:
		return "no node of another build could start the pod, so the migration sends it to " + m.To.String()
	default:
		return "no node is known to start the pod, so the migration to " + m.To.String() + " does not steer it"
	}
}

func markIgnored(r reason.MarkIgnored) string {
	words := fmt.Sprintf("the pod is marked for %s, and does not go there", Windows(r.To))
	if len(r.Unfit.Containers) > 0 {
		return fmt.Sprintf("%s: %s; rebuild it, or remove the annotation %s", words, builtFor(r.Unfit), v1alpha1.MoveToAnnotation)
	}
	return words + ", since no node or declared pool of that build takes it; kubectl winfit report says what is in the way"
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

// Support says when a build's support ends, and whose date that is. It follows the build's name.
func Support(s platform.Support, now time.Time) string {
	day := s.Ends.Format(time.DateOnly)
	switch hasEnded := s.Ends.Before(now); {
	case s.By == platform.AKS && hasEnded:
		return "whose support on AKS ended on " + day + ", by AKS's own date"
	case s.By == platform.AKS:
		return "whose support on AKS ends on " + day + ", by AKS's own date"
	case hasEnded:
		return "whose security updates from Microsoft ended on " + day
	default:
		return "whose security updates from Microsoft end on " + day
	}
}
