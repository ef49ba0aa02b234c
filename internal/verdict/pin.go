package verdict

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Pinned is a template with its placement written in. If that is not certain, the template is unchanged.
type Pinned struct {
	Pod      *corev1.Pod
	Decision policy.Decision
	// Problems are what one template cannot solve for a DaemonSet.
	Problems []reason.Reason
}

// Succeeded reports whether a placement was found. Evaluate says whether the pods then start.
func (p *Pinned) Succeeded() bool {
	return !p.Decision.Outcome.NeedsAttention() && len(p.Problems) == 0
}

// Warnings returns all that the author should hear of the placement.
func (p *Pinned) Warnings() []reason.Reason {
	warnings := slices.Concat(p.Decision.Warnings, p.Problems)
	if p.Decision.Refused {
		return append(warnings, p.Decision.Summary)
	}
	return warnings
}

// Pin writes a workload's placement into its template.
func (e Evaluator) Pin(w workload.Workload) Pinned {
	return e.pin(w, func() Result { return e.evaluateDaemonSet(w.Pod) })
}

// pin takes a DaemonSet's result as it is written, which the caller may have at hand.
func (e Evaluator) pin(w workload.Workload, asWritten func() Result) Pinned {
	decision := e.decideTemplate(w.Pod)
	p := Pinned{Pod: decision.Pod, Decision: decision}
	switch {
	case decision.Outcome == v1alpha1.Unresolved || decision.Refused:
		p.Pod = w.Pod
	case w.Kind.OnEachNode() && !e.Cluster.IsTooComplex(w.Pod):
		e.pinDaemonSet(&p, w.Pod, asWritten)
	}
	return p
}

func (e Evaluator) decideTemplate(pod *corev1.Pod) policy.Decision {
	return e.Cluster.ExamineForManifest(pod, e.Namespace).Decide(e.Answers)
}

func (e Evaluator) pinDaemonSet(p *Pinned, template *corev1.Pod, asWritten func() Result) {
	switch outcome := p.Decision.Outcome; {
	case outcome.NeedsAttention():
		return
	case outcome == v1alpha1.Skipped:
		// The API server gives each pod its class's overhead.
		scheduled := *e.Cluster.WithClassScheduling(p.Pod)
		scheduled.Spec.Overhead = p.Pod.Spec.Overhead
		p.Pod = &scheduled
	case outcome == v1alpha1.Linux && template.Spec.OS == nil:
		if both := e.pinToBoth(template); both != nil {
			p.Pod = both
		}
	}
	pinned := e.evaluateDaemonSet(p.Pod)
	if tolerant := e.withMissedTaints(p.Pod, pinned.Groups); len(tolerant.Spec.Tolerations) > len(p.Pod.Spec.Tolerations) {
		p.Pod = tolerant
		pinned = e.evaluateDaemonSet(tolerant)
	}

	// One template cannot always say what nodes that differ need.
	kept := NodeNames(pinned.Where(Group.Fits))
	before := asWritten()
	for _, node := range NodeNames(before.Where(Group.Fits)) {
		if _, found := slices.BinarySearch(kept, node); !found {
			p.Pod = template
			p.Problems = []reason.Reason{reason.PinWouldDrop{Node: node}}
			return
		}
	}
	p.Problems = failuresOf(pinned.Groups, reason.Fix{Action: reason.AddSelector})
}

// withMissedTaints adds tolerations for the OS taints that keep a DaemonSet off nodes where it could run.
func (e Evaluator) withMissedTaints(template *corev1.Pod, groups []Group) *corev1.Pod {
	tolerant := *template
	for _, g := range groups {
		if g.MayUse() || !e.missesForOSTaint(template, g) {
			continue
		}
		for _, obstacle := range g.Obstacles {
			if taint := obstacle.(reason.Tainted).Taint; !podspec.Tolerates(tolerant.Spec.Tolerations, &taint) {
				tolerant.Spec.Tolerations = append(slices.Clip(tolerant.Spec.Tolerations), podspec.TolerationOf(taint))
			}
		}
	}
	return &tolerant
}

// pinToBoth is for a DaemonSet whose images hold Linux and Windows, and which so
// means to run on both. It rules out just the Windows builds that they lack, as
// amd64 has them. It returns nil if the DaemonSet is for Linux alone.
func (e Evaluator) pinToBoth(template *corev1.Pod) *corev1.Pod {
	onWindows := *template
	both := *template
	onWindows.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
	onWindows.Spec.NodeSelector = labels.Merge(labels.Set{corev1.LabelArchStable: string(platform.AMD64)}, template.Spec.NodeSelector)
	// An affinity that kept it off unlabelled nodes would keep it off Linux too, so those are set aside.
	podspec.Narrow(&onWindows, []corev1.NodeSelectorRequirement{{Key: corev1.LabelWindowsBuild, Operator: corev1.NodeSelectorOpExists}})
	windows := e.decideTemplate(&onWindows)
	if windows.Outcome == v1alpha1.Conflict {
		return nil
	}
	for _, r := range podspec.AddedRequirements(&onWindows, windows.Pod) {
		if r.Key == corev1.LabelWindowsBuild && r.Operator == corev1.NodeSelectorOpNotIn {
			podspec.Narrow(&both, []corev1.NodeSelectorRequirement{r})
		}
	}
	return &both
}

// withTemplateFix gives a DaemonSet's failures, as their fix, the fields that Pin would set.
func (e Evaluator) withTemplateFix(w workload.Workload, r Result) Result {
	first := slices.IndexFunc(r.Reasons, func(why reason.Reason) bool { _, fails := why.(reason.Fails); return fails })
	if first < 0 {
		return r
	}
	pinned := e.pin(w, func() Result { return r })
	change := changedFields(w.Pod, pinned.Pod)
	if change == nil || len(pinned.Problems) > 0 {
		return r
	}
	for i, why := range r.Reasons {
		if fails, ok := why.(reason.Fails); ok {
			// One change cures them all, so it is told once.
			fails.Fix = (reason.Fix{})
			if i == first {
				fails.Fix = reason.Fix{Action: reason.SetInTemplate, Template: change}
			}
			r.Reasons[i] = fails
		}
	}
	return r
}

// changedFields returns nil if there are none. Of an affinity it holds just the new requirements.
func changedFields(before, after *corev1.Pod) *corev1.PodSpec {
	var change corev1.PodSpec
	if before.Spec.RuntimeClassName == nil {
		change.RuntimeClassName = after.Spec.RuntimeClassName
	}
	if before.Spec.OS == nil {
		change.OS = after.Spec.OS
	}
	if !maps.Equal(before.Spec.NodeSelector, after.Spec.NodeSelector) {
		change.NodeSelector = after.Spec.NodeSelector
	}
	if len(before.Spec.Tolerations) != len(after.Spec.Tolerations) {
		change.Tolerations = after.Spec.Tolerations
	}
	if added := podspec.AddedRequirements(before, after); len(added) > 0 {
		change.Affinity = podspec.WithTerms(nil, []corev1.NodeSelectorTerm{{MatchExpressions: added}})
	}
	if reflect.ValueOf(change).IsZero() {
		return nil
	}
	return &change
}
