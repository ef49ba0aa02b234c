package verify

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/test/support/fixture"
)

// The simulated kubelet writes no events, and has no slow pulls. These are the words of kubelet, containerd and hcsshim.
func TestOnlyKnownWordsAreAResult(t *testing.T) {
	state := func(text string) string { return "status: {containerStatuses: [{name: a, state: {" + text + "}}]}" }
	backOff := state(`waiting: {reason: ImagePullBackOff, message: Back-off pulling image}`)
	for name, c := range map[string]struct {
		status, reason, event string
		observed              Result
		cause                 Cause
	}{
		"it ran":            {status: state("terminated: {exitCode: 0}"), observed: Starts},
		"a slow pull":       {status: state("waiting: {reason: ContainerCreating}"), observed: NotTested, cause: TooSlow},
		"no room":           {status: "status: {phase: Failed, reason: OutOfmemory}", observed: NotTested, cause: NotAdmitted},
		"a blocked pull":    {status: backOff, reason: "Failed", event: "Failed to pull image: dial tcp: i/o timeout", observed: NotTested, cause: OtherFault},
		"no event yet":      {status: backOff, observed: NotTested, cause: TooSlow},
		"the network":       {reason: "FailedCreatePodSandBox", event: "failed to setup network for sandbox", observed: NotTested, cause: TooSlow},
		"a refused pull":    {status: backOff, reason: "Failed", event: "no match for platform in manifest: not found", observed: Fails, cause: ImageRefused},
		"an old pause":      {reason: "FailedCreatePodSandBox", event: "failed to get sandbox image: no match for platform in manifest", observed: Fails, cause: PauseRefused},
		"a missing handler": {reason: "FailedCreatePodSandBox", event: `no runtime for "runhcs-wcow-hypervisor" is configured`, observed: Fails, cause: HandlerMissing},
		"a refused start": {
			status: state("terminated: {exitCode: 128, message: The container operating system does not match the host operating system.}"), observed: Fails, cause: ImageRefused,
		},
	} {
		trial := &Trial{Predicted: Starts, Observed: NotTested}
		var events []corev1.Event
		if c.event != "" {
			events = append(events, corev1.Event{Type: corev1.EventTypeWarning, Reason: c.reason, Message: c.event})
		}
		isOver := trial.observe(fixture.Pod(c.status, "image"), events)
		NewWithT(t).Expect(trial).To(And(HaveField("Observed", c.observed), HaveField("Cause", c.cause)), name)
		NewWithT(t).Expect(isOver).To(Equal(c.cause != TooSlow), name)
	}
}

func TestAFailureForAnotherReasonIsNoAgreement(t *testing.T) {
	trial, began := &Trial{Predicted: Fails, Observed: NotTested, node: fixture.Node("2022")}, metav1.Now()
	event := corev1.Event{Type: corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Message: "no runtime for it is configured"}
	NewWithT(t).Expect(trial.observe(fixture.Pod("", "image"), []corev1.Event{event})).To(BeTrue())
	NewWithT(t).Expect(trial).To(And(HaveField("Observed", NotTested), HaveField("Cause", HandlerMissing)))

	event.Message, event.FirstTimestamp, event.LastTimestamp = "failed to setup network", began, metav1.NewTime(began.Add(2*lastingError))
	NewWithT(t).Expect(trial.observe(fixture.Pod("", "image"), []corev1.Event{event})).To(BeTrue())
	NewWithT(t).Expect(trial).To(And(HaveField("Observed", NotTested), HaveField("Cause", OtherFault)))
}

func TestEachClassMustStartAPod(t *testing.T) {
	started := &Trial{Class: "windows", Predicted: Starts, Observed: Starts}
	for cause, passes := range map[Cause]bool{TooSlow: false, OtherFault: false, NotAdmitted: false, NodeClosed: true} {
		report := Report{Items: []*Trial{started, {Class: "windows-2022-hyperv", Predicted: Starts, Observed: NotTested, Cause: cause}}}
		NewWithT(t).Expect(report.Passes()).To(Equal(passes), string(cause))
	}
	oneOfTwo := Report{Items: []*Trial{started, {Class: "windows", Predicted: Starts, Observed: NotTested, Cause: TooSlow}}}
	NewWithT(t).Expect(oneOfTwo.Passes()).To(BeTrue())
}
