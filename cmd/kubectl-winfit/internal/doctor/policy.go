package doctor

import (
	"context"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/internal/kube/installed"
	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *Checker) checkPolicy(ctx context.Context, f *findings) string {
	switch {
	case c.PolicyErr != nil:
		f.unchecked("read the policy", c.PolicyErr)
		return ""
	case c.Stored == nil:
		f.failf("there is no policy, so winfit changes nothing; create one, as with the chart's policy.create")
		return ""
	}
	config := c.Cluster.Config()
	if invalid := config.Invalid(); invalid != nil {
		f.failf("it applies without its invalid entries: %v", invalid)
	}
	if unavailable := message.BuildsUnavailable(config.UnavailableBuilds(c.Cluster.Platforms())); unavailable != "" {
		f.failf("%s", unavailable)
	}
	if !*config.Spec().Repair.Evict {
		f.warnf("repair.evict is false, so stranded pods stay until someone deletes them; an earlier release may have set that, "+
			"and to have them replaced, run %s", c.evictCommand())
	}
	if mode := config.Spec().Mode; mode != v1alpha1.ModeEnforce {
		f.warnf("the mode is %s, so no pod is placed unless a rule says otherwise; set mode: Enforce when you are ready", mode)
	}
	if c.Stored.Status.ObservedGeneration != c.Stored.Generation && !c.hasNoReplica {
		f.warnf("winfit has not acted on its latest edit; try again, and see the check install")
	}
	for _, kind := range []string{
		v1alpha1.ConditionPodsNotSeen, v1alpha1.ConditionEvictionForbidden, v1alpha1.ConditionBackfillFailed,
		v1alpha1.ConditionPreferenceIgnored, v1alpha1.ConditionNoHyperVNodes,
	} {
		if condition := c.condition(kind); condition != nil {
			f.warnf("%s", condition.Message)
		}
	}
	return message.Join("it is valid and enforced", c.checkTakeOver(ctx, f))
}

func (c *Checker) evictCommand() string {
	if release := c.Stored.Annotations["meta.helm.sh/release-name"]; release != "" {
		return fmt.Sprintf("helm upgrade %s CHART -n %s --reuse-values --set rbac.evictPods=true --set policy.spec.repair.evict=true", release, c.Namespace)
	}
	return `kubectl patch runtimeclasspolicy default --type merge -p '{"spec":{"repair":{"evict":true}}}', and set the chart's rbac.evictPods`
}

// checkTakeOver counts the workloads whose pods an outage of winfit would strand. It returns what to say if that is safe.
func (c *Checker) checkTakeOver(ctx context.Context, f *findings) string {
	if c.OwnersErr != nil {
		f.unchecked("list the workloads that may depend on takeOver", c.OwnersErr)
	}
	dependent := 0
	for _, owner := range c.Owners {
		if !c.Evaluator(owner.Namespace).NeedsTakeOver(owner.Next, owner.Pods, 0).IsZero() {
			dependent++
		}
	}
	if dependent == 0 {
		return ""
	}
	words := fmt.Sprintf("workloads that start only by takeOver: %d; kubectl winfit report lists them, with the command that ends that", dependent)
	heals := *c.Cluster.Config().Spec().Repair.Evict && c.condition(v1alpha1.ConditionEvictionForbidden) == nil
	if !heals && !c.failsClosed(ctx) {
		f.warnf("%s; pods made while winfit is down stay Pending, unless repair.evict is on or the chart's webhook.failurePolicy is Fail", words)
	}
	return words
}

func (c *Checker) failsClosed(ctx context.Context) bool {
	configuration, err := c.API.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, installed.MutatingWebhooks, metav1.GetOptions{})
	if err != nil {
		return false
	}
	return slices.ContainsFunc(configuration.Webhooks, func(hook registrationv1.MutatingWebhook) bool {
		return hook.Name == installed.PodEntry && ptr.Equal(hook.FailurePolicy, new(registrationv1.Fail))
	})
}

func (c *Checker) checkClasses(_ context.Context, f *findings) string {
	if !c.needsPolicy(f) {
		return ""
	}
	if c.ClassesUnknown() {
		f.warnf("not checked, since you may not list RuntimeClasses")
		return ""
	}
	var behind []string
	for _, entry := range c.Matrix.Entries {
		switch entry.StateOf(c.Class(entry.Name)) {
		case classstate.Current:
		case classstate.Foreign, classstate.WouldLose:
			f.failf("%s", message.Of(entry.ClashWith(c.Class(entry.Name))))
		case classstate.Terminating:
			f.failf("the class %s is deleted, and held by a finalizer; remove that, and winfit creates it anew", entry.Name)
		default:
			behind = append(behind, entry.Name)
		}
	}
	if len(behind) > 0 {
		why := "if that lasts, see the check install"
		if ready := c.condition(v1alpha1.ConditionReady); ready != nil && ready.Status == metav1.ConditionFalse {
			why = ready.Message
		}
		f.failf("the classes %s are missing or out of date; %s", some(behind), why)
	}
	return fmt.Sprintf("all %d exist as they should", len(c.Matrix.Entries))
}
