package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/internal/kube/probe"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// CheckAdmission finds out whether winfit is admitting pods in a live cluster, and puts any other answer first among the notes.
func (s *State) CheckAdmission(ctx context.Context) {
	if !s.IsLive() {
		return
	}
	switch why, err := s.whyNotAdmitting(ctx); {
	case why != "":
		s.IsAbsent = true
		s.Notes = slices.Insert(s.Notes, 0, "winfit is not admitting pods: "+why)
	case apierrors.IsForbidden(err):
		s.Notes = slices.Insert(s.Notes, 0, "you may not find out whether winfit is admitting pods"+readerHint)
	case err != nil:
		s.Notes = slices.Insert(s.Notes, 0, fmt.Sprintf("whether winfit is admitting pods could not be found out: %v", err))
	}
}

func (s *State) whyNotAdmitting(ctx context.Context) (string, error) {
	fault, err := probe.Webhook(ctx, s.api)
	switch {
	case fault == nil && !errors.Is(err, probe.ErrNotAsked):
		return "", err
	case fault == nil:
		// Its configuration is in order, so the manager's own check is all that is left to go by.
		if s.Stored == nil {
			return "", err
		}
		return ptr.Deref(meta.FindStatusCondition(s.Stored.Status.Conditions, v1alpha1.ConditionWebhookUnreachable), metav1.Condition{}).Message, nil
	case fault.Cause == probe.ConfigurationMissing && s.Stored == nil:
		return "it is not installed", nil
	default:
		return fault.Message, nil
	}
}

// WithoutWinfit returns a policy that places nothing, and still says what images hold and where they run.
func WithoutWinfit(spec *v1alpha1.PolicySpec) *v1alpha1.PolicySpec {
	off := cmp.Or(spec, &v1alpha1.PolicySpec{}).DeepCopy()
	off.Mode = v1alpha1.ModeDisabled
	off.Rules = nil
	return off
}
