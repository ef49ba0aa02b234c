package policy

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/internal/choice"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Examination is a pod that has been examined as far as is possible without reading its images.
type Examination struct {
	cluster   *Cluster
	namespace *corev1.Namespace
	settings  compiled.Settings
	// sent is the pod as it came, and pod the same without winfit's earlier work.
	sent, pod *corev1.Pod
	// forManifest is set when the placement is for a manifest, not for one pod.
	forManifest bool
	// skipped is the reason to leave the pod alone, if there is one.
	skipped reason.Reason
	// stated is what a pod that is not skipped says of itself. It is kept so as to be read only once.
	stated *intent.Intent
	// mayTakeOver is set if some takeOver names something of the pod's. Its images have yet to allow that.
	mayTakeOver bool
	// takenOver is what the pod has lost to takeOver so far.
	takenOver    reason.TakenOver
	lostAffinity bool
	// movedTo is the record's, and migration is set once the pod's case is known.
	movedTo   string
	migration reason.Migration
	// markIgnored warns of a mark that does not move the pod.
	markIgnored reason.Reason
}

// Examine begins the decision for a new pod. Its namespace may be nil, if that has no labels or annotations.
func (c *Cluster) Examine(pod *corev1.Pod, namespace *corev1.Namespace) *Examination {
	return c.examine(pod, namespace, false)
}

// ExamineForManifest begins the decision for a template that is to carry its own
// placement. Such a placement needs no webhook, so it holds in Audit mode and
// in system namespaces too. It names a class only for Hyper-V, and has no
// annotations of winfit's.
func (c *Cluster) ExamineForManifest(pod *corev1.Pod, namespace *corev1.Namespace) *Examination {
	return c.examine(pod, namespace, true)
}

// ExamineUnlessFiltered is Examine for a pod that has yet to pass the filters in the webhook's configuration.
func (c *Cluster) ExamineUnlessFiltered(pod *corev1.Pod, namespace *corev1.Namespace) *Examination {
	x := c.Examine(pod, namespace)
	switch {
	case x.Skipped():
	case isSystemNamespace(pod.Namespace) && slices.Contains(c.skips, v1alpha1.SkipsSystemNamespaces):
		x.pod = pod
		x.mayTakeOver = false
		x.skipped = reason.Skipped{Cause: reason.SystemNamespace, Namespace: pod.Namespace, Unseen: v1alpha1.SkipsSystemNamespaces}
	case x.pod.Spec.RuntimeClassName != nil && slices.Contains(c.skips, v1alpha1.SkipsOwnClasses):
		x.mayTakeOver = false
		x.skipped = reason.Skipped{Cause: reason.OwnClass, Unseen: v1alpha1.SkipsOwnClasses}
	}
	return x
}

func (c *Cluster) examine(pod *corev1.Pod, namespace *corev1.Namespace, forManifest bool) *Examination {
	if namespace == nil {
		namespace = &corev1.Namespace{}
	}
	x := &Examination{cluster: c, namespace: namespace, sent: pod, pod: pod, forManifest: forManifest}
	x.settings = x.readSettings()
	x.skipped = x.exemption()
	if x.skipped != nil {
		return x
	}
	record := injection.RecordOf(pod)
	x.pod = c.Undo(pod)
	x.takenOver = record.TakenOver
	x.lostAffinity = record.HasLostAffinity(pod)
	x.movedTo = record.MovedTo
	x.mayTakeOver = x.hasSomethingToTakeOver(x.settings.WithMigrationTakeOver())
	switch {
	case x.pod.Spec.RuntimeClassName != nil:
		x.skipped = reason.Skipped{Cause: reason.OwnClass}
	case podspec.SelectsLinux(x.pod):
		x.skipped = reason.Skipped{Cause: reason.SelectsLinux}
	default:
		x.stated = x.readIntent()
	}
	return x
}

func (x *Examination) intent() *intent.Intent {
	if x.stated != nil {
		return x.stated
	}
	return x.readIntent()
}

func (x *Examination) readIntent() *intent.Intent {
	stated := intent.Of(x.cluster.WithClassScheduling(x.pod), x.cluster.Index, x.requiresHyperV())
	if !x.takenOver.IsZero() {
		stated.RequireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InTakenOver})
	}
	return &stated
}

// readSettings returns the policy's values, as the pod's namespace and its kind bend them.
func (x *Examination) readSettings() compiled.Settings {
	settings := x.cluster.Config().SettingsFor(x.sent, x.namespace.Labels)
	if x.requiresHyperV() {
		settings.Isolation = v1alpha1.IsolationHyperV
		settings.PinLinux = true
	}
	isDaemonPod := workload.IsDaemonPod(x.sent)
	// A DaemonSet goes to every node that its template allows, so it has no other way to stay off Windows.
	if x.forManifest && isDaemonPod {
		settings.PinLinux = true
	}
	// A denial during an outage of DNS could keep DNS down.
	if !x.forManifest && isSystemNamespace(x.sent.Namespace) {
		settings.OnNoFit = v1alpha1.ActionWarn
		settings.OnUnresolved = v1alpha1.ActionWarn
	}
	// A manifest outlives a migration, and a tied pod has no other node to be steered to.
	isTied := isDaemonPod || podspec.TiedNode(x.sent) != ""
	if x.forManifest || isTied {
		settings.Builds = compiled.Builds{}
		settings.TakeOver = v1alpha1.TakeOver{}
		settings.Migration = compiled.Migration{}
	}
	return settings
}

