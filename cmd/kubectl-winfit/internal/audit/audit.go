// Package audit finds the workloads that are at risk as the cluster stands.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
)

// Risk is what is wrong with a workload.
type Risk string

// The risks.
const (
	Stranded      Risk = "Stranded"
	FitsNowhere   Risk = "FitsNowhere"
	MayNotStart   Risk = "MayNotStart"
	Unresolved    Risk = "Unresolved"
	SupportEnded  Risk = "SupportEnded"
	SupportEnding Risk = "SupportEnding"
	None          Risk = "None"
)

func worstFirst() []Risk {
	return []Risk{Stranded, FitsNowhere, MayNotStart, Unresolved, SupportEnded, SupportEnding, None}
}

func (r Risk) stopsPods() bool {
	return slices.Index(worstFirst(), r) <= slices.Index(worstFirst(), Unresolved)
}

// supportWarning is about the time that it takes to move a fleet to another build.
const supportWarning = 365 * 24 * time.Hour

// Report is the output of audit -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	// Items are the workloads at risk, worst first.
	Items []Item `json:"items"`
	// Totals counts all workloads by risk.
	Totals map[Risk]int `json:"totals"`
}

// Item is a workload with its worst risk.
type Item struct {
	cluster.Ref
	Risk    Risk   `json:"risk"`
	Message string `json:"message"`
	Pods    int    `json:"pods"`
}

// Audit judges owners whose images have been looked up.
func Audit(snapshot *cluster.Snapshot, owners []*cluster.Owner, now time.Time) *Report {
	report := &Report{Items: []Item{}, Totals: map[Risk]int{}}
	for _, risk := range worstFirst() {
		report.Totals[risk] = 0
	}
	for _, owner := range owners {
		risk, message := riskOf(snapshot, owner, now)
		if report.Totals[risk]++; risk != None {
			report.Items = append(report.Items, Item{Ref: owner.Ref, Risk: risk, Message: message, Pods: len(owner.Pods)})
		}
	}
	order := worstFirst()
	slices.SortStableFunc(report.Items, func(a, b Item) int { return slices.Index(order, a.Risk) - slices.Index(order, b.Risk) })
	return report
}

func riskOf(snapshot *cluster.Snapshot, owner *cluster.Owner, now time.Time) (Risk, string) {
	judge := snapshot.Judge(owner.Namespace)
	for _, pod := range owner.Pods {
		if finding := stranded(judge, pod, now); finding != "" {
			return Stranded, pod.Name + ": " + finding
		}
	}
	pod, fate := owner.Next.Pod, workload.Fate{}
	if owner.IsBarePod() {
		pod = owner.Pods[0]
		fate = judge.Standing(pod)
	} else if missing := snapshot.MissingClass(pod); missing != "" {
		return FitsNowhere, missing
	} else {
		fate = judge.Fate(owner.Next)
	}
	containers := snapshot.Cluster.Config().Containers(pod, snapshot.Answers)
	unread := slices.IndexFunc(containers, func(c policy.Container) bool { return c.Err != nil })
	onWindows := slices.ContainsFunc(fate.Starts, func(g policy.Group) bool { return g.OS == platform.Windows })

	switch {
	case len(fate.Starts)+len(fate.Fails) == 0 && (owner.Next.Kind == workload.DaemonSet || owner.IsBarePod() && !workload.IsIdle(pod)):
		// A DaemonSet for nodes that a cluster lacks is usual, and a running pod has found its node.
		return None, ""
	case len(fate.Starts) == 0 && len(fate.Fails) > 0 && fate.Message == "":
		return FitsNowhere, fate.Fails[0].Reason
	case len(fate.Starts) == 0 && owner.Next.Kind != workload.DaemonSet:
		return FitsNowhere, cmp.Or(fate.Message, "its selectors, class and tolerations leave it no node")
	case len(fate.Fails) > 0:
		return MayNotStart, fmt.Sprintf("on %s: %s", fate.Fails[0].Sample.Name, fate.Fails[0].Reason)
	case unread >= 0 && onWindows:
		c := containers[unread]
		return Unresolved, fmt.Sprintf("the image of container %q (%s) cannot be read: %v", c.Name, c.ImageName, c.Err)
	case onWindows:
		return support(containers, fate.Starts, now)
	default:
		return None, ""
	}
}

// stranded also covers pods that the manager does not report: those that it
// skips, and young ones on a node that cannot run them.
func stranded(judge workload.Judge, pod *corev1.Pod, now time.Time) string {
	if !workload.IsIdle(pod) || pod.Spec.NodeName == "" && !judge.IsOverdue(pod, now) {
		return ""
	}
	if finding := judge.Stranded(pod); finding != "" {
		return finding
	}
	host, _ := judge.Cluster.Host(pod.Spec.NodeName)
	if obstacle := judge.Cluster.Obstacle(pod, host, judge.Answers); obstacle != "" {
		return "the pod cannot start on node " + pod.Spec.NodeName + ": " + obstacle
	}
	return ""
}

// support looks at the newest build of each image, and at the hosts that the pods may use.
func support(containers []policy.Container, hosts []policy.Group, now time.Time) (Risk, string) {
	var soonest time.Time
	var message string
	consider := func(build platform.Build, subject string) {
		if end, known := build.SupportEnds(); known && (soonest.IsZero() || end.Before(soonest)) {
			soonest, message = end, fmt.Sprintf("%s Windows Server %s", subject, build)
		}
	}
	for _, container := range containers {
		if builds := container.Image.Builds(); len(builds) > 0 {
			consider(builds[len(builds)-1], container.ImageName+" is built for nothing newer than")
		}
	}
	for _, host := range hosts {
		consider(host.Build, "it may use nodes of")
	}
	switch day := soonest.Format(time.DateOnly); {
	case soonest.IsZero() || soonest.Sub(now) > supportWarning:
		return None, ""
	case soonest.Before(now):
		return SupportEnded, message + ", whose security updates ended on " + day
	default:
		return SupportEnding, message + ", whose security updates end on " + day
	}
}

// Fits reports whether all pods can start. An end of support stops none.
func (r *Report) Fits() bool { return len(r.Items) == 0 || !r.Items[0].Risk.stopsPods() }

// Print writes a row for each workload at risk, and the totals.
func (r *Report) Print(out *terminal.Writer, scope string) {
	var rows []terminal.Row
	for _, item := range r.Items {
		tone := terminal.Warning
		if item.Risk.stopsPods() {
			tone = terminal.Bad
		}
		rows = append(rows, terminal.Row{Tone: tone, Cells: []string{
			string(item.Risk), item.Namespace, strings.ToLower(item.Kind) + "/" + item.Name, fmt.Sprint(item.Pods), item.Message,
		}})
	}
	if len(rows) > 0 {
		out.Table("", []string{"RISK", "NAMESPACE", "WORKLOAD", "PODS", "WHY"}, rows)
		out.Linef("")
	}
	totals := ""
	for _, risk := range worstFirst() {
		if count := r.Totals[risk]; count > 0 && risk != None {
			totals += fmt.Sprintf(", %d %s", count, risk)
		}
	}
	out.Linef("%d of %d workloads %s at risk%s", len(r.Items), len(r.Items)+r.Totals[None], scope, strings.Replace(totals, ",", ":", 1))
}
