package compiled

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// TakesOverClass reports whether the policy, its migration or one of its rules names a class under takeOver.
func (c *Config) TakesOverClass(name string) bool {
	return slices.Contains(c.classesTakenOver(), v1alpha1.ClassName(name))
}

func (c *Config) classesTakenOver() []v1alpha1.ClassName {
	none := &v1alpha1.TakeOver{}
	names := slices.Concat(cmp.Or(c.spec.TakeOver, none).Classes, c.migration.TakeOver.Classes)
	for _, r := range c.rules {
		names = append(names, cmp.Or(r.TakeOver, none).Classes...)
	}
	return names
}

// TakesOver reports whether the pod's takeOver names a requirement: by its key, or by each value that it asks for.
func (s Settings) TakesOver(r corev1.NodeSelectorRequirement) bool {
	names := func(label string) bool { return slices.Contains(s.TakeOver.Selectors, v1alpha1.TakenLabel(label)) }
	if names(r.Key) {
		return true
	}
	if r.Operator != corev1.NodeSelectorOpIn {
		return false
	}
	return !slices.ContainsFunc(r.Values, func(value string) bool { return !names(r.Key + "=" + value) })
}

// TakesOverAnything reports whether the policy, its migration or one of its rules has a takeOver.
func (c *Config) TakesOverAnything() bool {
	if c.spec.Migration != nil && c.spec.Migration.TakeOver != nil {
		return true
	}
	return c.spec.TakeOver != nil || slices.ContainsFunc(c.rules, func(r rule) bool { return r.TakeOver != nil })
}

// Defeated returns those of the webhook's skips that keep out pods which the policy asks for.
func (c *Config) Defeated(skips []v1alpha1.WebhookSkip) []v1alpha1.WebhookSkip {
	asksFor := map[v1alpha1.WebhookSkip]bool{
		v1alpha1.SkipsOwnClasses: len(c.classesTakenOver()) > 0, v1alpha1.SkipsSystemNamespaces: len(c.spec.IncludeNamespaces) > 0,
	}
	return slices.DeleteFunc(slices.Clone(skips), func(skip v1alpha1.WebhookSkip) bool { return !asksFor[skip] })
}
