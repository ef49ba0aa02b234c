package plan

import (
	"slices"
	"time"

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

func (c *comparison) item(now time.Time) Item {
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
	item.Message = message.Join(c.why(item.Effect, now), message.Join(c.after.Assumptions(c.owner, &c.will)...))
	return item
}

func (c *comparison) why(effect Effect, now time.Time) string {
	reasons := message.All(c.will.Reasons)
	switch {
	case effect == Stranded && !c.will.Verdict.IsBad():
		return "no node is left that the DaemonSet selects"
	case effect == Stranded && c.was.Verdict == verdict.WontStart:
		return "it does not start today either: " + reasons
	case effect.isBad():
		return reasons
	case c.displaced && c.owner.IsBarePod():
		return "only if you create it again: it has no controller"
	case c.displaced:
		return reasons
	case effect == Moves && c.isSteeredAway():
		return c.whySteered()
	case effect == Stays && c.hasStrandedPod(now):
		return "but some of its pods cannot start where they are today; see kubectl winfit audit"
	default:
		return reasons
	}
}

func (c *comparison) hasStrandedPod(now time.Time) bool {
	evaluator := c.before.Evaluator(c.owner.Namespace)
	return slices.ContainsFunc(c.owner.Pods, func(pod *corev1.Pod) bool { return evaluator.Stranded(pod, now) != nil })
}

// needingRebuild asks about the Windows nodes of the builds that the workload is allowed after the change.
func (c *comparison) needingRebuild() podimages.Containers {
	builds := c.will.Decision.Settings.Builds
	allowed := slices.DeleteFunc(c.after.Cluster.Hosts(platform.Windows), func(host compiled.Host) bool {
		return host.Build == 0 || !builds.Allows(host.Build)
	})
	containers := c.after.Evaluator(c.owner.Namespace).NeedingRebuild(c.owner.Next.Pod, allowed)
	if len(builds.Allow) == 0 {
		return containers
	}
	// An image of a newer build than any that is allowed is held back, and needs no rebuild.
	isAhead := func(build platform.Build) bool { return build > slices.Max(builds.Allow) }
	return containers.Where(func(container podimages.Container) bool {
		return !slices.ContainsFunc(container.Image.Builds(), isAhead)
	})
}
