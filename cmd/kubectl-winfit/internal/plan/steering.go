package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// headedFor returns the hosts that new pods may use, or just the one that they prefer if it takes them now.
func headedFor(r *verdict.Result) []string {
	if r.Decision.Preferred != 0 && r.Decision.Settings.Mode == v1alpha1.ModeEnforce {
		preferred := r.Where(func(g verdict.Group) bool { return g.Build == r.Decision.Preferred && g.TakesItNow() })
		if len(preferred) > 0 {
			return hostNames(hostsOf(preferred))
		}
	}
	return hostNames(hostsOf(r.Where(verdict.Group.MayUse)))
}

// isSteeredAway reports whether the change sends new pods to other hosts than the workload is on.
func (c *comparison) isSteeredAway() bool {
	was := headedFor(&c.was)
	will := headedFor(&c.will)
	if c.isDaemonSet() || slices.Equal(was, will) {
		return false
	}
	from := c.from
	// With no pod, it is only where it would have started.
	if len(c.owner.Pods) == 0 {
		from = hostsThatFit(&c.was, was)
	}
	return !sets.New(will...).HasAll(from...)
}

func hostsThatFit(r *verdict.Result, among []string) (hosts []string) {
	for _, g := range r.Where(verdict.Group.Fits) {
		if name := hostName(g.Host); slices.Contains(among, name) {
			hosts = append(hosts, name)
		}
	}
	return hosts
}

func (c *comparison) whySteered() string {
	words := "as its pods are replaced"
	decision := &c.will.Decision
	if decision.Preferred != 0 {
		words += ", they prefer " + decision.Preferred.String()
	}
	if decision.Migration.Moves() {
		words += ", by the migration"
	}
	if rule := decision.Settings.Rule; rule != "" {
		words += fmt.Sprintf(", by the rule %q", rule)
	}
	if taken := c.was.Decision.TakenOver; !taken.IsZero() && decision.TakenOver.IsZero() {
		words += fmt.Sprintf(", since winfit no longer takes over %s; kubectl winfit unpin removes that", text.List(message.TakenOver(taken)))
	}
	return words
}
