package policy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// Case is a pod examined as far as is possible without reading its images.
type Case struct {
	cluster  *Cluster
	settings Settings
	// sent is the pod as it came, and pod the same without winfit's earlier work.
	sent, pod *corev1.Pod
	// skipped is the reason to leave the pod alone, if there is one.
	skipped    string
	intent     intent
	candidates []Group
	// template is set when the placement is for a manifest, not for one pod.
	template bool
	// mistypedRequirement is a value of the namespace's require-isolation label that requires nothing.
	mistypedRequirement string
}

// Examine begins the decision for a new pod.
func (c *Cluster) Examine(pod *corev1.Pod, namespaceLabels map[string]string) *Case {
	examined := &Case{cluster: c, sent: pod, pod: pod}
	examined.examine(namespaceLabels)
	return examined
}

// ExamineTemplate begins the decision for a manifest that is to carry its own
// placement. Such a placement needs no webhook, so it holds in Audit mode and
// in system namespaces too. It names a class only for Hyper-V, and has no
// annotations of winfit's.
func (c *Cluster) ExamineTemplate(pod *corev1.Pod, namespaceLabels map[string]string) *Case {
	examined := &Case{cluster: c, sent: pod, pod: pod, template: true}
	examined.examine(namespaceLabels)
	return examined
}

func (c *Case) examine(namespaceLabels map[string]string) {
	c.settings = c.cluster.config.settingsFor(c.sent.Labels, namespaceLabels)
	required := RequiresHyperV(namespaceLabels)
	if required {
		c.settings.Isolation, c.settings.PinLinux = v1alpha1.IsolationHyperV, true
	} else {
		c.mistypedRequirement = namespaceLabels[v1alpha1.RequireIsolationLabel]
	}
	// A DaemonSet goes to every node that its template allows, so it has no other way to stay off Windows.
	c.settings.PinLinux = c.settings.PinLinux || c.template && ownedByDaemonSet(c.sent)
	if c.skipped = c.exemption(namespaceLabels); c.skipped != "" {
		return
	}
	c.pod = c.cluster.Undo(c.sent)
	switch {
	case c.pod.Spec.RuntimeClassName != nil:
		c.skipped = "the pod names its own RuntimeClass"
	case selectsLinux(c.pod):
		c.skipped = "the pod's nodeSelector says Linux"
	default:
		c.intent = c.cluster.intentOf(c.pod, required)
		c.candidates = c.cluster.candidates(c.pod)
	}
}

func (c *Case) exemption(namespaceLabels map[string]string) string {
	namespace := c.sent.Namespace
	_, mirror := c.sent.Annotations[corev1.MirrorPodAnnotationKey]
	system := namespace == metav1.NamespaceSystem || namespace == c.cluster.namespace || strings.HasPrefix(namespace, "openshift-")
	switch {
	case mirror:
		return "the pod mirrors a static pod"
	case strings.EqualFold(c.sent.Labels[v1alpha1.SkipLabel], "true"):
		return "the pod is labelled " + v1alpha1.SkipLabel
	case strings.EqualFold(namespaceLabels[v1alpha1.SkipLabel], "true"):
		return "the namespace is labelled " + v1alpha1.SkipLabel
	case system && !c.template:
		return "winfit leaves the namespace " + namespace + " alone"
	case c.settings.Mode == v1alpha1.ModeDisabled:
		return "the mode is Disabled"
	default:
		return ""
	}
}

func ownedByDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// RequiresHyperV reports whether a namespace admits Windows pods only under Hyper-V.
func RequiresHyperV(namespaceLabels map[string]string) bool {
	return isHyperV(namespaceLabels[v1alpha1.RequireIsolationLabel])
}

// Skipped reports whether winfit leaves the pod alone.
func (c *Case) Skipped() bool { return c.skipped != "" }

// Settings returns the policy's values for the pod.
func (c *Case) Settings() Settings { return c.settings }

// Wanted returns the images that Decide needs answers for.
func (c *Case) Wanted() []string {
	if c.Skipped() || c.intent.conflict != "" {
		return nil
	}
	// A pod taken at its word waits on no registry, unless digests must be pinned.
	if c.intent.build != 0 {
		if best := c.bestFits(c.statedContainers()); len(best) == 0 || best[0].class == nil || !best[0].class.pinDigests {
			return nil
		}
	}
	return c.cluster.config.Lookups(c.pod)
}
