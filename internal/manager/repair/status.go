package repair

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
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
	forbidden := policystatus.Problem{Type: v1alpha1.ConditionEvictionForbidden}
	if t.forbidden {
		forbidden.Message = "spec.repair.evict is set, but winfit may not evict pods, so it only reports them; the chart's rbac.evictPods allows it"
	}
	writer := policystatus.Writer{API: t.API, Recorder: t.Recorder, Log: t.Log, Action: "Repair"}
	_, err := writer.Write(ctx, snapshot.Policy, []policystatus.Problem{forbidden}, func(status *v1alpha1.PolicyStatus) {
		status.StrandedPods = stranded
		status.Backoffs = t.backoffs
	})
	return err
}
