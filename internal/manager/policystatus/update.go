// Package policystatus writes the policy's status, which the matrix, repair and the self-check share.
package policystatus

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Change edits a status.
type Change func(*v1alpha1.PolicyStatus)

// update applies a change to the status, and writes nothing if that changes
// nothing. It returns the status that it replaced, or nil if it wrote none.
func update(ctx context.Context, api client.Client, cached *v1alpha1.RuntimeClassPolicy, change Change) (*v1alpha1.PolicyStatus, error) {
	changed := func(policy *v1alpha1.RuntimeClassPolicy) *v1alpha1.RuntimeClassPolicy {
		next := policy.DeepCopy()
		change(&next.Status)
		if equality.Semantic.DeepEqual(policy.Status, next.Status) {
			return nil
		}
		return next
	}
	if changed(cached) == nil {
		return nil, nil
	}
	var replaced *v1alpha1.PolicyStatus
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var current v1alpha1.RuntimeClassPolicy
		if err := api.Get(ctx, client.ObjectKeyFromObject(cached), &current); err != nil {
			return err
		}
		next := changed(&current)
		if next == nil || current.UID != cached.UID {
			return nil
		}
		err := api.Status().Patch(ctx, next, client.MergeFromWithOptions(&current, client.MergeFromWithOptimisticLock{}))
		if err == nil {
			replaced = &current.Status
		}
		return err
	})
	return replaced, client.IgnoreNotFound(err)
}

// Note cuts a message to what an event may hold.
func Note(message string) string { return text.Truncate(message, 1024) }
