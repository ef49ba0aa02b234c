package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/runtimeclasses"
)

// handover is how long a class stays as it is once it must be replaced. Every replica stops
// injecting it on seeing that, and the pods that already have it get through admission.
const handover = time.Second

// withdrawal has the policy's generation, since an edit in between may have put the class back in use.
type withdrawal struct {
	class      string
	generation int64
}

func (p *reconciliation) apply(ctx context.Context) error {
	waiting := p.awaitingHandover()
	var errs []error
	for _, entry := range p.matrix.Entries {
		if waiting[entry.Name] {
			continue
		}
		if err := p.converge(ctx, p.snapshot.Cluster.RuntimeClassNamed(entry.Name), &entry); !isStale(err) && err != nil {
			errs = append(errs, fmt.Errorf("class %s: %w", entry.Name, err))
		}
	}
	return errors.Join(errs...)
}

// awaitingHandover returns the classes that must be replaced, but not yet.
func (p *reconciliation) awaitingHandover() map[string]bool {
	waiting := map[string]bool{}
	withdrawn := map[withdrawal]time.Time{}
	for _, entry := range p.matrix.Entries {
		if !p.snapshot.StateOf(&entry).NeedsReplacing() {
			continue
		}
		key := withdrawal{entry.Name, p.snapshot.Policy.Generation}
		since := cmp.Or(p.withdrawn[key], p.now)
		// Until the new policy is in force, replicas inject the class by the old one.
		if p.snapshot.IsInForce() {
			withdrawn[key] = since
		}
		if wait := since.Add(handover).Sub(p.now); wait > 0 {
			waiting[entry.Name] = true
			p.unsettled = true
			p.dueIn(wait)
		}
	}
	p.withdrawn = withdrawn
	return waiting
}

// isStale reports whether a write failed only because the snapshot was behind. The next snapshot corrects that.
func isStale(err error) bool {
	stale := []metav1.StatusReason{metav1.StatusReasonConflict, metav1.StatusReasonAlreadyExists, metav1.StatusReasonNotFound}
	return slices.Contains(stale, apierrors.ReasonForError(err))
}

// converge writes with the version that it saw, so that it can never change a
// class that has just ceased to be winfit's. Server-side apply would do that,
// and would keep fields that someone else added.
func (p *reconciliation) converge(ctx context.Context, have *nodev1.RuntimeClass, entry *runtimeclasses.Entry) error {
	var err error
	var reason, note string
	want := entry.Over(have)
	switch entry.StateOf(have) {
	case classstate.Current:
		return nil
	case classstate.Foreign, classstate.WouldLose:
		p.clashes = append(p.clashes, have.Name)
		p.clashReasons = append(p.clashReasons, entry.ClashWith(have))
		return nil
	case classstate.Terminating:
		p.terminating = append(p.terminating, have.Name)
		return nil
	case classstate.Missing:
		reason = "ClassCreated"
		note = "created the RuntimeClass " + want.Name
		err = p.API.Create(ctx, want)
	case classstate.WrongHandler:
		reason = "ClassReplaced"
		note = fmt.Sprintf("replaced the RuntimeClass %s, to change its handler to %s", want.Name, want.Handler)
		if err = p.delete(ctx, have); err == nil {
			err = p.API.Create(ctx, want)
		}
	case classstate.WrongSelector, classstate.WrongOverhead, classstate.Outdated:
		reason = "ClassUpdated"
		note = "updated the RuntimeClass " + want.Name
		err = p.API.Update(ctx, want)
	}
	p.unsettled = true
	if err == nil {
		p.announce(want, reason, note)
	}
	return err
}

func (p *reconciliation) delete(ctx context.Context, class *nodev1.RuntimeClass) error {
	return p.API.Delete(ctx, class.DeepCopy(), client.Preconditions{UID: &class.UID, ResourceVersion: &class.ResourceVersion})
}
