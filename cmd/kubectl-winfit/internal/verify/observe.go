package verify

import (
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/podspec"
)

// Cause is why a pod failed, or was not tested.
type Cause string

// The causes of a failure.
const (
	ImageRefused   Cause = "the node refuses the image's build"
	HandlerMissing Cause = "the node lacks the handler"
	PauseRefused   Cause = "the node's pause image does not suit it"
	VMFailed       Cause = "the VM does not start"
)

// The causes of no result.
const (
	NotRun      Cause = "it was not run"
	NodeClosed  Cause = "the node is cordoned or not Ready"
	ImageUnread Cause = "the digest to pin could not be read"
	NotAdmitted Cause = "the pod was refused, or the node has no room"
	TooSlow     Cause = "it had not started in time"
	OtherFault  Cause = "it failed for another reason"
)

// lastingError lets one pass, as on EKS while a pod has no address yet.
const lastingError = 2 * time.Minute

// observe reports whether the trial is over. Only words that are known to be about a build or a handler make a result.
func (t *Trial) observe(pod *corev1.Pod, events []corev1.Event) (isOver bool) {
	state := podspec.StateOf(pod, pod.Spec.Containers[0].Name)
	if podspec.HasStarted(state) {
		t.Observed = Starts
		t.Cause = ""
		t.Message = ""
		return true
	}
	// A pull's error soon leaves the status, and a sandbox's is never there.
	said := slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool { return e.InvolvedObject.UID != pod.UID || e.Type != corev1.EventTypeWarning })
	if state.Waiting != nil {
		said = append(said, corev1.Event{Message: state.Waiting.Message})
	} else if state.Terminated != nil {
		said = append(said, corev1.Event{Message: state.Terminated.Message})
	}
	t.Cause = TooSlow
	keepsFailing := false
	for _, event := range said {
		if event.Message != "" {
			t.Message = event.Message
		}
		if cause := causeOf(event); cause != "" {
			t.failWith(cause)
			return true
		}
		if event.LastTimestamp.Sub(event.FirstTimestamp.Time) > lastingError {
			keepsFailing = true
		}
	}
	isBackingOff := state.Waiting != nil && state.Waiting.Reason == "ImagePullBackOff"
	switch {
	case keepsFailing, state.Terminated != nil, isBackingOff && len(said) > 1:
		t.Cause = OtherFault
	case pod.Status.Phase == corev1.PodFailed:
		t.Cause = NotAdmitted
		t.Message = pod.Status.Message
	}
	return t.Cause != TooSlow
}

// failWith gives no result if the image's build was to be refused, and the node never came to try it.
func (t *Trial) failWith(cause Cause) {
	t.Cause = cause
	if t.Predicted == Starts || cause == ImageRefused || nodespec.LacksHandler(t.node, t.class.Handler) {
		t.Observed = Fails
	}
}

func causeOf(event corev1.Event) Cause {
	says := func(pattern string) bool { return regexp.MustCompile("(?i)" + pattern).MatchString(event.Message) }
	isMismatch := says(`no match for platform|does not match the host|HCS_E_IMAGE_MISMATCH|0xc0370101`)
	switch inSandbox := event.Reason == "FailedCreatePodSandBox"; {
	case says(`no runtime for|RuntimeHandler .* not supported`):
		return HandlerMissing
	case inSandbox && isMismatch:
		return PauseRefused
	case isMismatch:
		return ImageRefused
	case inSandbox && says(`hypervisor is not running|required feature is not installed|0xc0351000|0xc0370102`):
		return VMFailed
	default:
		return ""
	}
}
