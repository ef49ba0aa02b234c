package compiled

import (
	"cmp"
	"slices"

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
	return slices.Contains(s.TakeOver.Selectors, v1alpha1.LabelKey(key))
}

// Defeated returns those of the webhook's skips that keep out pods which the policy asks for.
func (c *Config) Defeated(skips []v1alpha1.WebhookSkip) []v1alpha1.WebhookSkip {
	asksFor := map[v1alpha1.WebhookSkip]bool{
		v1alpha1.SkipsOwnClasses: len(c.classesTakenOver()) > 0, v1alpha1.SkipsSystemNamespaces: len(c.spec.IncludeNamespaces) > 0,
	}
	return slices.DeleteFunc(slices.Clone(skips), func(skip v1alpha1.WebhookSkip) bool { return !asksFor[skip] })
}
