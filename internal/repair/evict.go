package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/internal/credentials"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// checkAccess asks beforehand, so that the admin learns of a missing permission
// when they turn eviction on, and not at the first stranded pod.
func (l *leaderState) checkAccess(ctx context.Context) error {
	if !l.snapshot.Cluster.Config().Spec().Repair.Evict {
		l.forbidden, l.accessChecked = false, time.Time{}
		return nil
	}
	interval := sweepInterval
	if l.forbidden {
		interval = 5 * time.Second
	}
	if time.Since(l.accessChecked) < interval {
		return nil
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "eviction"},
	}}
	if err := l.API.Create(ctx, review); err != nil {
		return fmt.Errorf("asking whether winfit may evict: %w", err)
	}
	l.forbidden, l.accessChecked = !review.Status.Allowed, time.Now()
	return nil
}

// evictDue evicts for up to one tick, the oldest pods first and evenly spaced,
// so that no minute holds more than the policy allows.
func (l *leaderState) evictDue(ctx context.Context) error {
	settings := l.snapshot.Cluster.Config().Spec().Repair
	if !settings.Evict || l.forbidden {
		return nil
	}
	var queue []*trackedPod
	for _, p := range l.tracked {
		if p.awaitsEviction() {
			queue = append(queue, p)
		}
	}
	slices.SortFunc(queue, func(a, b *trackedPod) int {
		return cmp.Or(a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.pod.UID, b.pod.UID))
	})
	end := time.Now().Add(tick)
	for _, p := range queue {
		if !l.backoffs.allow(replacingOwner(p.pod).UID, p.pod.CreationTimestamp.Time, time.Now()) {
			continue
		}
		turn := l.lastEviction.Add(time.Minute / time.Duration(settings.MaxPerMinute))
		if turn.After(end) || time.Now().After(end) {
			return nil
		}
		select {
		case <-time.After(time.Until(turn)):
		case <-ctx.Done():
			return nil
		}
		// The admin may have just turned eviction off.
		if current := l.Store.Snapshot(); current.Cluster == nil || current.Cluster.Config() != l.snapshot.Cluster.Config() {
			return nil
		}
		if err := l.evictIfSafe(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (p *trackedPod) awaitsEviction() bool {
	if p.evictionTried || p.evicted {
		return false
	}
	return p.finding != "" && replacingOwner(p.pod) != nil
}

func (l *leaderState) evictIfSafe(ctx context.Context, p *trackedPod) error {
	err := l.evaluate(ctx, p, true)
	p.evictionTried = true
	owner := replacingOwner(p.pod)
	if err != nil || p.finding == "" || owner == nil {
		return err
	}
	if helps, err := l.replacementWouldStart(ctx, p.pod, owner); !helps {
		return err
	}
	// The back-off is stored first, so that it holds even if this leader dies next.
	l.backoffs = l.backoffs.after(owner.UID, p.pod.CreationTimestamp.Time, time.Now())
	if err := l.writeStatus(ctx); err != nil {
		return err
	}
	err = l.Clientset.PolicyV1().Evictions(p.pod.Namespace).Evict(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: p.pod.Namespace, Name: p.pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.pod.UID}},
	})
	l.lastEviction = time.Now()
	switch {
	case err == nil:
		return l.recordEviction(ctx, p, owner)
	case apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.IsTooManyRequests(err):
		// The pod has gone, or a disruption budget protects it for now.
		return nil
	case apierrors.IsForbidden(err):
		l.accessChecked = time.Time{}
	}
	return fmt.Errorf("evicting pod %s/%s: %w", p.pod.Namespace, p.pod.Name, err)
}

func (l *leaderState) replacementWouldStart(ctx context.Context, pod *corev1.Pod, owner *metav1.OwnerReference) (bool, error) {
	next, err := nextPod(ctx, l.API, pod, owner)
	if next == nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, l.LookupTimeout)
	defer cancel()
	evaluator, err := l.evaluatorFor(ctx, pod)
	if err != nil {
		return false, err
	}
	if evaluator.Cluster.Examine(pod, evaluator.Namespace.Labels).Settings().Mode != v1alpha1.ModeEnforce {
		return false, nil
	}
	evaluator.Answers = l.Resolver.Lookup(ctx, evaluator.Cluster.Config(), evaluator.Lookups(next), credentials.OfTemplate(next))
	result := evaluator.Evaluate(workload.Workload{Kind: workload.Pod, Pod: next})
	return result.WouldBePlaced(), nil
}

func (l *leaderState) recordEviction(ctx context.Context, p *trackedPod, owner *metav1.OwnerReference) error {
	l.Metrics.Evictions.Inc()
	l.Log.Info("evicted a stranded pod", "namespace", p.pod.Namespace, "pod", p.pod.Name)
	p.evicted, p.finding = true, ""
	return l.record(ctx, event{
		regarding: corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: p.pod.Namespace, Name: owner.Name, UID: owner.UID},
		related:   new(referenceTo(p.pod)),
		kind:      corev1.EventTypeNormal, reason: "EvictedStrandedPod", once: string(p.pod.UID),
		note: fmt.Sprintf("evicted the pod %s, which could not start where it was, so that its replacement is placed afresh", p.pod.Name),
	})
}
