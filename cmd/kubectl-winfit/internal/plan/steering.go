package plan

import (
	"fmt"
	"slices"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// headedFor returns the hosts that new pods may use, or just the one that they prefer if it takes them now.
func headedFor(r *verdict.Result) []string {
	var all, preferred []policy.Host
	for _, g := range r.Where(verdict.Group.MayUse) {
		all = append(all, g.Host)
		if isPreferred(r, g) {
			preferred = append(preferred, g.Host)
		}
	}
	if len(preferred) > 0 {
		return hostNames(preferred)
	}
	return hostNames(all)
}

func isPreferred(r *verdict.Result, g verdict.Group) bool {
	isInjected := r.Decision.Preferred != 0 && r.Decision.Settings.Mode == v1alpha1.ModeEnforce
	return isInjected && g.Build == r.Decision.Preferred && g.Fits() && !g.Closed
}

// isSteeredAway reports whether the change sends new pods to other hosts than the workload is on.
func (c *comparison) isSteeredAway(item *Item) bool {
	was := headedFor(&c.was)
	will := headedFor(&c.will)
	from := item.From
	// With no pod, it is only where it would have started.
	if len(c.owner.Pods) == 0 {
		from = hostsThatFit(&c.was, was)
	}
	return !slices.Equal(was, will) && slices.ContainsFunc(from, func(host string) bool { return !slices.Contains(will, host) })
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
	if rule := decision.Settings.Rule; rule != "" {
		words += fmt.Sprintf(", by the rule %q", rule)
	}
	return words
}
