// Package explain says where a workload's pods will run, and why.
package explain

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Report is the output of explain -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	Items      []*Item               `json:"items"`
	PassedOver []manifest.PassedOver `json:"passedOver"`
}

// Item is one pod or pod template.
type Item struct {
	cluster.Ref
	// Judgement is that of a stored pod as it is, and otherwise that of a new pod.
	cluster.Judgement
	Outcome  v1alpha1.Outcome `json:"outcome"`
	Message  string           `json:"message"`
	Allowed  bool             `json:"allowed"`
	Warnings []string         `json:"warnings"`
	// Nodes are the existing nodes that the admitted pod may use.
	Nodes       []string         `json:"nodes"`
	Rule        string           `json:"rule,omitempty"`
	Share       *Share           `json:"share,omitempty"`
	Migration   *Migration       `json:"migration,omitempty"`
	TakenOver   reason.TakenOver `json:"takenOver,omitzero"`
	Images      []Image          `json:"images"`
	NodeGroups  []NodeGroup      `json:"nodeGroups"`
	PresentNode *PresentNode     `json:"presentNode,omitempty"`
	Stored      *Stored          `json:"stored,omitempty"`
	Pod         json.RawMessage  `json:"pod"`

	// next is the result for a new pod, and judged the one of Judgement.
	next, judged *verdict.Result
	injected     []cluster.Field
	// written is Pod before admission.
	written json.RawMessage
	subject *manifest.Workload
	// storedWarning is the one of Warnings that is about the stored pod, and not about a new one.
	storedWarning string
}

// Image is what a container's image holds, or why that is not known.
type Image struct {
	Container string   `json:"container"`
	Image     string   `json:"image"`
	Platforms []string `json:"platforms,omitempty"`
	Error     string   `json:"error,omitempty"`
}

// Passes reports whether every item does.
func (r *Report) Passes(strict bool) bool {
	checkedAll := len(r.Items) > 0 && len(r.PassedOver) == 0
	if strict && !checkedAll {
		return false
	}
	return !slices.ContainsFunc(r.Items, func(item *Item) bool { return !item.passes(strict) })
}

func (item *Item) passes(strict bool) bool {
	if strict && item.Verdict != verdict.Starts {
		return false
	}
	return item.next.IsAdmittedWell() && item.judged.Passes()
}

// AssumesEnforce reports whether some verdict is for a placement that Audit mode does not make.
func (r *Report) AssumesEnforce() bool {
	return slices.ContainsFunc(r.Items, func(item *Item) bool {
		return item.next.Decision.Settings.Mode == v1alpha1.ModeAudit && item.Outcome != v1alpha1.Skipped
	})
}

// Explain judges workloads, in order.
func Explain(snapshot *cluster.Snapshot, found *manifest.Found) (*Report, error) {
	report := &Report{Items: []*Item{}, PassedOver: append([]manifest.PassedOver{}, found.PassedOver...)}
	for _, w := range found.Workloads {
		item, err := explain(snapshot, w)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.Object.Origin, err)
		}
		report.Items = append(report.Items, item)
	}
	return report, nil
}

func explain(snapshot *cluster.Snapshot, w *manifest.Workload) (item *Item, err error) {
	evaluator := snapshot.Evaluator(w.Pod.Namespace)
	evaluator.AssumeEnforce = true
	next := evaluator.Evaluate(w.Workload)
	decision := &next.Decision
	decision.Warnings = slices.Concat(decision.Warnings, closerLook(evaluator, w))
	item = &Item{
		Ref:        cluster.RefOf(w),
		Outcome:    decision.Outcome,
		Message:    decision.Message(),
		Allowed:    next.Denial == nil,
		Warnings:   warningsOf(w.Kind, &next),
		Nodes:      verdict.NodeNames(next.Where(verdict.Group.MayUse)),
		Rule:       decision.Settings.Rule,
		Share:      shareOf(decision.Settings),
		Migration:  migrationOf(decision.Migration),
		TakenOver:  decision.TakenOver,
		Images:     imagesOf(evaluator, w.Workload),
		NodeGroups: nodeGroups(next.Groups),
		subject:    w,
		next:       &next,
		judged:     &next,
		injected:   snapshot.Injected(decision),
	}
	if next.Denial != nil {
		item.Message = message.Of(next.Denial)
	}
	if w.Stored != nil {
		item.judgeStored(snapshot)
	}
	item.Judgement = cluster.JudgementOf(item.judged.Verdict, item.judged.Reasons...)
	item.written, err = w.AsPod()
	if err != nil {
		return nil, err
	}
	item.Pod, err = manifest.Patched(item.written, injection.Patch(w.Pod, decision.Pod))
	return item, err
}

// overrule replaces an item's forecast by something that was seen, and that no waiting cures.
func (item *Item) overrule(v verdict.Verdict, why reason.Reason) {
	item.judged.Verdict = v
	item.judged.Reasons = []reason.Reason{why}
	item.judged.Curable = false
	item.Judgement = cluster.JudgementOf(v, why)
}

// FailThoseThatNeedWinfit is for a cluster where it is not admitting pods. The snapshot is one without it.
func (r *Report) FailThoseThatNeedWinfit(without *cluster.Snapshot) {
	for _, item := range r.Items {
		if item.Stored != nil || item.Verdict.IsBad() {
			continue
		}
		asItStands := without.Evaluator(item.Namespace).Evaluate(item.subject.Workload)
		if asItStands.Verdict.IsBad() {
			item.overrule(asItStands.Verdict, reason.NeedsWinfit{Without: asItStands.Reasons[0]})
		}
	}
}

// warningsOf adds to the decision's warnings the reasons that scripts are promised
// there too: a DaemonSet's, a missing class, and images that do not match a declared build.
func warningsOf(kind workload.Kind, r *verdict.Result) []string {
	warnings := append([]string{}, message.Each(r.Decision.Warnings)...)
	if !r.Verdict.IsBad() {
		return warnings
	}
	promised := []reason.Code{reason.CodeClassMissing}
	if r.Decision.Outcome == v1alpha1.Placed {
		promised = append(promised, reason.CodeImageMismatch)
	}
	for _, why := range r.FurtherReasons() {
		if kind.OnEachNode() || slices.Contains(promised, why.Code()) {
			warnings = append(warnings, message.Of(why))
		}
	}
	return warnings
}

func imagesOf(evaluator verdict.Evaluator, w workload.Workload) []Image {
	images := []Image{}
	for _, container := range evaluator.Cluster.Config().Containers(evaluator.Cluster.Undo(w.Pod), evaluator.Answers) {
		image := Image{Container: container.Name, Image: container.ImageName}
		if container.Err != nil {
			image.Error = container.Err.Error()
		}
		for _, entry := range container.Image.Entries {
			if !slices.Contains(image.Platforms, entry.String()) {
				image.Platforms = append(image.Platforms, entry.String())
			}
		}
		images = append(images, image)
	}
	return images
}
