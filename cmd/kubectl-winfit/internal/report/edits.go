package report

import (
	"slices"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// edit is a field at fault, and what to do about it.
type edit struct{ field, step string }

// listBlockers lists all that keeps a workload off the new build. bases are the tags that its images may be rebuilt on.
func (item *Item) listBlockers(next *verdict.Result, blockers []reason.Reason, bases string) {
	if len(item.Rebuild) > 0 {
		item.Steps = []string{"rebuild " + text.List(item.Rebuild) + bases}
		blockers = slices.DeleteFunc(blockers, followsFromImages)
	}
	item.Reasons = cluster.JudgementOf(next.Verdict, blockers...).Reasons
	for _, e := range edits(next, blockers, len(item.Rebuild) > 0) {
		item.Edit = append(item.Edit, e.field)
		item.Steps = append(item.Steps, e.step)
	}
}

// followsFromImages is for winfit's own placement, which a rebuild would change.
func followsFromImages(why reason.Reason) bool {
	ruledOut, ok := why.(reason.RuledOut)
	return ok && ruledOut.Declared.Build == 0
}

// basesFor returns words such as " on ltsc2022 or ltsc2025", or "" if no base image is known.
func basesFor(moved *cluster.Snapshot, next *verdict.Result, to platform.Build) string {
	builds := moved.Cluster.Config().Compatibility().Runs(to)
	if next.Decision.NeedsVM {
		builds = []platform.Build{to}
	}
	var tags []string
	for _, build := range builds {
		if build.Tag() != "" {
			tags = append(tags, build.Tag())
		}
	}
	if len(tags) == 0 {
		return ""
	}
	return " on " + strings.Join(tags, " or ")
}

// edits names the fields at fault, and what else no rebuild would mend. What merely follows from those is named only if there are none.
func edits(next *verdict.Result, blockers []reason.Reason, needsRebuild bool) []edit {
	var own, covered, following []edit
	for _, why := range blockers {
		e, isOfField := editFor(why)
		switch {
		case mayBeTakenOver(why, next.Decision.Settings.WithMigrationTakeOver()):
			covered = append(covered, e)
		case !isOfField && why.Code() != reason.CodeInvalidPod:
			following = append(following, e)
		case !slices.Contains(own, e):
			own = append(own, e)
		}
	}
	switch {
	case len(own) > 0, needsRebuild:
		return own
	case len(covered) > 0:
		return covered
	case next.Denial != nil:
		return []edit{{"the pod or the policy: " + message.Of(next.Denial), message.Of(next.Denial)}}
	case next.Decision.OS == platform.Linux && next.Decision.Outcome == v1alpha1.Linux:
		return []edit{{"spec.os.name", "set spec.os.name to windows, since its images hold both systems and its next pods would go to Linux"}}
	default:
		return following
	}
}

// mayBeTakenOver reports whether a reason is a selector of the author's own, which takeOver names.
func mayBeTakenOver(why reason.Reason, settings compiled.Settings) bool {
	unmet, ok := why.(reason.NotSelected)
	if !ok {
		return false
	}
	isAuthors := unmet.Constraint.Origin == podspec.FromNodeSelector || unmet.Constraint.Origin == podspec.FromAffinity
	return isAuthors && settings.TakesOver(unmet.Constraint.NodeSelectorRequirement)
}

// editFor reports false for a reason that no one field causes, and gives its sentence.
func editFor(why reason.Reason) (edit, bool) {
	switch why := why.(type) {
	case reason.NotSelected:
		return editOfConstraint(why.Constraint), true
	case reason.ClassMissing:
		return editOfClass(why.Name), true
	case reason.HandlerMissing:
		return editOfClass(why.Class), true
	case reason.Tainted:
		taint := why.Taint.ToString()
		return edit{"tolerations: none for " + taint, "tolerate the taint " + taint}, true
	case reason.VolumeElsewhere:
		needs := "the claim " + why.Claim + " needs " + message.Requirement(why.Requirement)
		return edit{"volumes: " + needs, "add a node that reaches its volume: " + needs}, true
	case reason.TooLarge:
		resource := string(why.Resource)
		return edit{"resources: more " + resource + " than a node has", "request less " + resource + ", or add a larger node"}, true
	case reason.ResourceMissing:
		resource := string(why.Resource)
		return edit{"resources: no node offers " + resource, "run the device plugin or controller of " + resource + " for the new nodes"}, true
	case reason.DriverMissing:
		return edit{"volumes: the claim " + why.Claim + " needs the driver " + why.Driver, "run the CSI driver " + why.Driver + " on the new nodes"}, true
	case reason.RuledOut:
		if why.Declared.Build != 0 {
			return edit{"annotation: " + v1alpha1.ImageBuildAnnotation, "correct or remove the annotation " + v1alpha1.ImageBuildAnnotation}, true
		}
	}
	return edit{message.Of(why), message.Of(why)}, false
}

func editOfClass(name string) edit {
	return edit{"runtimeClassName: " + name, "remove the runtimeClassName " + name}
}

func editOfConstraint(c podspec.Constraint) edit {
	label := c.Key + "=" + strings.Join(c.Values, "")
	switch c.Origin {
	case podspec.FromNodeSelector:
		return edit{"nodeSelector: " + label, "remove the selector " + label}
	case podspec.FromNodeName:
		return edit{"nodeName: " + c.Values[0], "remove the nodeName " + c.Values[0]}
	case podspec.FromClass:
		return editOfClass(c.Owner)
	case podspec.FromNamespace:
		return edit{"the namespace's node-selector annotation: " + label, "remove " + label + " from the namespace's node selector"}
	default:
		requirement := message.Requirement(c.NodeSelectorRequirement)
		return edit{strings.TrimSpace("nodeAffinity: " + requirement), strings.TrimSpace("remove the node affinity " + requirement)}
	}
}
