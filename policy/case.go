package policy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Case is a pod examined as far as is possible without reading its images.
type Case struct {
	cluster  *Cluster
	settings Settings
	// sent is the pod as it came, and pod the same without winfit's earlier work.
	sent, pod *corev1.Pod
	// skipped is the reason to leave the pod alone, if there is one.
	skipped Reason
	intent  intent
	// candidates are the groups that the pod selects.
	candidates []Group
	// template is set when the placement is for a manifest, not for one pod.
	template bool
	// hasPins is set if takeOver names something of the pod's, and takenOver is what it has lost so far.
	hasPins   bool
	takenOver reason.TakenOver
	// lostAffinity is set if another webhook has replaced the affinity of an earlier call.
	lostAffinity bool
	// hyperVRequired, whitelist and the imposed selector are the namespace's.
	hyperVRequired bool
	whitelist      podspec.Whitelist
	imposed        map[string]string
	// mistypedRequirement is a value of the namespace's require-isolation label that requires nothing.
	mistypedRequirement string
}

// ExamineIn begins the decision for a new pod in a namespace.
func (c *Cluster) ExamineIn(pod *corev1.Pod, namespace *corev1.Namespace) *Case {
	return (&Case{cluster: c, sent: pod, pod: pod}).examine(namespace)
}

// ExamineTemplateIn begins the decision for a manifest that is to carry its own
// placement. Such a placement needs no webhook, so it holds in Audit mode and
// in system namespaces too. It names a class only for Hyper-V, and has no
// annotations of winfit's.
func (c *Cluster) ExamineTemplateIn(pod *corev1.Pod, namespace *corev1.Namespace) *Case {
	return (&Case{cluster: c, sent: pod, pod: pod, template: true}).examine(namespace)
}

// Examine is ExamineIn for a namespace that has labels and no annotations.
func (c *Cluster) Examine(pod *corev1.Pod, namespaceLabels map[string]string) *Case {
	return c.ExamineIn(pod, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: namespaceLabels}})
}

// ExamineTemplate is ExamineTemplateIn for such a namespace.
func (c *Cluster) ExamineTemplate(pod *corev1.Pod, namespaceLabels map[string]string) *Case {
	return c.ExamineTemplateIn(pod, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: namespaceLabels}})
}

func (c *Case) examine(namespace *corev1.Namespace) *Case {
	c.settings = c.cluster.config.settingsFor(c.sent, namespace.Labels)
	c.hyperVRequired = RequiresHyperV(namespace.Labels)
	if c.hyperVRequired {
		c.settings.Isolation = v1alpha1.IsolationHyperV
		c.settings.PinLinux = true
	} else {
		c.mistypedRequirement = namespace.Labels[v1alpha1.RequireIsolationLabel]
	}
	// A DaemonSet goes to every node that its template allows, so it has no other way to stay off Windows.
	if c.template && podspec.OwnedByDaemonSet(c.sent) {
		c.settings.PinLinux = true
	}
	// A denial during an outage of DNS could keep DNS down.
	if !c.template && isSystemNamespace(c.sent.Namespace) {
		c.settings.OnNoFit = v1alpha1.ActionWarn
		c.settings.OnUnresolved = v1alpha1.ActionWarn
	}
	// A manifest outlives a migration, and a tied pod has no other node to be steered to.
	if c.template || podspec.TiedNode(c.sent) != "" || podspec.OwnedByDaemonSet(c.sent) {
		c.settings.builds = nil
		c.settings.takeOver = nil
	}
	c.skipped = c.exemption(namespace.Labels)
	if c.skipped != nil {
		return c
	}
	record := recordOf(c.sent)
	c.pod = c.cluster.Undo(c.sent)
	c.takenOver = record.TakenOver
	c.lostAffinity = hasLostAffinity(c.sent, record)
	c.whitelist = podspec.WhitelistOf(namespace)
	if c.settings.takeOver != nil {
		c.imposed = podspec.NamespaceSelector(namespace)
		c.hasPins = c.mayTakeOver()
	}
	switch {
	case c.pod.Spec.RuntimeClassName != nil:
		c.skipped = reason.Skipped{Cause: reason.OwnClass}
	case podspec.SelectsLinux(c.pod):
		c.skipped = reason.Skipped{Cause: reason.SelectsLinux}
	default:
		c.readIntent()
	}
	return c
}

func (c *Case) readIntent() {
	c.intent = c.cluster.intentOf(c.pod, c.hyperVRequired)
	c.candidates = c.cluster.candidates(c.pod)
	if !c.takenOver.IsZero() {
		c.intent.requireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InTakenOver})
	}
}

func (c *Case) exemption(namespaceLabels map[string]string) Reason {
	switch _, mirror := c.sent.Annotations[corev1.MirrorPodAnnotationKey]; {
	case mirror:
		return reason.Skipped{Cause: reason.MirrorPod}
	case hasSkipLabel(c.sent.Labels):
		return reason.Skipped{Cause: reason.PodLabelled}
	case hasSkipLabel(namespaceLabels):
		return reason.Skipped{Cause: reason.NamespaceLabelled}
	case !c.template && c.cluster.leavesAlone(c.sent.Namespace):
		return reason.Skipped{Cause: reason.SystemNamespace, Namespace: c.sent.Namespace}
	case c.settings.Mode == v1alpha1.ModeDisabled:
		return reason.Skipped{Cause: reason.ModeDisabled}
	default:
		return nil
	}
}

func hasSkipLabel(labels map[string]string) bool {
	return strings.EqualFold(labels[v1alpha1.SkipLabel], "true")
}

// RequiresHyperV reports whether a namespace admits Windows pods only under Hyper-V.
func RequiresHyperV(namespaceLabels map[string]string) bool {
	return isHyperV(namespaceLabels[v1alpha1.RequireIsolationLabel])
}

// Skipped reports whether winfit leaves the pod alone, whatever its images hold.
func (c *Case) Skipped() bool { return c.skipped != nil && !c.hasPins }

// Settings returns the policy's values for the pod.
func (c *Case) Settings() Settings { return c.settings }

// Enforced returns the case as it would be if Audit mode were Enforce.
func (c *Case) Enforced() *Case {
	enforced := *c
	if c.settings.Mode == v1alpha1.ModeAudit {
		enforced.settings.Mode = v1alpha1.ModeEnforce
	}
	return &enforced
}

// Wanted returns the images that Decide needs answers for.
func (c *Case) Wanted() []string {
	if c.hasPins {
		return c.cluster.config.Lookups(c.pod)
	}
	if c.Skipped() || c.intent.conflict != nil {
		return nil
	}
	// A pod that declares its build waits on no registry, unless digests must be pinned.
	if c.intent.declared.Build != 0 && !newWindowsPod(c, c.declaredImages()).needsDigests() {
		return nil
	}
	return c.cluster.config.Lookups(c.pod)
}

func (c *Case) auditing() bool { return c.settings.Mode == v1alpha1.ModeAudit && !c.template }

// isTied reports whether the pod is tied to a node that exists.
func (c *Case) isTied() bool {
	_, exists := c.cluster.Host(c.intent.tiedTo)
	return exists
}

func (c *Case) sharesHost() bool { return c.intent.hostProcess || c.pod.Spec.HostNetwork }

// isolation returns the isolation setting for the pod, should it go to Windows.
func (c *Case) isolation() v1alpha1.Isolation {
	switch {
	case c.intent.isolation != "":
		return c.intent.isolation
	case c.sharesHost():
		return v1alpha1.IsolationProcess
	default:
		return c.settings.Isolation
	}
}
