package report

import (
	"slices"
	"strings"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// hindrances returns what lasts of the reasons that a pod does not run on some nodes.
func hindrances(g verdict.Group) (lasting []reason.Reason) {
	for _, why := range append(slices.Clip(g.Obstacles), g.Fault) {
		switch why := why.(type) {
		case nil, reason.NoNodeYet:
		case reason.StaysPending:
			lasting = append(lasting, why.Obstacle)
		default:
			lasting = append(lasting, why)
		}
	}
	return lasting
}

// edits names the fields at fault. What merely follows from those is named only if there are none.
func edits(next *verdict.Result, hindrances []reason.Reason) []string {
	var fields, covered, others []string
	for _, why := range hindrances {
		field := fieldOf(why)
		switch unselected, isSelector := why.(reason.NotSelected); {
		case field == "":
			others = append(others, message.Of(why))
		case isSelector && isAuthors(unselected.Constraint) && next.Decision.Settings.TakesOver(unselected.Constraint.Key):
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
	case next.Denial != "":
		return []string{"the pod or the policy: " + next.Denial}
	default:
		return others
	}
}

func isAuthors(c podspec.Constraint) bool {
	return c.Origin == podspec.FromNodeSelector || c.Origin == podspec.FromAffinity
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

func takenOver(decision *policy.Decision) string {
	if decision.TakenOver.IsZero() {
		return ""
	}
	return "winfit takes over " + text.List(message.TakenOver(decision.TakenOver))
}
