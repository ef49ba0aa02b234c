package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	// retryAfter is how long a pod that was not evicted waits, unless something that bears on it changes.
	retryAfter = time.Minute
	// betweenTries spares the API server and registries a rush of tries that evict nothing.
	betweenTries = 50 * time.Millisecond
	// unnoticedOutage is the longest that the self-check takes to raise WebhookUnreachable.
	unnoticedOutage = 2 * time.Minute
)

// evictor is the state of the one loop that evicts and writes the status.
type evictor struct {
	resumed      bool
	backoffs     backoffs
	lastEviction time.Time
	// jobFailures holds the failures that each Job will have counted after the latest eviction, which its status may not show yet.
	jobFailures *lru.Cache
	// forbidden is whether eviction was refused at accessChecked.
	forbidden     bool
	accessChecked time.Time
}

// act is that loop's step. Evictions are evenly spaced, so that no minute holds more than the policy allows.
func (l *leaderState) act(ctx context.Context) (time.Duration, error) {
	snapshot := l.snapshot()
	if snapshot.Policy == nil {
		l.Metrics.StrandedPods.Set(0)
	}
	if !snapshot.HasCurrentPolicy() {
		return tick, nil
	}
	if err := l.resume(ctx); err != nil {
		return tick, err
	}
	outage := webhookOutage(snapshot)
	if outage != nil {
		// If the replacements of those rounds are stranded too, that was no fault of their owners.
		l.backoffs = l.backoffs.withoutSince(outage.LastTransitionTime.Add(-unnoticedOutage))
	}
	if err := errors.Join(l.checkAccess(ctx, snapshot), l.writeStatus(ctx, snapshot)); err != nil {
		return tick, err
	}
	settings := snapshot.Cluster.Config().Spec().Repair
	if !*settings.Evict || l.forbidden {
		return tick, nil
	}
	// A replacement would not be placed.
	if outage != nil {
		return tick, nil
	}
	if wait := time.Minute/time.Duration(settings.MaxPerMinute) - l.Clock.Since(l.lastEviction); wait > 0 {
		return min(wait, tick), nil
	}
	key, found := l.takeTurn()
	if !found {
		return tick, nil
	}
	return betweenTries, l.evictIfSafe(ctx, snapshot, key)
}

func webhookOutage(snapshot *live.Snapshot) *metav1.Condition {
	return meta.FindStatusCondition(snapshot.Policy.Status.Conditions, v1alpha1.ConditionWebhookUnreachable)
}

// takeTurn picks the oldest pod of those that were tried least lately, so that none starves another.
func (l *leaderState) takeTurn() (key types.NamespacedName, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var next *trackedPod
	now := l.Clock.Now()
	for k, p := range l.tracked {
		if !p.isDueForEviction(now) {
			continue
		}
		if next == nil || p.comesBefore(next) {
			key = k
			next = p
		}
	}
	if next != nil {
		next.triedAt = now
		next.mayRetry = false
	}
	return key, next != nil
}

func (p *trackedPod) isDueForEviction(now time.Time) bool {
	if p.state != evictable {
		return false
	}
	return p.mayRetry || now.Sub(p.triedAt) >= retryAfter
}

func (p *trackedPod) comesBefore(other *trackedPod) bool {
	return cmp.Or(p.triedAt.Compare(other.triedAt), p.created.Compare(other.created), cmp.Compare(p.uid, other.uid)) < 0
}

// evictNow reports whether the pod may have been evicted.
func (l *leaderState) evictNow(ctx context.Context, snapshot *live.Snapshot, pod *corev1.Pod, owner *metav1.OwnerReference) (bool, error) {
	// The back-off is stored first, so that it holds even if this leader dies next.
	l.backoffs = l.backoffs.after(owner.UID, pod.CreationTimestamp.Time, l.Clock.Now())
	if err := l.writeStatus(ctx, snapshot); err != nil {
		return false, err
	}
	err := l.evict(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}},
	})
	// A refusal uses up no turn. A request that got no answer may have evicted.
	var status apierrors.APIStatus
	mayHaveEvicted := !errors.As(err, &status) || apierrors.IsTimeout(err)
	if mayHaveEvicted {
		l.lastEviction = l.Clock.Now()
	}
	return mayHaveEvicted, l.reportEviction(ctx, pod, owner, err)
}

// reportEviction takes the API server's answer.
func (l *leaderState) reportEviction(ctx context.Context, pod *corev1.Pod, owner *metav1.OwnerReference, err error) error {
	switch budget, isProtected := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); {
	case err == nil:
		return l.recordEviction(ctx, pod, owner)
	case isProtected:
		return l.record(ctx, event{
			regarding: referenceTo(pod), kind: corev1.EventTypeWarning, reason: "EvictionBlocked", key: l.periodOf(pod).keyFor(pod),
			note: "the pod is stranded, but may not be evicted: " + budget.Message + "; " +
				"delete the pod, or give the budget unhealthyPodEvictionPolicy: AlwaysAllow",
		})
	case apierrors.IsConflict(err):
		// The pod has changed since it was read, and is read again at its next turn.
		l.update(client.ObjectKeyFromObject(pod), pod.UID, func(p *trackedPod) { p.mayRetry = true })
		return nil
	case apierrors.IsNotFound(err), apierrors.IsTooManyRequests(err):
		return nil
	case apierrors.IsForbidden(err):
		l.accessChecked = time.Time{}
	}
	return fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
}

// requestEviction does not retry. The typed client would wait out a budget's Retry-After, and every other pod with it.
func (c *Controller) requestEviction(ctx context.Context, eviction *policyv1.Eviction) error {
	return c.Clientset.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(eviction.Namespace).Resource("pods").Name(eviction.Name).SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
}

func (l *leaderState) recordEviction(ctx context.Context, pod *corev1.Pod, owner *metav1.OwnerReference) error {
	l.Metrics.Evictions.Inc()
	l.Log.Info("evicted a stranded pod", "namespace", pod.Namespace, "pod", pod.Name)
	key := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	l.update(key, pod.UID, func(p *trackedPod) {
		p.state = evicted
		l.forgetIfUnwatched(key, p)
	})
	return l.record(ctx, event{
		regarding: corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name, UID: owner.UID},
		related:   new(referenceTo(pod)),
		kind:      corev1.EventTypeNormal, reason: "EvictedStrandedPod", key: string(pod.UID),
		note: fmt.Sprintf("evicted the pod %s, which could not start where it was, so that its replacement is placed afresh", pod.Name),
	})
}
