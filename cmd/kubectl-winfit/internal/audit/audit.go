// Package audit finds the workloads that are at risk as the cluster stands.
package audit

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/parallel"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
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
	NotRunning    Risk = "NotRunning"
	None          Risk = "None"
)

// term is the word for a risk in a table, which is that of the verdict where there is one. JSON keeps the risk's own.
func (r Risk) term() string {
	switch r {
	case FitsNowhere:
		return string(verdict.WontStart)
	case Unresolved, None:
		return string(verdict.Unknown)
	default:
		return string(r)
	}
}

func worstFirst() []Risk {
	return []Risk{Stranded, FitsNowhere, MayNotStart, Unresolved, SupportEnded, SupportEnding, NotRunning, None}
}

// Report is the output of audit -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	// Items are the workloads at risk, worst first.
	Items []Item `json:"items"`
	// Totals counts all workloads by risk.
	Totals map[Risk]int `json:"totals"`
	// Unchecked are those whose verdict is Unknown, and that are at no risk of a Windows node.
	Unchecked []Item `json:"unchecked"`
	// WithoutNodes are the Windows DaemonSets that select no node. That may be meant, so it is no risk.
	WithoutNodes []cluster.Ref `json:"withoutNodes,omitempty"`
}

// Item is a workload with its worst risk.
type Item struct {
	cluster.Ref
	// Judgement is that of the pod that the message names, if it names one.
	cluster.Judgement
	Risk    Risk   `json:"risk"`
	Message string `json:"message"`
	Pods    int    `json:"pods"`

	// hasUnreadImage is set if that is why the risk is Unresolved.
	hasUnreadImage bool
	hasNoNode      bool
}

// Audit judges owners whose images have been looked up.
func Audit(snapshot *cluster.Snapshot, owners []*cluster.Owner, now time.Time) *Report {
	report := &Report{Items: []Item{}, Totals: map[Risk]int{}, Unchecked: []Item{}}
	order := worstFirst()
	for _, risk := range order {
		report.Totals[risk] = 0
	}
	items := parallel.Map(owners, func(owner *cluster.Owner) Item { return itemOf(snapshot, owner, now) })
	for i, owner := range owners {
		item := items[i]
		item.Ref = owner.Ref
		item.Pods = len(owner.Pods)
		report.Totals[item.Risk]++
		if item.hasNoNode {
			report.WithoutNodes = append(report.WithoutNodes, item.Ref)
		}
		if item.Risk != None {
			report.Items = append(report.Items, item)
		} else if slices.ContainsFunc(item.Reasons, isUnchecked) {
			report.Unchecked = append(report.Unchecked, item)
		}
	}
	slices.SortStableFunc(report.Items, func(a, b Item) int { return slices.Index(order, a.Risk) - slices.Index(order, b.Risk) })
	return report
}

func itemOf(snapshot *cluster.Snapshot, owner *cluster.Owner, now time.Time) Item {
	evaluator := snapshot.Evaluator(owner.Namespace)
	for _, pod := range owner.Pods {
		if why := snapshot.Stranded(pod); why != nil {
			return podItem(Stranded, pod, verdict.WontStart, why)
		}
	}
	result := snapshot.Evaluate(owner)
	item := Item{Judgement: cluster.JudgementOf(result.Verdict, result.Reasons...), Message: message.All(result.Reasons)}
	switch result.Verdict {
	case verdict.WontStart:
		item.Risk = FitsNowhere
		return item
	case verdict.MayNotStart:
		item.Risk = MayNotStart
		return item
	}
	for _, pod := range owner.Pods {
		if why := stuckUnresolved(evaluator, pod, now); why != nil {
			stuck := podItem(Unresolved, pod, verdict.Unknown, why)
			stuck.hasUnreadImage = true
			return stuck
		}
	}
	// The verdict of a bare pod is also Unknown if it merely does not run.
	isInDoubt := slices.ContainsFunc(item.Reasons, isUnchecked)
	onWindows := result.Where(func(g verdict.Group) bool { return g.Fits() && g.OS == platform.Windows })
	switch {
	case len(onWindows) == 0:
		item.Risk = None
		item.hasNoNode = isWindowsAgentWithoutNode(evaluator, owner, &result)
	case isInDoubt:
		item.Risk = Unresolved
		item.hasUnreadImage = result.UnreadOnWindows
	default:
		item.Risk, item.Message = support(evaluator.Cluster.Config().Containers(result.Pod, evaluator.Answers), onWindows, snapshot.Vendor, now)
	}
	if item.Risk == None && len(onWindows) > 0 {
		return withNotRunning(item, owner)
	}
	return item
}

func isWindowsAgentWithoutNode(evaluator verdict.Evaluator, owner *cluster.Owner, result *verdict.Result) bool {
	if !owner.Next.Kind.OnEachNode() || slices.ContainsFunc(result.Groups, verdict.Group.MayUse) {
		return false
	}
	return evaluator.OSOf(owner.Next.Pod).Name == platform.Windows
}

// withNotRunning is for a workload that has no other risk. A rejected pod is history once another is Ready.
func withNotRunning(item Item, owner *cluster.Owner) Item {
	pods := owner.Pods
	if !slices.ContainsFunc(pods, podspec.IsReady) {
		pods = slices.Concat(pods, owner.Finished)
	}
	for _, pod := range pods {
		if why := verdict.WhyNotRunning(pod); why != nil {
			return podItem(NotRunning, pod, verdict.Unknown, why)
		}
	}
	return item
}

func isUnchecked(why cluster.Reason) bool { return why.Code != reason.CodeNotRunning }

func podItem(risk Risk, pod *corev1.Pod, v verdict.Verdict, why reason.Reason) Item {
	return Item{Risk: risk, Judgement: cluster.JudgementOf(v, why), Message: pod.Name + ": " + message.Of(why)}
}

// stuckUnresolved returns the reason for a pod that is not starting, and has an image that cannot be read.
func stuckUnresolved(evaluator verdict.Evaluator, pod *corev1.Pod, now time.Time) reason.Reason {
	// A pod saved without the states of its containers may say only that it runs.
	runsUnreported := pod.Status.Phase == corev1.PodRunning && len(pod.Status.ContainerStatuses) == 0
	if runsUnreported || !podspec.ShouldRun(pod) {
		return nil
	}
	_, unresolved := evaluator.Cluster.Config().Images(pod, evaluator.Answers)
	waiting := unresolved.Where(func(c podimages.Container) bool { return !podspec.HasStarted(podspec.StateOf(pod, c.Name)) })
	isStuck := func(c podimages.Container) bool {
		return podspec.IsFailing(podspec.StateOf(pod, c.Name)) || evaluator.IsOverdue(pod, now)
	}
	if !slices.ContainsFunc(waiting, isStuck) {
		return nil
	}
	return reason.Unreadable{Containers: waiting}
}

// stopsPods is false for an end of support, and for a doubt that is not about an image.
func (item Item) stopsPods() bool { return item.hasUnreadImage || item.Verdict.IsBad() }

// Passes reports whether all pods can start.
func (r *Report) Passes() bool { return !slices.ContainsFunc(r.Items, Item.stopsPods) }
