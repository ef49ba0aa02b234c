package reconciler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/internal/manager/policystatus"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// mostClashes keeps their condition within the size that the API server allows.
const mostClashes = 10

func (p *reconciliation) writeStatus(ctx context.Context, applyErr, backfillErr error) error {
	ready := p.readiness(applyErr)
	replaced, err := p.status().Write(ctx, p.snapshot.Policy, p.problems(backfillErr), func(status *v1alpha1.PolicyStatus) {
		status.ObservedGeneration = p.snapshot.Policy.Generation
		status.Classes = p.classStatuses()
		status.WebhookSkips = p.WebhookSkips
		status.Version = version.String()
		meta.SetStatusCondition(&status.Conditions, ready)
	})
	if replaced != nil && isNewFault(replaced, ready) {
		p.status().Announce(p.snapshot.Policy, nil, corev1.EventTypeWarning, ready.Reason, ready.Message)
	}
	return err
}

// isNewFault leaves out a clash, which has its own condition, and so its own event.
func isNewFault(before *v1alpha1.PolicyStatus, ready metav1.Condition) bool {
	if ready.Status == metav1.ConditionTrue || ready.Reason == v1alpha1.ConditionNameClash {
		return false
	}
	was := meta.FindStatusCondition(before.Conditions, ready.Type)
	return was == nil || was.Message != ready.Message
}

func (p *reconciliation) readiness(applyErr error) metav1.Condition {
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: p.snapshot.Policy.Generation}
	switch invalid := p.snapshot.Cluster.Config().Invalid(); {
	case invalid != nil:
		ready.Reason = "InvalidPolicy"
		ready.Message = policystatus.Note("the policy applies without its invalid entries: " + invalid.Error())
	case applyErr != nil:
		ready.Reason = "ApplyFailed"
		ready.Message = policystatus.Note(applyErr.Error())
	case len(p.clashes) > 0:
		ready.Reason = v1alpha1.ConditionNameClash
		ready.Message = "names taken by other classes: " + some(p.clashes)
	case len(p.terminating) > 0:
		ready.Reason = "ClassTerminating"
		ready.Message = "no pod gets the deleted RuntimeClasses " + some(p.terminating) + "; remove their finalizers, and winfit creates them anew"
	default:
		generic := p.matrix.Entries[0]
		ready.Status = metav1.ConditionTrue
		ready.Reason = "MatrixApplied"
		ready.Message = fmt.Sprintf("classes: %d, Windows nodes: %d", len(p.matrix.Entries), generic.Nodes)
	}
	return ready
}

func (p *reconciliation) problems(backfillErr error) []policystatus.Problem {
	when := func(holds bool, kind, format string, args ...any) policystatus.Problem {
		if !holds {
			return policystatus.Problem{Type: kind}
		}
		return policystatus.Problem{Type: kind, Message: policystatus.Note(fmt.Sprintf(format, args...))}
	}
	m := p.matrix
	config := p.snapshot.Cluster.Config()
	var unseen []string
	for _, skip := range config.Defeated(p.WebhookSkips) {
		unseen = append(unseen, message.Unseen(skip))
	}
	return []policystatus.Problem{
		{Type: v1alpha1.ConditionNameClash, Message: message.All(p.clashReasons[:min(len(p.clashReasons), mostClashes)])},
		{Type: v1alpha1.ConditionBuildsUnavailable, Message: message.BuildsUnavailable(config.UnavailableBuilds(p.snapshot.Cluster.Platforms()))},
		when(len(config.IgnoredPreferences()) > 0, v1alpha1.ConditionPreferenceIgnored, "%s", message.PreferencesIgnored(config.IgnoredPreferences())),
		when(len(unseen) > 0, v1alpha1.ConditionPodsNotSeen, "%s", strings.Join(unseen, ". Also, ")),
		when(m.NoHyperVNodes, v1alpha1.ConditionNoHyperVNodes,
			"no Windows node or pool matches spec.hyperV.nodeSelector, so no pod can get Hyper-V; label the nodes that offer it"),
		when(len(m.Unlabelled) > 0, v1alpha1.ConditionUnlabelledNodes,
			"the Windows nodes %s have no %s label like 10.0.20348, so they fit no build; label them, or set spec.nodes.backfillBuildLabel",
			some(m.Unlabelled), corev1.LabelWindowsBuild),
		when(len(m.UnknownBuilds) > 0, v1alpha1.ConditionUnknownBuilds,
			"winfit does not know the builds %s, and assumes Microsoft's general rule for them; state what they run in spec.compatibility",
			some(versions(m.UnknownBuilds))),
		when(len(m.HandlerMissing) > 0, v1alpha1.ConditionHandlerMissing,
			"%s; pods that fit such nodes get no class, and no Hyper-V there; "+
				"add the handler to their containerd, or name theirs in the policy", lacking(m.HandlerMissing)),
		when(backfillErr != nil, v1alpha1.ConditionBackfillFailed,
			"the build label could not be written (the chart's rbac.labelNodes allows it): %v", backfillErr),
	}
}

func (p *reconciliation) classStatuses() []v1alpha1.ClassStatus {
	var classes []v1alpha1.ClassStatus
	for _, entry := range p.matrix.Entries {
		class := v1alpha1.ClassStatus{Name: entry.Name, Isolation: entry.Isolation, ImageBuilds: versions(entry.ImageBuilds), Nodes: entry.Nodes}
		if entry.HostBuild != 0 {
			class.HostBuild = entry.HostBuild.Version()
		}
		if !slices.Contains(p.clashes, entry.Name) && !slices.Contains(p.terminating, entry.Name) {
			classes = append(classes, class)
		}
	}
	return classes
}

func lacking(nodesOf map[string][]string) string {
	var parts []string
	for _, handler := range slices.Sorted(maps.Keys(nodesOf)) {
		parts = append(parts, fmt.Sprintf("the nodes %s lack the handler %s", some(nodesOf[handler]), handler))
	}
	return text.List(parts)
}

func versions(builds []platform.Build) []string {
	var texts []string
	for _, build := range builds {
		texts = append(texts, build.Version())
	}
	return texts
}

func some(names []string) string { return text.FirstFew(names, 10) }
