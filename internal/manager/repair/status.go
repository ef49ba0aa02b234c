package repair

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/policystatus"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// resume takes up the last leader's back-offs. The snapshot may not have its last write yet.
func (t *term) resume(ctx context.Context) error {
	if t.resumed {
		return nil
	}
	var current v1alpha1.RuntimeClassPolicy
	err := t.API.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &current)
	t.backoffs = current.Status.Backoffs
	t.resumed = err == nil
	return err
}

// checkAccess asks beforehand, so that the admin learns of a missing permission
// when they turn eviction on, and not at the first stranded pod.
func (t *term) checkAccess(ctx context.Context, snapshot *live.Snapshot) error {
	if !snapshot.Cluster.Config().Spec().Repair.Evict {
		t.forbidden = false
		t.accessChecked = time.Time{}
		return nil
	}
	interval := sweepInterval
	if t.forbidden {
		interval = 5 * time.Second
	}
	if t.Clock.Since(t.accessChecked) < interval {
		return nil
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "eviction"},
	}}
	if err := t.API.Create(ctx, review); err != nil {
		return fmt.Errorf("asking whether winfit may evict: %w", err)
	}
	t.forbidden = !review.Status.Allowed
	t.accessChecked = t.Clock.Now()
	return nil
}

// measure sets the gauges in one pass, and returns the number of stranded pods.
func (t *term) measure() (stranded int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	waiting := 0
	example := types.NamespacedName{}
	for key, p := range t.tracked {
		if p.state == reported || p.state == evictable {
			stranded++
		}
		if p.isWaiting {
			waiting = waiting + 1
			example = key
		}
	}
	if waiting > 0 && !t.hadWaitingPods {
		t.Log.Info("pods are waiting for a build that no node has", "count", waiting, "example", example.String())
	}
	t.hadWaitingPods = waiting > 0
	t.Metrics.StrandedPods.Set(float64(stranded))
	t.Metrics.WaitingPods.Set(float64(waiting))
	return stranded
}

func (t *term) writeStatus(ctx context.Context, snapshot *live.Snapshot) error {
	stranded := t.measure()
	t.backoffs = t.backoffs.withoutOld(t.Clock.Now())
	condition := metav1.Condition{
		Type: v1alpha1.ConditionEvictionForbidden, Status: metav1.ConditionTrue, Reason: v1alpha1.ConditionEvictionForbidden,
		Message:            "spec.repair.evict is set, but winfit may not evict pods, so it only reports them; the chart's rbac.evictPods allows it",
		ObservedGeneration: snapshot.Policy.Generation,
	}
	replaced, err := policystatus.Update(ctx, t.API, snapshot.Policy, func(status *v1alpha1.PolicyStatus) {
		status.StrandedPods = stranded
		status.Backoffs = t.backoffs
		if t.forbidden {
			meta.SetStatusCondition(&status.Conditions, condition)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, condition.Type)
		}
	})
	if t.forbidden && replaced != nil && meta.FindStatusCondition(replaced.Conditions, condition.Type) == nil {
		policy := corev1.ObjectReference{APIVersion: v1alpha1.Group + "/" + v1alpha1.Version, Kind: v1alpha1.PolicyKind, Name: snapshot.Policy.Name, UID: snapshot.Policy.UID}
		return t.record(ctx, event{regarding: policy, kind: corev1.EventTypeWarning, reason: condition.Reason, note: condition.Message, once: string(policy.UID) + t.accessChecked.String()})
	}
	return err
}
