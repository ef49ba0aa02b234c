package policy

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// TakesOverClass reports whether the policy or one of its rules names a class under takeOver.
func (c *Config) TakesOverClass(name string) bool {
	return slices.Contains(c.classesTakenOver(), v1alpha1.ClassName(name))
}

func (c *Config) classesTakenOver() []v1alpha1.ClassName {
	none := &v1alpha1.TakeOver{}
	names := slices.Clone(cmp.Or(c.spec.TakeOver, none).Classes)
	for _, r := range c.rules {
		names = append(names, cmp.Or(r.TakeOver, none).Classes...)
	}
	return names
}

// TakesOver reports whether the pod's takeOver names a label key.
func (s Settings) TakesOver(key string) bool {
	return s.takeOver != nil && slices.Contains(s.takeOver.Selectors, v1alpha1.LabelKey(key))
}

// mayTakeOver reports whether the pod has something that takeOver names. Its images have yet to allow it.
func (c *Case) mayTakeOver() bool {
	wanted := c.settings.takeOver
	if wanted == nil || podspec.SelectsLinux(c.pod) {
		return false
	}
	if c.pod.Spec.RuntimeClassName == nil {
		_, taken := c.withoutPins(false)
		return !taken.IsZero()
	}
	// Any other handler may be what isolates the pod.
	class := c.cluster.RuntimeClass(c.pod)
	return class != nil && class.Handler == c.cluster.generic.Handler && slices.Contains(wanted.Classes, v1alpha1.ClassName(class.Name))
}

// takeOver returns the case of the pod without its old pins, or nil if it is to keep them.
func (c *Case) takeOver(answers Answers) (*Case, choice) {
	if !c.hasPins {
		return nil, choice{}
	}
	images, unread := containers(c.cluster.config.Containers(c.pod, answers)).partition(podspec.IsHostProcess(c.pod))
	if len(unread) > 0 || !c.isForWindows(images) {
		return nil, choice{}
	}
	// Where an image names no build, its pins are all that tell which it needs.
	needsItsPins := len(images.namingNoBuild()) > 0
	pod, taken := c.withoutPins(needsItsPins)
	if taken.IsZero() || needsItsPins && !constrainsBuild(pod) && !podspec.IsHostProcess(pod) {
		return nil, choice{}
	}
	freed := *c
	freed.pod = pod
	freed.skipped = nil
	freed.takenOver = mergeTaken(c.takenOver, taken)
	freed.readIntent()
	chosen := freed.choose(answers)
	// A taint that only the old class tolerated would leave the pod no node.
	if chosen.outcome != v1alpha1.Placed || chosen.obstacle != nil {
		return nil, choice{}
	}
	return &freed, chosen
}

func (c *Case) isForWindows(images containers) bool {
	if c.pod.Spec.RuntimeClassName != nil {
		return true
	}
	return chooseOS(c, images, true).os == platform.Windows
}

func (c *Case) withoutPins(spareBuild bool) (*corev1.Pod, reason.TakenOver) {
	pod := *c.pod
	var taken reason.TakenOver
	if class := c.cluster.RuntimeClass(&pod); class != nil {
		pod = *c.cluster.WithClassScheduling(&pod)
		spared := map[string]string{}
		if spareBuild {
			spared[corev1.LabelWindowsBuild] = ""
		}
		maps.Copy(spared, c.imposed)
		podspec.DropClass(&pod, class, spared)
		taken.Class = class.Name
	}
	takes := func(key string) bool {
		_, isImposed := c.imposed[key]
		isSpared := isImposed || spareBuild && key == corev1.LabelWindowsBuild
		return !isSpared && c.settings.TakesOver(key)
	}
	taken.NodeSelector = podspec.DropSelectors(&pod, takes)
	taken.Affinity = podspec.DropRequirements(&pod, func(r corev1.NodeSelectorRequirement) bool { return takes(r.Key) })
	return &pod, taken
}

func constrainsBuild(pod *corev1.Pod) bool {
	_, selects := pod.Spec.NodeSelector[corev1.LabelWindowsBuild]
	return selects || slices.ContainsFunc(podspec.RequiredTerms(pod), func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == corev1.LabelWindowsBuild })
	})
}

// mergeTaken adds to an earlier call's record what a later webhook has put on the pod since.
func mergeTaken(earlier, now reason.TakenOver) reason.TakenOver {
	if earlier.IsZero() {
		return now
	}
	keys := slices.Concat(earlier.Affinity, now.Affinity)
	slices.Sort(keys)
	return reason.TakenOver{Class: cmp.Or(earlier.Class, now.Class), NodeSelector: labels.Merge(now.NodeSelector, earlier.NodeSelector), Affinity: slices.Compact(keys)}
}
