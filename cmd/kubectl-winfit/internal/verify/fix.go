package verify

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Patch is a JSON merge patch of the policy, so each list in it is whole.
type Patch struct {
	Spec struct {
		Compatibility []v1alpha1.CompatibilityRow `json:"compatibility,omitempty"`
		// HyperV is null where no node can do it.
		HyperV json.RawMessage `json:"hyperV,omitempty"`
	} `json:"spec"`
}

type hyperVPatch struct {
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	Guests       *[]v1alpha1.Guest `json:"guests,omitempty"`
}

func written(build platform.Build) v1alpha1.Build {
	return v1alpha1.Build{IntOrString: intstr.FromString(build.Version())}
}

func (r *Report) where(test func(*Trial) bool) []*Trial {
	return slices.DeleteFunc(slices.Clone(r.Items), func(t *Trial) bool { return !test(t) })
}

func (r *Report) advise(format string, args ...any) {
	if advice := fmt.Sprintf(format, args...); !slices.Contains(r.Advice, advice) {
		r.Advice = append(r.Advice, advice)
	}
}

// Suggest works out the patch and the advice from the disagreements.
func (r *Report) Suggest(config *policy.Config, nodes []*corev1.Node) {
	patch := &Patch{}
	patch.Spec.Compatibility = r.compatibility(config)
	patch.Spec.HyperV = r.hyperV(config, nodes)
	if len(patch.Spec.Compatibility)+len(patch.Spec.HyperV) > 0 {
		r.Patch = patch
	}
}

func (t *Trial) isProcess() bool { return t.class.Isolation == v1alpha1.IsolationProcess }

// compatibility returns nil if the rows are right. A build that one kind of node refuses is left out for all of its host build.
func (r *Report) compatibility(config *policy.Config) []v1alpha1.CompatibilityRow {
	runs := map[platform.Build][]platform.Build{}
	for _, t := range r.where(func(t *Trial) bool { return t.isProcess() && t.disagrees() }) {
		host := config.HostOf(t.node).Build
		refused := r.where(func(other *Trial) bool {
			if !other.isProcess() || other.Cause != ImageRefused {
				return false
			}
			return config.HostOf(other.node).Build == host && other.build == t.build
		})
		row, changed := runs[host]
		if !changed {
			row = slices.Clone(config.Compatibility().Runs(host))
		}
		// A host must run its own build, and a row cannot be empty.
		mustStay := t.build == host || slices.Equal(row, []platform.Build{t.build})
		switch {
		case t.Cause == HandlerMissing:
			r.advise("%s lacks the handler %s. Add it to its containerd, or set classes.processHandler to the one that it has.", t.Node, t.class.Handler)
		case t.Observed == Fails && (t.Cause != ImageRefused || mustStay):
			r.advise("%s does not start %s images, which no policy can fix. Check its build label, its containerd and the sandbox image.", t.Node, t.ImageBuild)
		case t.Observed == Fails:
			runs[host] = slices.DeleteFunc(row, func(build platform.Build) bool { return build == t.build })
		case len(refused) == 0:
			runs[host] = slices.Compact(slices.Sorted(slices.Values(append(row, t.build))))
		default:
			r.advise("%s runs %s images, but other nodes of its build do not, so the policy cannot allow them.", t.Node, t.ImageBuild)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	rows := slices.DeleteFunc(slices.Clone(config.Spec().Compatibility), func(row v1alpha1.CompatibilityRow) bool { return runs[buildOf(row.Host)] != nil })
	for _, host := range slices.Sorted(maps.Keys(runs)) {
		row := v1alpha1.CompatibilityRow{Host: written(host)}
		for _, build := range runs[host] {
			row.Runs = append(row.Runs, written(build))
		}
		rows = append(rows, row)
	}
	return rows
}

// hyperV returns nil if that section is right.
func (r *Report) hyperV(config *policy.Config, nodes []*corev1.Node) json.RawMessage {
	wrong := r.where(func(t *Trial) bool { return !t.isProcess() && t.disagrees() })
	if len(wrong) == 0 {
		return nil
	}
	var patch hyperVPatch
	guests := slices.Clone(config.Spec().HyperV.Guests)
	unable := map[string]bool{}
	for _, t := range wrong {
		switch isGuest := guestOf(config, t) != nil; {
		case t.Observed == Starts:
			r.advise("On %s, the class %s starts %s images, so its VM may be of that build. Check containerd's sandbox image.", t.Node, t.Class, t.ImageBuild)
		case isGuest:
			guests = slices.DeleteFunc(guests, func(g v1alpha1.Guest) bool { return buildOf(g.Build) == t.build })
			patch.Guests = &guests
		case t.Cause == ImageRefused || t.Cause == PauseRefused:
			r.advise("On %s, the VM does not suit images of the node's own build. Set containerd's sandbox image to pause 3.10.2 or later.", t.Node)
		default:
			unable[t.Host] = true
			r.advise("On %s, Hyper-V fails: %s. To keep it there, see \"What a node needs\" in the docs on Hyper-V.", t.Node, t.Cause)
		}
	}
	if len(unable) > 0 {
		var able, others []*corev1.Node
		for _, node := range nodes {
			if host := config.HostOf(node); host.HyperV && unable[describe(node, host)] {
				others = append(others, node)
			} else if host.HyperV {
				able = append(able, node)
			}
		}
		if len(able) == 0 {
			r.advise("No node can run Hyper-V pods. Without the policy's hyperV, those that must have it are denied, and no longer stay Pending.")
			return json.RawMessage("null")
		}
		patch.NodeSelector = labelOnlyOf(able, others)
		if patch.NodeSelector == nil {
			r.advise("No label tells the nodes where Hyper-V works from the others. Take %s off those others.",
				labels.Set(config.Spec().HyperV.NodeSelector.Strings()))
		}
	}
	if patch.NodeSelector == nil && patch.Guests == nil {
		return nil
	}
	text, _ := json.Marshal(patch) // its fields cannot fail
	return text
}

// labelOnlyOf returns one that some nodes all have and the others all lack, or nil. It tries the build first, and never a node's own name.
func labelOnlyOf(some, others []*corev1.Node) map[string]string {
	for _, key := range append([]string{corev1.LabelWindowsBuild}, slices.Sorted(maps.Keys(some[0].Labels))...) {
		if key == corev1.LabelHostname {
			continue
		}
		label := labels.Set{key: some[0].Labels[key]}
		has := func(node *corev1.Node) bool {
			return labels.SelectorFromValidatedSet(label).Matches(labels.Set(node.Labels))
		}
		lacks := func(node *corev1.Node) bool { return !has(node) }
		if !slices.ContainsFunc(some, lacks) && !slices.ContainsFunc(others, has) {
			return label
		}
	}
	return nil
}
