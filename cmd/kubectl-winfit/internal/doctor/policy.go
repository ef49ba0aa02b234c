package doctor

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *Checker) checkPolicy(_ context.Context, f *findings) string {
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
	if mode := config.Spec().Mode; mode != v1alpha1.ModeEnforce {
		f.warnf("the mode is %s, so no pod is placed unless a rule says otherwise; set mode: Enforce when you are ready", mode)
	}
	if c.Stored.Status.ObservedGeneration != c.Stored.Generation {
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
	return "it is valid and enforced"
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
