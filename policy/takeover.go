package policy

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/internal/choice"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// hasSomethingToTakeOver reports whether the pod has a selector or a class that the takeOver of some settings names.
func (x *Examination) hasSomethingToTakeOver(settings compiled.Settings) bool {
	wanted := settings.TakeOver
	if len(wanted.Selectors)+len(wanted.Classes) == 0 || podspec.SelectsLinux(x.pod) {
		return false
	}
	if x.pod.Spec.RuntimeClassName == nil {
		_, taken := x.withoutPins(settings, x.imposedKeys())
		return !taken.IsZero()
	}
	// Any other handler may be what isolates the pod.
	class := x.cluster.RuntimeClass(x.pod)
	if class == nil || class.Handler != x.cluster.GenericClass().Handler {
		return false
	}
	return slices.Contains(wanted.Classes, v1alpha1.ClassName(class.Name))
}

// imposedKeys returns those of the namespace's selector, which are not the author's to give up.
func (x *Examination) imposedKeys() sets.Set[string] {
	return sets.KeySet(podspec.NamespaceSelector(x.namespace))
}

// freed returns the examination of the pod without its old pins, or the same one if the pod is to keep them.
func (x *Examination) freed(answers Answers) *Examination {
	if !x.mayTakeOver || !x.hasSomethingToTakeOver(x.settings) {
		return x
	}
	pod, taken := x.freedPod(answers)
	if taken.IsZero() {
		return x
	}
	freed := *x
	freed.pod = pod
	freed.skipped = nil
	freed.takenOver = mergeTaken(x.takenOver, taken)
	freed.stated = freed.readIntent()
	// A taint that only the old class tolerated would leave the pod no node.
	if len(choice.UsableGroups(freed.input(answers))) == 0 {
		return x
	}
	return &freed
}

// blameUnreadImages is for a pod that has no node. If an unreadable image is what kept takeOver from it, a new pool is no cure.
func (x *Examination) blameUnreadImages(chosen *choice.Choice, answers Answers) {
	isUnplaced := slices.Contains([]v1alpha1.Outcome{v1alpha1.Waiting, v1alpha1.Unresolved}, chosen.Outcome)
	if !x.mayTakeOver || !isUnplaced || x.migration.Moves() {
		return
	}
	if _, unresolved := x.cluster.Config().ImagesToPlaceBy(x.pod, answers); len(unresolved) > 0 {
		chosen.Outcome = v1alpha1.Unresolved
		chosen.Reason = reason.Unresolved{Unreadable: reason.Unreadable{Containers: unresolved}, KeepsPins: true}
	}
}

// MayTakeOver reports whether takeOver names something of the pod's. Its images have yet to allow that.
func (x *Examination) MayTakeOver() bool { return x.mayTakeOver }

// WithoutTakeOver returns the examination as it would be if the policy had no takeOver.
func (x *Examination) WithoutTakeOver() *Examination {
	plain := *x
	plain.mayTakeOver = false
	return &plain
}

// freedPod takes from the pod what its images show that it does not need.
func (x *Examination) freedPod(answers Answers) (*corev1.Pod, reason.TakenOver) {
	images, unresolved := x.cluster.Config().ImagesToPlaceBy(x.pod, answers)
	// A mark vouches for images that cannot be read, so that a moved fleet does not depend on its registry.
	if len(unresolved) > 0 && x.migration.Case != reason.MarkedToMove {
		return nil, reason.TakenOver{}
	}
	if x.OS(answers).Name != platform.Windows {
		return nil, reason.TakenOver{}
	}
	if len(images.NamingNoBuild()) == 0 {
		return x.withoutPins(x.settings, x.imposedKeys())
	}
	// Where an image names no build, its pins are all that tell which it needs.
	pod, taken := x.withoutPins(x.settings, x.imposedKeys().Insert(corev1.LabelWindowsBuild))
	if podspec.IsHostProcess(pod) || podspec.SelectorKeys(pod).Has(corev1.LabelWindowsBuild) {
		return pod, taken
	}
	return nil, reason.TakenOver{}
}

// withoutPins returns the pod without its class and the label keys that takeOver names, but for some that are spared.
func (x *Examination) withoutPins(settings compiled.Settings, spared sets.Set[string]) (*corev1.Pod, reason.TakenOver) {
	pod := *x.cluster.WithClassScheduling(x.pod)
	var taken reason.TakenOver
	if class := x.cluster.RuntimeClass(&pod); class != nil {
		podspec.DropClass(&pod, class, spared)
		taken.Class = class.Name
	}
	takes := func(r corev1.NodeSelectorRequirement) bool { return settings.TakesOver(r) && !spared.Has(r.Key) }
	taken.NodeSelector = podspec.DropSelectors(&pod, takes)
	taken.Affinity = podspec.DropRequirements(&pod, takes)
	return &pod, taken
}

// mergeTaken adds to an earlier call's record what a later webhook has put on the pod since.
func mergeTaken(earlier, now reason.TakenOver) reason.TakenOver {
	if earlier.IsZero() {
		return now
	}
	return reason.TakenOver{
		Class:        cmp.Or(earlier.Class, now.Class),
		NodeSelector: labels.Merge(now.NodeSelector, earlier.NodeSelector),
		Affinity:     sets.List(sets.New(earlier.Affinity...).Insert(now.Affinity...)),
	}
}
