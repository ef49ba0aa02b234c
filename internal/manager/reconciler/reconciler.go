// Package reconciler keeps the cluster's RuntimeClasses equal to the matrix.
package reconciler

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/manager/policystatus"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

// Reconciler runs on the leader. It works from the live snapshots, so that a
// node's heartbeat, which makes no snapshot, never wakes it.
type Reconciler struct {
	Store *live.Store
	// API must not be cached.
	API      client.Client
	Recorder events.EventRecorder
	Metrics  *metrics.Metrics
	Log      logr.Logger

	// WebhookSkips are the pods that the webhook's configuration keeps from winfit.
	WebhookSkips []v1alpha1.WebhookSkip
	// Clock is the real one if nil.
	Clock clock.Clock

	// inUse holds when each overdue class was last seen named by a pod.
	inUse map[string]time.Time
	// withdrawn holds when each class that must be replaced was first seen so.
	withdrawn map[withdrawal]time.Time
}

// reconciliation is the state of one pass over the classes.
type reconciliation struct {
	*Reconciler
	snapshot *live.Snapshot
	matrix   *runtimeclasses.Matrix
	now      time.Time
	eachPod  func(ctx context.Context, fieldSelector string, visit func(*corev1.Pod)) error

	// These name classes of the matrix that are another's, and that a finalizer holds.
	clashes, terminating []string
	clashReasons         []reason.Reason
	// unsettled is set once the snapshot is known to be behind the classes.
	unsettled bool
	// due is how soon another pass is needed if nothing changes.
	due time.Duration
}

// Run reconciles after every change, until the context ends.
func (r *Reconciler) Run(ctx context.Context) {
	timer := cmp.Or[clock.Clock](r.Clock, clock.RealClock{})
	r.inUse = map[string]time.Time{}
	r.withdrawn = nil
	retries := wait.Backoff{Duration: time.Second / 4, Factor: 2, Steps: math.MaxInt, Cap: 30 * time.Second}
	backoff := retries
	for {
		p := &reconciliation{Reconciler: r, snapshot: r.Store.Snapshot(), now: timer.Now(), eachPod: r.Store.EachPod, due: math.MaxInt64}
		if err := p.reconcile(ctx); err == nil {
			backoff = retries
		} else if ctx.Err() == nil {
			r.Metrics.Fault(metrics.Matrix)
			r.Log.Error(err, "reconciling the classes")
			p.dueIn(backoff.Step())
		}
		select {
		case <-p.snapshot.Outdated():
		case <-timer.After(p.due):
		case <-ctx.Done():
			return
		}
	}
}

func (p *reconciliation) dueIn(d time.Duration) { p.due = min(p.due, d) }

func (p *reconciliation) reconcile(ctx context.Context) error {
	// With no policy the classes stay, since pods may need them.
	if !p.snapshot.HasCurrentPolicy() {
		return nil
	}
	p.matrix = p.snapshot.Matrix
	backfillErr := p.backfill(ctx)
	applyErr := p.apply(ctx)
	err := errors.Join(backfillErr, applyErr, p.retire(ctx))
	// Ready must mean that pods get the classes, so it waits for a snapshot that has them.
	isSettling := p.unsettled || p.snapshot.IsSettling()
	if isSettling && applyErr == nil {
		p.dueIn(time.Second)
		return err
	}
	return errors.Join(err, p.writeStatus(ctx, applyErr, backfillErr))
}

func (r *Reconciler) status() policystatus.Writer {
	return policystatus.Writer{API: r.API, Recorder: r.Recorder, Log: r.Log, Action: "Reconcile"}
}

func (p *reconciliation) announce(related client.Object, reason, note string) {
	p.status().Announce(p.snapshot.Policy, related, corev1.EventTypeNormal, reason, note)
}
