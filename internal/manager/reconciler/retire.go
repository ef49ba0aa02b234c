package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// retire deletes winfit's own classes that left the matrix long enough ago and that no pod
// names. Kubelet needs a pod's class each time that it re-creates the sandbox.
func (p *reconciliation) retire(ctx context.Context) error {
	if !p.snapshot.IsInForce() {
		return nil
	}
	// The mark on a class is in whole seconds.
	after := max(p.snapshot.Cluster.Config().Spec().Classes.RetireAfter.Duration, handover+time.Second)
	// Listing every pod is expensive, so a class in use is not asked about at each pass.
	recheck := min(after, 10*time.Minute)
	var overdue []*nodev1.RuntimeClass
	var errs []error
	for _, class := range p.snapshot.Classes {
		if p.matrix.Has(class.Name) {
			continue
		}
		if !classstate.IsOwn(class) || class.DeletionTimestamp != nil {
			continue
		}
		// Manifests still name such a class, though no pod does, and the API server refuses their pods without it.
		if p.snapshot.Cluster.Config().TakesOverClass(class.Name) {
			continue
		}
		since, err := time.Parse(time.RFC3339, class.Annotations[v1alpha1.UnneededSinceAnnotation])
		if err != nil {
			errs = append(errs, p.markUnneeded(ctx, class))
		} else if wait := max(since.Add(after).Sub(p.now), p.inUse[class.Name].Add(recheck).Sub(p.now)); wait > 0 {
			p.dueIn(wait)
		} else {
			overdue = append(overdue, class)
		}
	}
	if len(overdue) > 0 {
		p.dueIn(recheck)
		errs = append(errs, p.deleteUnused(ctx, overdue))
	}
	return errors.Join(slices.DeleteFunc(errs, isStale)...)
}

// markUnneeded keeps the time on the class, where a restart cannot lose it.
func (p *reconciliation) markUnneeded(ctx context.Context, class *nodev1.RuntimeClass) error {
	marked := class.DeepCopy()
	metav1.SetMetaDataAnnotation(&marked.ObjectMeta, v1alpha1.UnneededSinceAnnotation, p.now.UTC().Format(time.RFC3339))
	return p.API.Update(ctx, marked)
}

func (p *reconciliation) deleteUnused(ctx context.Context, classes []*nodev1.RuntimeClass) error {
	named := map[string]bool{}
	err := p.eachPod(ctx, "status.phase!=Succeeded,status.phase!=Failed", func(pod *corev1.Pod) {
		if pod.Spec.RuntimeClassName != nil {
			named[*pod.Spec.RuntimeClassName] = true
		}
	})
	if err != nil {
		return err
	}
	for _, class := range classes {
		if named[class.Name] {
			p.inUse[class.Name] = p.now
			continue
		}
		delete(p.inUse, class.Name)
		if err := p.delete(ctx, class); err != nil {
			return err
		}
		p.announce(class, "ClassRetired", fmt.Sprintf("deleted the RuntimeClass %s, which no node or pod needs", class.Name))
	}
	return nil
}
