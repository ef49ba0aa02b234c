// Package repair finds pods that will never start where they are, reports them
// and, if the policy allows, evicts those whose replacements would start.
package repair

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/live"
	"github.com/winfit/winfit/internal/metrics"
	"github.com/winfit/winfit/internal/policystatus"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	tick          = time.Second
	sweepInterval = 10 * time.Minute
	// recheckInterval catches what no event tells of, such as a registry that is back.
	recheckInterval = time.Minute
)

// Controller runs on the leader.
type Controller struct {
	Store    *live.Store
	Resolver *registry.Resolver
	// API must not be cached.
	API           client.Client
	Clientset     kubernetes.Interface
	LookupTimeout time.Duration
	Metrics       *metrics.Metrics
	Log           logr.Logger
}

// leaderState is what the controller knows during one term as leader.
type leaderState struct {
	*Controller
	snapshot *live.Snapshot
	pending  toolscache.Store
	tracked  map[types.UID]*trackedPod

	nextSweep    time.Time
	lastEviction time.Time
	backoffs     backoffs
	// forbidden is whether eviction was refused at accessChecked.
	forbidden     bool
	accessChecked time.Time
}

// Run watches, reports and repairs, until the context ends.
func (c *Controller) Run(ctx context.Context) {
	defer c.Metrics.StrandedPods.Set(0)
	// The last leader may have evicted a moment ago.
	l := &leaderState{Controller: c, tracked: map[types.UID]*trackedPod{}, lastEviction: time.Now()}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		if err := l.sync(ctx); err != nil && ctx.Err() == nil {
			c.Metrics.Fault(metrics.Repair)
			c.Log.Error(err, "repairing pods")
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (l *leaderState) sync(ctx context.Context) error {
	if l.snapshot = l.Store.Snapshot(); l.snapshot.Cluster == nil {
		clear(l.tracked)
		l.nextSweep = time.Time{}
		l.Metrics.StrandedPods.Set(0)
		return nil
	}
	if l.pending == nil {
		if err := l.begin(ctx); err != nil {
			return err
		}
	}
	err := errors.Join(l.gather(ctx), l.evaluateAll(ctx))
	return errors.Join(err, l.checkAccess(ctx), l.writeStatus(ctx), l.evictDue(ctx))
}

// begin takes up the last leader's back-offs, and starts to watch.
func (l *leaderState) begin(ctx context.Context) error {
	var current v1alpha1.RuntimeClassPolicy
	if err := l.API.Get(ctx, client.ObjectKeyFromObject(l.snapshot.Policy), &current); err != nil {
		return err
	}
	l.backoffs = current.Status.Backoffs
	var err error
	l.pending, err = watchPending(ctx, l.Clientset)
	return err
}

func (l *leaderState) writeStatus(ctx context.Context) error {
	var stranded int32
	for _, p := range l.tracked {
		if p.finding != "" {
			stranded++
		}
	}
	l.Metrics.StrandedPods.Set(float64(stranded))
	l.backoffs = l.backoffs.withoutOld(time.Now())
	condition := metav1.Condition{
		Type: v1alpha1.ConditionEvictionForbidden, Status: metav1.ConditionTrue, Reason: v1alpha1.ConditionEvictionForbidden,
		Message:            "spec.repair.evict is set, but winfit may not evict pods, so it only reports them; the chart's rbac.evictPods allows it",
		ObservedGeneration: l.snapshot.Policy.Generation,
	}
	replaced, err := policystatus.Update(ctx, l.API, l.snapshot.Policy, func(status *v1alpha1.PolicyStatus) {
		status.StrandedPods, status.Backoffs = stranded, l.backoffs
		if l.forbidden {
			meta.SetStatusCondition(&status.Conditions, condition)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, condition.Type)
		}
	})
	if l.forbidden && replaced != nil && meta.FindStatusCondition(replaced.Conditions, condition.Type) == nil {
		policy := corev1.ObjectReference{APIVersion: v1alpha1.Group + "/" + v1alpha1.Version, Kind: v1alpha1.PolicyKind, Name: l.snapshot.Policy.Name, UID: l.snapshot.Policy.UID}
		return l.record(ctx, event{regarding: policy, kind: corev1.EventTypeWarning, reason: condition.Reason, note: condition.Message, once: string(policy.UID) + l.accessChecked.String()})
	}
	return err
}
