package report

import (
	"slices"
	"strings"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// edits names the fields at fault. What merely follows from those is named only if there are none.
func edits(next *verdict.Result, blockers []reason.Reason) []string {
	var fields, covered, others []string
	for _, why := range blockers {
		field := fieldOf(why)
		switch {
		case field == "":
			others = append(others, message.Of(why))
		case mayBeTakenOver(why, next.Decision.Settings):
			covered = append(covered, field)
		case !slices.Contains(fields, field):
			fields = append(fields, field)
		}
	}
	switch {
	case len(fields) > 0:
		return fields
	case len(covered) > 0:
		return covered
	case next.Denial != nil:
		return []string{"the pod or the policy: " + message.Of(next.Denial)}
	default:
		return others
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

// fieldOf returns "" for a reason that no one field causes.
func fieldOf(why reason.Reason) string {
	switch why := why.(type) {
	case reason.NotSelected:
		return constraintField(why.Constraint)
	case reason.ClassMissing:
		return "runtimeClassName: " + why.Name
	case reason.HandlerMissing:
		return "runtimeClassName: " + why.Class
	case reason.Tainted:
		return "tolerations: none for " + why.Taint.ToString()
	case reason.VolumeElsewhere:
		return "volumes: the claim " + why.Claim + " needs " + message.Requirement(why.Requirement)
	case reason.TooLarge:
		return "resources: more " + string(why.Resource) + " than a node has"
	case reason.RuledOut:
		if why.Declared.Build != 0 {
			return "annotation: " + v1alpha1.ImageBuildAnnotation
		}
	}
	return ""
}

func constraintField(c podspec.Constraint) string {
	label := c.Key + "=" + strings.Join(c.Values, "")
	switch c.Origin {
	case podspec.FromNodeSelector:
		return "nodeSelector: " + label
	case podspec.FromNodeName:
		return "nodeName: " + c.Values[0]
	case podspec.FromClass:
		return "runtimeClassName: " + c.Owner
	case podspec.FromNamespace:
		return "the namespace's node-selector annotation: " + label
	default:
		return strings.TrimSpace("nodeAffinity: " + message.Requirement(c.NodeSelectorRequirement))
	}
}
