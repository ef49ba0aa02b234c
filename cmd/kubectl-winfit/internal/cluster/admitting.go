package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/winfit/winfit/internal/kube/probe"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// CheckAdmission finds out whether winfit is admitting pods in a live cluster, and puts any other answer first among the notes.
func (s *State) CheckAdmission(ctx context.Context) {
	if !s.IsLive() {
		return
	}
	var note string
	switch why, err := s.whyNotAdmitting(ctx); {
	case why != "":
		s.IsAbsent = true
		note = "winfit is not admitting pods: " + why
	case err == nil:
		return
	case errors.Is(err, probe.ErrNotAsked) && s.Stored != nil:
		note = "winfit is taken to be running, by its configuration and the policy's status; an outage of every replica would show only in an admin's run"
	case apierrors.IsForbidden(err):
		note = "you may not find out whether winfit is admitting pods" + readerHint
	default:
		note = fmt.Sprintf("whether winfit is admitting pods could not be found out: %v", err)
	}
	s.Notes = slices.Insert(s.Notes, 0, note)
}

// whyNotAdmitting returns an error if it knows of no fault, and could not make the dry run.
func (s *State) whyNotAdmitting(ctx context.Context) (string, error) {
	fault, err := probe.Webhook(ctx, s.api)
	switch {
	case fault != nil && fault.Cause == probe.ConfigurationMissing && s.Stored == nil:
		return "it is not installed", nil
	case fault != nil:
		return fault.Message, nil
	case err == nil, s.Stored == nil:
		return "", err
	}
	// The manager's own check is all that is left to go by.
	if reported := meta.FindStatusCondition(s.Stored.Status.Conditions, v1alpha1.ConditionWebhookUnreachable); reported != nil {
		return reported.Message, nil
	}
	return "", err
}

// WithoutWinfit returns a policy that places nothing, and still says what images hold and where they run.
func WithoutWinfit(spec *v1alpha1.PolicySpec) *v1alpha1.PolicySpec {
	off := cmp.Or(spec, &v1alpha1.PolicySpec{}).DeepCopy()
	off.Mode = v1alpha1.ModeDisabled
	off.Rules = nil
	return off
}
