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
func (l *leaderState) resume(ctx context.Context) error {
	if l.resumed {
		return nil
	}
	var current v1alpha1.RuntimeClassPolicy
	err := l.API.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &current)
	l.backoffs = current.Status.Backoffs
	l.resumed = err == nil
	return err
}

// checkAccess asks beforehand, so that the admin learns of a missing permission
// when they turn eviction on, and not at the first stranded pod.
func (l *leaderState) checkAccess(ctx context.Context, snapshot *live.Snapshot) error {
	if !*snapshot.Cluster.Config().Spec().Repair.Evict {
		l.forbidden = false
		l.accessChecked = time.Time{}
		return nil
	}
	interval := sweepInterval
	if l.forbidden {
		interval = 5 * time.Second
	}
	if l.Clock.Since(l.accessChecked) < interval {
		return nil
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "eviction"},
	}}
	if err := l.API.Create(ctx, review); err != nil {
		return fmt.Errorf("asking whether winfit may evict: %w", err)
	}
	l.forbidden = !review.Status.Allowed
	l.accessChecked = l.Clock.Now()
	return nil
}

// measure sets the gauges in one pass, and returns the number of stranded pods.
func (l *leaderState) measure() (stranded int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting := 0
	example := types.NamespacedName{}
	for key, p := range l.tracked {
		if p.state.isStranded() {
			stranded++
		}
		if p.isWaiting {
			waiting++
			example = key
		}
	}
	if waiting > 0 && !l.hadWaitingPods {
		l.Log.Info("pods are waiting for a build that no node has", "count", waiting, "example", example.String())
	}
	l.hadWaitingPods = waiting > 0
	l.Metrics.StrandedPods.Set(float64(stranded))
	l.Metrics.WaitingPods.Set(float64(waiting))
	return stranded
}

func (l *leaderState) writeStatus(ctx context.Context, snapshot *live.Snapshot) error {
	stranded := l.measure()
	l.backoffs = l.backoffs.withoutOld(l.Clock.Now())
	forbidden := policystatus.Problem{Type: v1alpha1.ConditionEvictionForbidden}
	if l.forbidden {
		forbidden.Message = "spec.repair.evict is on, but winfit may not evict pods, so it only reports them; the chart's rbac.evictPods allows it"
	}
	writer := policystatus.Writer{API: l.API, Recorder: l.Recorder, Log: l.Log, Action: "Repair"}
	_, err := writer.Write(ctx, snapshot.Policy, []policystatus.Problem{forbidden}, func(status *v1alpha1.PolicyStatus) {
		status.StrandedPods = stranded
		status.Backoffs = l.backoffs
	})
	return err
}
