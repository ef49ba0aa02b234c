package repair

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/policystatus"
)

type event struct {
	regarding          corev1.ObjectReference
	related            *corev1.ObjectReference
	kind, reason, note string
	// key identifies the event among those of its reason, so that it is written only once.
	key string
}

// period counts the half hours of a pod's life, from 1. Every leader counts them alike.
type period int32

func (l *leaderState) periodOf(pod *corev1.Pod) period {
	return period(l.Clock.Since(pod.CreationTimestamp.Time)/(30*time.Minute)) + 1
}

// keyFor returns the key of a pod's event in this period.
func (p period) keyFor(pod *corev1.Pod) string {
	return fmt.Sprint(pod.UID, " ", p)
}

// record names an event by its content, so that a new leader cannot repeat it.
// client-go's recorder names events by the time, and drops some in a burst.
func (l *leaderState) record(ctx context.Context, e event) error {
	id := sha256.Sum256([]byte(e.reason + e.key))
	return client.IgnoreAlreadyExists(l.API.Create(ctx, &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: cmp.Or(e.regarding.Namespace, metav1.NamespaceDefault), Name: fmt.Sprintf("winfit.%x", id[:16])},
		EventTime:           metav1.NewMicroTime(l.Clock.Now()),
		ReportingController: "winfit",
		ReportingInstance:   "winfit",
		Action:              "Repair",
		Regarding:           e.regarding,
		Related:             e.related,
		Type:                e.kind,
		Reason:              e.reason,
		Note:                policystatus.Note(e.note),
	}))
}

func referenceTo(pod *corev1.Pod) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}
