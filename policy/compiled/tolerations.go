package compiled

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Tolerations returns what a class tolerates, given the taints on its nodes:
// the policy's tolerations, and the OS taints among them.
func (c *Config) Tolerations(class Class, taints []corev1.Taint) []corev1.Toleration {
	tolerations := slices.Clone(c.spec.Classes.Tolerations)
	for i := range tolerations {
		tolerations[i].Operator = cmp.Or(tolerations[i].Operator, corev1.TolerationOpEqual)
	}
	if class.HostBuild == 0 {
		// The pool that will take a pod may have no node yet.
		tolerations = append(tolerations, c.assumed...)
	}
	return podspec.WithoutRedundant(append(tolerations, c.OSTolerations(taints)...))
}

// OSTolerations returns those for the OS taints among some. They are sorted, so that the order of nodes changes nothing.
func (c *Config) OSTolerations(taints []corev1.Taint) []corev1.Toleration {
	// Thousands of nodes have the same few taints, and each is judged once.
	distinct := sets.New[corev1.Taint]()
	for _, taint := range taints {
		taint.TimeAdded = nil
		distinct.Insert(taint)
	}
	var tolerations []corev1.Toleration
	for taint := range distinct {
		if c.IsOSTaint(taint) {
			tolerations = append(tolerations, podspec.TolerationOf(taint))
		}
	}
	slices.SortFunc(tolerations, func(a, b corev1.Toleration) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Effect, b.Effect))
	})
	return tolerations
}

// IsOSTaint reports whether a taint only marks its node's OS. Admins also use the default
// keys to fence nodes off, as in os=patching, so with those the value must say no more.
func (c *Config) IsOSTaint(taint corev1.Taint) bool {
	if !c.IsOSTaintKey(taint.Key) {
		return false
	}
	if !hasKey(v1alpha1.DefaultOSTaintKeys(), taint.Key) {
		return true
	}
	return strings.EqualFold(taint.Value, "true") || platform.NamesOnlyOS(taint.Value)
}

// IsOSTaintKey reports whether the policy's nodes.osTaintKeys lists a key.
func (c *Config) IsOSTaintKey(key string) bool { return hasKey(c.spec.Nodes.OSTaintKeys, key) }

func hasKey(keys []v1alpha1.LabelKey, key string) bool {
	return slices.ContainsFunc(keys, func(listed v1alpha1.LabelKey) bool { return strings.EqualFold(string(listed), key) })
}
