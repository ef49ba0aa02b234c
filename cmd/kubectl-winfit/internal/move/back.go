package move

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// longestEvidence bounds what goes into the record.
const longestEvidence = 600

// putBack takes the mark off a workload that has failed, and waits for it.
func (j *job) putBack(ctx context.Context, t *trial, v view, evidence rollout.Evidence) (outcome, error) {
	words := text.Truncate(evidence.String(), longestEvidence)
	stage := rollout.PutBack
	recorded := words
	if !evidence.BlamesWorkload() {
		stage = rollout.TakenBack
		recorded = ""
	}
	err := j.conclude(ctx, t, v, stage, recorded)
	if errors.Is(err, errOvertaken) || ctx.Err() != nil {
		return outcome{}, cmp.Or(ctx.Err(), err)
	} else if err != nil {
		return notBack(words, "its mark could not be taken off: "+err.Error()), nil //nolint:nilerr // it is the outcome
	}
	ended, err := j.comeBack(ctx, words)
	ended.stops = ended.stops || evidence.BlamesWinfit()
	if !evidence.BlamesWorkload() {
		ended.holdRule = ""
	}
	return ended, err
}

// comeBack waits for a workload that has lost its mark. failure is why it did, or "" if that was asked for.
func (j *job) comeBack(ctx context.Context, failure string) (outcome, error) {
	j.sayf(terminal.Plain, "its mark is off; waiting for it to be Ready on its old build")
	v, found, err := j.awaitReturn(ctx)
	switch {
	case ctx.Err() != nil:
		return outcome{}, ctx.Err()
	case err != nil:
		return notBack(failure, err.Error()), nil
	case found.ending == overtaken:
		return outcome{Result: Skipped, Message: "it was deleted or marked again while it was being put back", stops: true}, nil
	case found.ending == failed:
		return notBack(failure, found.evidence.String()), nil
	case failure == "":
		return outcome{Result: PutBack, Message: "it is Ready on its old build"}, nil
	default:
		return outcome{Result: PutBack, Message: failure, stops: !j.KeepGoing, holdRule: holdRule(j.request.target, v, j.rule)}, nil
	}
}

func notBack(failure, why string) outcome {
	words := "it did not come back: " + why
	if failure != "" {
		words = fmt.Sprintf("%s. It had failed because %s", words, failure)
	}
	return outcome{Result: Failed, Message: words, stops: true}
}

func (j *job) awaitReturn(ctx context.Context) (view, finding, error) {
	first, err := j.client.read(ctx, j.item.Ref)
	if err != nil || first.workload == nil {
		return first, finding{ending: overtaken}, err
	}
	h := &homecoming{target: j.request.target, patience: newPatience(j.Timeout, j.Clock.Now())}
	return j.wait(ctx, first, &h.patience, func(v view, now time.Time) finding {
		found := h.look(v, now)
		if found.ending != notYet {
			return found
		}
		if err := j.unblock(ctx, v); err != nil {
			return finding{ending: failed, evidence: rollout.Evidence{Cause: rollout.NotDeleted, Words: err.Error()}}
		}
		return found
	})
}

// unblock deletes the marked pods of a StatefulSet that are not Ready, since its controller waits for those for ever.
// Until the controller has seen the template without the mark, it would only make them again.
func (j *job) unblock(ctx context.Context, v view) error {
	if v.workload.Kind != workload.StatefulSet || !v.workload.IsObserved() {
		return nil
	}
	for _, pod := range rollout.Marked(v.pods, j.request.target.Build) {
		if !rollout.IsUnready(pod) {
			continue
		}
		if err := j.client.deletePod(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

// holdRule returns the entry of the policy's rules that keeps a workload on the builds where it runs now.
// Only the first rule that matches applies, so it repeats the settings of the workload's present one.
func holdRule(target rollout.Target, v view, present v1alpha1.Rule) string {
	const longestName = 63
	w := v.workload
	builds := sets.New[platform.Build]()
	for _, pod := range rollout.Current(w.Kind, v.pods) {
		builds.Insert(target.BuildOf(pod.Spec.NodeName))
	}
	builds.Delete(0, target.Build)
	rule := present
	rule.Name = fmt.Sprintf("%.*s", longestName, "hold-"+w.Namespace+"-"+w.Name)
	rule.Percent = nil
	rule.NamespaceSelector = &v1alpha1.Selector{MatchLabels: v1alpha1.Labels{corev1.LabelMetadataName: v1alpha1.LabelValue(w.Namespace)}}
	rule.PodSelector = &v1alpha1.Selector{}
	rule.Builds = &v1alpha1.Builds{}
	for _, name := range buildNames(sets.List(builds)) {
		rule.Builds.Allow = append(rule.Builds.Allow, v1alpha1.Build{IntOrString: intstr.FromString(name)})
	}
	// The two selectors differ only in their Go types.
	selector, err := json.Marshal(w.Spec.Selector)
	if err != nil || json.Unmarshal(selector, rule.PodSelector) != nil || len(builds) == 0 {
		return ""
	}
	text, _ := yaml.Marshal([]v1alpha1.Rule{rule}) // it holds nothing that YAML cannot
	return string(text)
}
