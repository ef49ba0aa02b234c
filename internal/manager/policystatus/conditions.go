package policystatus

import (
	"cmp"
	"context"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// Problem is a condition that the policy has only while something is wrong.
type Problem struct {
	Type string
	// Reason is the Type if it is empty.
	Reason string
	// Message is empty while nothing is wrong.
	Message string
}

// Writer writes the status, and tells of each problem that comes, changes or goes with a log line and an event.
type Writer struct {
	// API must not be cached.
	API      client.Client
	Recorder events.EventRecorder
	Log      logr.Logger
	// Action is that of the events.
	Action string
}

// Write sets some problems, and makes any further change. It returns the status that it replaced, or nil if nothing changed.
func (w Writer) Write(ctx context.Context, policy *v1alpha1.RuntimeClassPolicy, problems []Problem, change Change) (*v1alpha1.PolicyStatus, error) {
	replaced, err := update(ctx, w.API, policy, func(status *v1alpha1.PolicyStatus) {
		if change != nil {
			change(status)
		}
		for _, problem := range problems {
			problem.set(status, policy.Generation)
		}
	})
	if replaced == nil {
		return nil, err
	}
	for _, problem := range problems {
		was := ptr.Deref(meta.FindStatusCondition(replaced.Conditions, problem.Type), metav1.Condition{})
		switch problem.Message {
		case was.Message:
		case "":
			w.Announce(policy, nil, corev1.EventTypeNormal, problem.Type+"Resolved", "the condition "+problem.Type+" no longer holds")
		default:
			w.Announce(policy, nil, corev1.EventTypeWarning, problem.Type, problem.Message)
		}
	}
	return replaced, err
}

// Announce logs something, and records it as an event of the policy's. related may be nil.
func (w Writer) Announce(policy *v1alpha1.RuntimeClassPolicy, related runtime.Object, eventType, reason, note string) {
	w.Log.Info(note, "reason", reason)
	w.Recorder.Eventf(policy, related, eventType, reason, w.Action, "%s", Note(note))
}

func (p Problem) set(status *v1alpha1.PolicyStatus, generation int64) {
	if p.Message == "" {
		meta.RemoveStatusCondition(&status.Conditions, p.Type)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: p.Type, Status: metav1.ConditionTrue, Reason: cmp.Or(p.Reason, p.Type), Message: p.Message, ObservedGeneration: generation,
	})
}