func (x *Examination) exemption() reason.Reason {
	_, isMirror := x.sent.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case isMirror:
		return reason.Skipped{Cause: reason.MirrorPod}
	case HasSkipLabel(x.sent.Labels):
		return reason.Skipped{Cause: reason.PodLabelled}
	case HasSkipLabel(x.namespace.Labels):
		return reason.Skipped{Cause: reason.NamespaceLabelled}
	case !x.forManifest && x.cluster.leavesAlone(x.sent.Namespace):
		return reason.Skipped{Cause: reason.SystemNamespace, Namespace: x.sent.Namespace}
	case x.settings.Mode == v1alpha1.ModeDisabled:
		return reason.Skipped{Cause: reason.ModeDisabled}
	case x.cluster.IsTooComplex(x.sent):
		return reason.TooComplex{}
	default:
		return nil
	}
}

// HasSkipLabel reports whether the labels of a pod or a namespace tell winfit to leave it alone.
func HasSkipLabel(labels map[string]string) bool {
	return strings.EqualFold(labels[v1alpha1.SkipLabel], "true")
}

func isSystemNamespace(name string) bool {
	return name == metav1.NamespaceSystem || strings.HasPrefix(name, "openshift-")
}

func (c *Cluster) leavesAlone(namespace string) bool {
	// winfit must be able to start without itself.
	if namespace == c.namespace {
		return true
	}
	includes := func(pattern v1alpha1.NamespacePattern) bool {
		matches, _ := path.Match(string(pattern), namespace)
		return matches
	}
	return isSystemNamespace(namespace) && !slices.ContainsFunc(c.Config().Spec().IncludeNamespaces, includes)
}

func (x *Examination) requiresHyperV() bool { return intent.RequiresHyperV(x.namespace.Labels) }

func (x *Examination) isAuditing() bool {
	return x.settings.Mode == v1alpha1.ModeAudit && !x.forManifest
}

// input gathers what the choice needs.
func (x *Examination) input(answers Answers) choice.Input {
	return choice.Input{
		Fleet:          x.cluster.Index,
		Pod:            x.cluster.WithClassScheduling(x.pod),
		Intent:         *x.intent(),
		Settings:       x.settings,
		Answers:        answers,
		Whitelist:      podspec.WhitelistOf(x.namespace),
		HyperVRequired: x.requiresHyperV(),
		ForManifest:    x.forManifest,
		LostAffinity:   x.lostAffinity,
	}
}

// Skipped reports whether winfit leaves the pod alone, whatever its images hold.
func (x *Examination) Skipped() bool { return x.skipped != nil && !x.mayTakeOver }

// Settings returns the policy's values for the pod.
func (x *Examination) Settings() compiled.Settings { return x.settings }

// Enforced returns the examination as it would be if Audit mode were Enforce.
func (x *Examination) Enforced() *Examination {
	enforced := *x
	if x.settings.Mode == v1alpha1.ModeAudit {
		enforced.settings.Mode = v1alpha1.ModeEnforce
	}
	return &enforced
}

// Wanted returns the images that Decide needs answers for.
func (x *Examination) Wanted() []string {
	if !x.mayTakeOver && !x.isDecidedByImages() {
		return nil
	}
	return x.cluster.Config().Lookups(x.pod)
}

func (x *Examination) isDecidedByImages() bool {
	if x.skipped != nil || x.stated.Conflict != nil {
		return false
	}
	// A pod that declares its build waits on no registry, unless digests must be pinned.
	return x.stated.Declared.Build == 0 || choice.NeedsDigests(x.underMigration(nil).input(nil))
}

// OS is the system that a pod is for, and how that was found.
type OS = choice.OS

// OS returns the system that the pod is for, whether or not winfit places it. Images that hold
// only one system outrank what the pod says, since its selector is then the thing at fault.
func (x *Examination) OS(answers Answers) OS {
	in := x.input(answers)
	in.Intent.Declared = reason.DeclaredBuild{}
	// A migration steers between builds, and has no say in the system.
	if x.migration.Case != "" {
		in.Settings = x.readSettings()
	}
	os := choice.OSOf(in)
	// winfit picks no system for a pod that it skips, nor for a DaemonSet, which may be for both.
	winfitPicks := !x.Skipped() && !workload.IsDaemonPod(x.pod)
	if os.IsChosen && !winfitPicks {
		return OS{}
	}
	return os
}

// Isolation returns the isolation that the pod may have on Windows. It is Auto if either would do.
func (x *Examination) Isolation() v1alpha1.Isolation {
	if x.Skipped() {
		return compiled.IsolationOfPod(x.pod)
	}
	return x.intent().IsolationUnder(x.settings.Isolation)
}
