package policy

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func isSystemNamespace(name string) bool {
	return name == metav1.NamespaceSystem || strings.HasPrefix(name, "openshift-")
}

// leavesAlone is always true of winfit's own namespace, so that winfit can start without itself.
func (c *Cluster) leavesAlone(namespace string) bool {
	includes := func(pattern v1alpha1.NamespacePattern) bool {
		matches, _ := path.Match(string(pattern), namespace)
		return matches
	}
	return namespace == c.namespace || isSystemNamespace(namespace) && !slices.ContainsFunc(c.config.spec.IncludeNamespaces, includes)
}

// Defeated returns those of the webhook's skips that keep out pods which the policy asks for.
func (c *Config) Defeated(skips []v1alpha1.WebhookSkip) []v1alpha1.WebhookSkip {
	asksFor := map[v1alpha1.WebhookSkip]bool{
		v1alpha1.SkipsOwnClasses: len(c.classesTakenOver()) > 0, v1alpha1.SkipsSystemNamespaces: len(c.spec.IncludeNamespaces) > 0,
	}
	return slices.DeleteFunc(slices.Clone(skips), func(skip v1alpha1.WebhookSkip) bool { return !asksFor[skip] })
}

// WithSkips returns the same cluster, with a webhook that is not called for some pods. Only Foresee heeds that.
func (c *Cluster) WithSkips(skips []v1alpha1.WebhookSkip) *Cluster {
	next := *c
	next.skips = skips
	return &next
}

// Foresee is ExamineIn for a pod that has yet to pass the webhook's filters.
func (c *Cluster) Foresee(pod *corev1.Pod, namespace *corev1.Namespace) *Case {
	examined := c.ExamineIn(pod, namespace)
	switch {
	case examined.Skipped():
	case isSystemNamespace(pod.Namespace) && slices.Contains(c.skips, v1alpha1.SkipsSystemNamespaces):
		examined.pod = pod
		examined.hasPins = false
		examined.skipped = reason.Skipped{Cause: reason.SystemNamespace, Namespace: pod.Namespace, Unseen: v1alpha1.SkipsSystemNamespaces}
	case examined.pod.Spec.RuntimeClassName != nil && slices.Contains(c.skips, v1alpha1.SkipsOwnClasses):
		examined.skipped = reason.Skipped{Cause: reason.OwnClass, Unseen: v1alpha1.SkipsOwnClasses}
		examined.hasPins = false
	}
	return examined
}
