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

// term is what the controller knows during one spell as leader.
type term struct {
	*Controller
	view     *live.View
	pending  toolscache.Store
	suspects map[types.UID]*suspect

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
	t := &term{Controller: c, suspects: map[types.UID]*suspect{}, lastEviction: time.Now()}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		if err := t.pass(ctx); err != nil && ctx.Err() == nil {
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

func (t *term) pass(ctx context.Context) error {
	if t.view = t.Store.View(); t.view.Cluster == nil {
		clear(t.suspects)
		t.nextSweep = time.Time{}
		t.Metrics.StrandedPods.Set(0)
		return nil
	}
	if t.pending == nil {
		if err := t.begin(ctx); err != nil {
			return err
		}
	}
	err := errors.Join(t.gather(ctx), t.judgeAll(ctx))
	return errors.Join(err, t.checkAccess(ctx), t.writeStatus(ctx), t.evictDue(ctx))
}

// begin takes up the last leader's back-offs, and starts to watch.
func (t *term) begin(ctx context.Context) error {
	var current v1alpha1.RuntimeClassPolicy
	if err := t.API.Get(ctx, client.ObjectKeyFromObject(t.view.Policy), &current); err != nil {
		return err
	}
	t.backoffs = current.Status.Backoffs
	var err error
	t.pending, err = watchPending(ctx, t.Clientset)
	return err
}

func (t *term) writeStatus(ctx context.Context) error {
	var stranded int32
	for _, s := range t.suspects {
		if s.finding != "" {
			stranded++
		}
	}
	t.Metrics.StrandedPods.Set(float64(stranded))
	t.backoffs = t.backoffs.withoutOld(time.Now())
	condition := metav1.Condition{
		Type: v1alpha1.ConditionEvictionForbidden, Status: metav1.ConditionTrue, Reason: v1alpha1.ConditionEvictionForbidden,
		Message:            "spec.repair.evict is set, but winfit may not evict pods, so it only reports them; the chart's rbac.evictPods allows it",
		ObservedGeneration: t.view.Policy.Generation,
	}
	replaced, err := policystatus.Update(ctx, t.API, t.view.Policy, func(status *v1alpha1.PolicyStatus) {
		status.StrandedPods, status.Backoffs = stranded, t.backoffs
		if t.forbidden {
			meta.SetStatusCondition(&status.Conditions, condition)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, condition.Type)
		}
	})
	if t.forbidden && replaced != nil && meta.FindStatusCondition(replaced.Conditions, condition.Type) == nil {
		policy := corev1.ObjectReference{APIVersion: v1alpha1.Group + "/" + v1alpha1.Version, Kind: v1alpha1.PolicyKind, Name: t.view.Policy.Name, UID: t.view.Policy.UID}
		return t.record(ctx, event{regarding: policy, kind: corev1.EventTypeWarning, reason: condition.Reason, note: condition.Message, once: string(policy.UID) + t.accessChecked.String()})
	}
	return err
}
