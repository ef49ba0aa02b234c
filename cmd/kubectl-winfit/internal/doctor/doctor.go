// Package doctor checks that winfit works in a cluster. It makes dry runs, and stores nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/text"
)

// Status is the result of a check.
type Status string

// The statuses, from the best.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Report is the output of doctor -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	Checks []Check `json:"checks"`
}

// Check is one part of winfit, with all that is wrong with it.
type Check struct {
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Message string `json:"message"`
}

// Checker holds what the checks read of a cluster.
type Checker struct {
	*cluster.Snapshot
	API kubernetes.Interface
	// Pods are those that should run. PodsErr is why they could not be listed.
	Pods    []*corev1.Pod
	PodsErr error
	// Owners are read only if the policy has a takeOver. OwnersErr is why they could not be.
	Owners    []*cluster.Owner
	OwnersErr error
	// ProbeNamespace is where a pod's dry run is made.
	ProbeNamespace string
	Now            time.Time

	// hasNoReplica is set by the check install, if winfit's Deployment has none that is ready.
	hasNoReplica bool
}

// Images returns those that the checks need answers for.
func (c *Checker) Images() cluster.Wanted {
	wanted := cluster.Wanted{}
	for _, pod := range c.Pods {
		if verdict.MayBeStranded(pod) {
			c.Want(wanted, pod)
		}
	}
	for _, owner := range c.Owners {
		if c.examine(owner.Next.Pod).MayTakeOver() {
			c.Want(wanted, owner.Next.Pod)
		}
	}
	return wanted
}

// findings gathers what one check has found.
type findings struct{ failures, warnings []string }

func (f *findings) failf(format string, args ...any) {
	f.failures = append(f.failures, fmt.Sprintf(format, args...))
}
func (f *findings) warnf(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// unchecked is for something that could not be read, which is never taken as fine.
func (f *findings) unchecked(what string, err error) {
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") {
		f.warnf("not checked, since you may not %s", what)
	} else {
		f.warnf("not checked, since it failed to %s: %v", what, err)
	}
}

// checkFunc returns what to say if it finds nothing.
type checkFunc func(context.Context, *findings) string

// needingReplica is for a check of the manager's work, which would only repeat that there is no manager.
func (c *Checker) needingReplica(check checkFunc) checkFunc {
	return func(ctx context.Context, f *findings) string {
		if c.hasNoReplica {
			f.warnf("not checked, since no replica is ready")
			return ""
		}
		return check(ctx, f)
	}
}

// Run runs every check.
func (c *Checker) Run(ctx context.Context) *Report {
	report := &Report{}
	for _, check := range []struct {
		name string
		run  checkFunc
	}{
		{"install", c.checkInstall},
		{"webhook", c.needingReplica(c.checkWebhook)},
		{"certificate", c.needingReplica(c.checkCertificate)},
		{"policy", c.checkPolicy},
		{"classes", c.needingReplica(c.checkClasses)},
		{"nodes", c.checkNodes},
		{"registries", c.needingReplica(c.checkRegistries)},
		{"pods", c.checkPods},
	} {
		var found findings
		result := Check{Name: check.name, Status: OK, Message: check.run(ctx, &found)}
		if all := slices.Concat(found.failures, found.warnings); len(all) > 0 {
			result.Status = Warn
			result.Message = message.Join(all...)
		}
		if len(found.failures) > 0 {
			result.Status = Fail
		}
		report.Checks = append(report.Checks, result)
	}
	return report
}

// condition returns nil unless the policy has it.
func (c *Checker) condition(kind string) *metav1.Condition {
	if c.Stored == nil {
		return nil
	}
	return meta.FindStatusCondition(c.Stored.Status.Conditions, kind)
}

// needsPolicy reports whether there is one to go by, and warns if not.
func (c *Checker) needsPolicy(f *findings) bool {
	if c.Stored == nil {
		f.warnf("not checked, since no policy could be read")
	}
	return c.Stored != nil
}

func some(names []string) string { return text.FirstFew(names, 3) }

// Passes reports whether no check failed.
func (r *Report) Passes() bool {
	return !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == Fail })
}

// Print writes a row for each check.
func (r *Report) Print(out *terminal.Writer) {
	tones := map[Status]terminal.Tone{OK: terminal.Good, Warn: terminal.Warning, Fail: terminal.Bad}
	var rows []terminal.Row
	for _, check := range r.Checks {
		rows = append(rows, terminal.Row{Tone: tones[check.Status], Cells: []string{string(check.Status), check.Name, check.Message}})
	}
	out.Table("", []string{"STATUS", "CHECK", "FINDING"}, rows)
}
