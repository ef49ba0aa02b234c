// Package unpin takes out of a template what ties it to one Windows build or pool.
package unpin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Unpin returns a template without its build, its process class of one build, and some
// label keys. One that says Linux keeps everything, since it has no part in a migration.
func Unpin(cluster *policy.Cluster, template *corev1.Pod, keys []string) (_ *corev1.Pod, warnings []string) {
	os := cluster.ExamineForManifest(template, nil).OS(nil)
	if os.Name == platform.Linux && !os.IsChosen {
		return template, nil
	}
	pod := *template
	linux, _ := podspec.SelectableOS(template)
	saidWindows := !linux
	if name := pod.Spec.RuntimeClassName; name != nil {
		var isPin bool
		isPin, warnings = judgeClass(cluster, template, keys)
		if isPin {
			pod.Spec.RuntimeClassName = nil
			saidWindows = true
		}
	}
	drops := func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == corev1.LabelWindowsBuild || slices.Contains(keys, r.Key)
	}
	dropsRequirement := func(r corev1.NodeSelectorRequirement) bool {
		return drops(r) && !podspec.RulesOutEveryBuild(r)
	}
	loosened := len(podspec.DropSelectors(&pod, drops))+len(podspec.DropRequirements(&pod, dropsRequirement)) > 0
	dropPreferences(&pod, dropsRequirement)

	if linux, _ := podspec.SelectableOS(&pod); linux && saidWindows {
		pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, labels.Set{corev1.LabelOSStable: string(platform.Windows)})
	}
	if !loosened {
		return &pod, warnings
	}
	if !saidWindows && pod.Spec.OS == nil {
		warnings = append(warnings, "it does not name its OS. If it is for Linux, keep the original. "+
			"If its images hold both systems, give it spec.os, or it goes to Linux")
	}
	if workload.IsDaemonPod(template) {
		warnings = append(warnings, "only its template keeps a DaemonSet off a node, so its images must now run on every node that it selects")
	}
	return &pod, warnings
}

func dropPreferences(pod *corev1.Pod, drops func(corev1.NodeSelectorRequirement) bool) {
	var kept []corev1.PreferredSchedulingTerm
	for _, p := range podspec.Preferences(pod) {
		p.Preference.MatchExpressions = slices.DeleteFunc(slices.Clone(p.Preference.MatchExpressions), drops)
		if !podspec.IsEmpty(p.Preference) {
			kept = append(kept, p)
		}
	}
	if !slices.EqualFunc(kept, podspec.Preferences(pod), podspec.SamePreference) {
		podspec.SetPreferences(pod, kept)
	}
}

// judgeClass reports whether a pod's class is one for process isolation on one build.
func judgeClass(cluster *policy.Cluster, pod *corev1.Pod, keys []string) (isPin bool, warnings []string) {
	name := *pod.Spec.RuntimeClassName
	class := cluster.RuntimeClass(pod)
	generic := cluster.Config().GenericClass()
	if compiled.IsolationOf(name) == v1alpha1.IsolationHyperV {
		return false, nil
	}
	if class == nil {
		release, isOurs := strings.CutPrefix(name, generic.Name+"-")
		if _, err := platform.ParseBuild(release); isOurs && err == nil {
			return true, nil
		}
		return false, []string{fmt.Sprintf("the class %q was not found, so it stays; give its manifest with -f or --cluster", name)}
	}
	if class.Scheduling == nil || class.Scheduling.NodeSelector[corev1.LabelWindowsBuild] == "" {
		return false, nil
	}
	if class.Handler != generic.Handler {
		return false, []string{fmt.Sprintf("the class %q holds it to one build, and stays since its handler is not %s", name, generic.Handler)}
	}
	if classstate.IsOwn(class) {
		return true, nil
	}
	ownKeys := append([]string{corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelWindowsBuild, nodespec.LabelOSBeta, nodespec.LabelArchBeta}, keys...)
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		if !slices.Contains(ownKeys, key) {
			warnings = append(warnings, fmt.Sprintf("the class %q also selected on %s; add that to the template if it still needs it", name, key))
		}
	}
	for _, toleration := range class.Scheduling.Tolerations {
		if !cluster.Config().IsOSTaint(corev1.Taint{Key: toleration.Key, Value: toleration.Value}) {
			warnings = append(warnings, fmt.Sprintf("the class %q also tolerated the taint %q; "+
				"add that to the template if it still needs it", name, toleration.Key))
		}
	}
	return true, warnings
}
