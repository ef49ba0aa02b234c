package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Item is one workload. From and To are kinds of host, such as "2022" or "linux".
type Item struct {
	cluster.Ref
	// Judgement is that of its next pods, after the change.
	cluster.Judgement
	Effect  Effect   `json:"effect"`
	From    []string `json:"from"`
	To      []string `json:"to"`
	Rebuild []string `json:"rebuild"`
	Message string   `json:"message"`
	// Rule, Injected and TakenOver are those of its next pods too.
	Rule      string           `json:"rule,omitempty"`
	Injected  []cluster.Field  `json:"injected,omitempty"`
	TakenOver reason.TakenOver `json:"takenOver,omitzero"`
}

func (c *comparison) item() Item {
	decision := &c.will.Decision
	item := Item{
		Ref:       c.owner.Ref,
		Judgement: cluster.JudgementOf(c.will.Verdict, c.will.Reasons...),
		Effect:    c.effect(),
		From:      c.from,
		To:        c.to,
		Rebuild:   []string{},
		Rule:      decision.Settings.Rule,
		Injected:  c.after.Injected(decision),
	}
	if decision.Settings.Mode == v1alpha1.ModeEnforce {
		item.TakenOver = decision.TakenOver
	}
	if item.Effect.isBad() {
		item.Rebuild = c.needingRebuild().ImageNames()
	}
	item.Message = message.Join(c.why(item.Effect), c.after.WhyAddedNodesLack(c.owner, &c.will), message.Join(c.after.Assumptions(c.owner, &c.will)...))
	return item
}

func (c *comparison) why(effect Effect) string {
	switch {
	case effect.isBad():
		return c.whyBad()
	case c.displaced:
		if c.owner.IsBarePod() {
			return "only if you create it again: it has no controller"
		}
	case effect == Stays:
		if c.hasStrandedPod() {
			return "but some of its pods cannot start where they are today; see kubectl winfit audit"
		}
	case c.isSteeredAway():
		return c.whySteered()
	}
	return message.All(c.will.Reasons)
}

func (c *comparison) whyBad() string {
	reasons := message.All(c.will.Reasons)
	switch buildless := c.namingNoBuild(); {
	case c.oldPod != nil:
		return fmt.Sprintf("its rollout has not finished, and its Ready pod %s could not start again as it is: %s", c.oldPod.Name, reasons)
	case len(buildless) > 0:
		return message.NoBuildToGoBy(buildless)
	case c.will.Verdict == verdict.Starts:
		return "no node is left that the DaemonSet selects; change its selector, or delete it if it is needed no more"
	case c.will.Verdict == verdict.WontStart && c.was.Verdict == verdict.WontStart:
		return "it does not start today either: " + reasons
	default:
		return reasons
	}
}

func (c *comparison) hasStrandedPod() bool {
	return slices.ContainsFunc(c.owner.Pods, func(pod *corev1.Pod) bool { return c.before.Stranded(pod) != nil })
}

// needingRebuild asks about the Windows nodes of the builds that the workload is allowed after the change.
func (c *comparison) needingRebuild() podimages.Containers {
	builds := c.will.Decision.Settings.Builds
	allowed := slices.DeleteFunc(c.after.Cluster.Hosts(platform.Windows), func(host compiled.Host) bool {
		return host.Build == 0 || !builds.Allows(host.Build)
	})
	return c.after.Evaluator(c.owner.Namespace).NeedingRebuild(c.judged, allowed)
}
