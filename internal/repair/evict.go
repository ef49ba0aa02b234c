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
func (t *term) checkAccess(ctx context.Context) error {
	if !t.view.Cluster.Config().Spec().Repair.Evict {
		t.forbidden, t.accessChecked = false, time.Time{}
		return nil
	}
	interval := sweepInterval
	if t.forbidden {
		interval = 5 * time.Second
	}
	if time.Since(t.accessChecked) < interval {
		return nil
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "eviction"},
	}}
	if err := t.API.Create(ctx, review); err != nil {
		return fmt.Errorf("asking whether winfit may evict: %w", err)
	}
	t.forbidden, t.accessChecked = !review.Status.Allowed, time.Now()
	return nil
}

// evictDue evicts for up to one tick, the oldest pods first and evenly spaced,
// so that no minute holds more than the policy allows.
func (t *term) evictDue(ctx context.Context) error {
	settings := t.view.Cluster.Config().Spec().Repair
	if !settings.Evict || t.forbidden {
		return nil
	}
	var queue []*suspect
	for _, s := range t.suspects {
		if owner := replacingOwner(s.pod); s.finding != "" && !s.spared && !s.evicted && owner != nil {
			queue = append(queue, s)
		}
	}
	slices.SortFunc(queue, func(a, b *suspect) int {
		return cmp.Or(a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.pod.UID, b.pod.UID))
	})
	end := time.Now().Add(tick)
	for _, s := range queue {
		if !t.backoffs.allow(replacingOwner(s.pod).UID, s.pod.CreationTimestamp.Time, time.Now()) {
			continue
		}
		turn := t.lastEviction.Add(time.Minute / time.Duration(settings.MaxPerMinute))
		if turn.After(end) || time.Now().After(end) {
			return nil
		}
		select {
		case <-time.After(time.Until(turn)):
		case <-ctx.Done():
			return nil
		}
		// The admin may have just turned eviction off.
		if current := t.Store.View(); current.Cluster == nil || current.Cluster.Config() != t.view.Cluster.Config() {
			return nil
		}
		if err := t.evictIfSafe(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *term) evictIfSafe(ctx context.Context, s *suspect) error {
	err := t.judge(ctx, s, true)
	s.spared = true
	owner := replacingOwner(s.pod)
	if err != nil || s.finding == "" || owner == nil {
		return err
	}
	if helps, err := t.replacementWouldStart(ctx, s.pod, owner); !helps {
		return err
	}
	// The back-off is stored first, so that it holds even if this leader dies next.
	t.backoffs = t.backoffs.after(owner.UID, s.pod.CreationTimestamp.Time, time.Now())
	if err := t.writeStatus(ctx); err != nil {
		return err
	}
	err = t.Clientset.PolicyV1().Evictions(s.pod.Namespace).Evict(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: s.pod.Namespace, Name: s.pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &s.pod.UID}},
	})
	t.lastEviction = time.Now()
	switch {
	case err == nil:
		return t.recordEviction(ctx, s, owner)
	case apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.IsTooManyRequests(err):
		// The pod has gone, or a disruption budget protects it for now.
		return nil
	case apierrors.IsForbidden(err):
		t.accessChecked = time.Time{}
	}
	return fmt.Errorf("evicting pod %s/%s: %w", s.pod.Namespace, s.pod.Name, err)
}

func (t *term) replacementWouldStart(ctx context.Context, pod *corev1.Pod, owner *metav1.OwnerReference) (bool, error) {
	next, err := nextPod(ctx, t.API, pod, owner)
	if next == nil {
		return false, err
	}
	judge, err := t.judgeOf(ctx, next, credentials.OfTemplate(next), func(j workload.Judge) []string {
		return j.Lookups(workload.Workload{Pod: next})
	})
	enforced := judge.Cluster.Examine(pod, judge.NamespaceLabels).Settings().Mode == v1alpha1.ModeEnforce
	return err == nil && enforced && judge.WouldStart(next), err
}

func (t *term) recordEviction(ctx context.Context, s *suspect, owner *metav1.OwnerReference) error {
	t.Metrics.Evictions.Inc()
	t.Log.Info("evicted a stranded pod", "namespace", s.pod.Namespace, "pod", s.pod.Name)
	s.evicted, s.finding = true, ""
	return t.record(ctx, event{
		regarding: corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: s.pod.Namespace, Name: owner.Name, UID: owner.UID},
		related:   new(referenceTo(s.pod)),
		kind:      corev1.EventTypeNormal, reason: "EvictedStrandedPod", once: string(s.pod.UID),
		note: fmt.Sprintf("evicted the pod %s, which could not start where it was, so that its replacement is placed afresh", s.pod.Name),
	})
}
