package reconciler

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fakeapi"
	. "github.com/winfit/winfit/test/support/fixture"
)

// rig is a reconciler whose passes a test makes one by one, on a clock that it moves.
type rig struct {
	*WithT
	*Reconciler
	t     *testing.T
	clock *clocktesting.FakeClock
	nodes []*corev1.Node
	pods  []*corev1.Pod
	stale bool
}

func newRig(t *testing.T, spec string, nodes ...*corev1.Node) *rig {
	r := &rig{WithT: NewWithT(t), t: t, clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second)), nodes: nodes}
	r.Reconciler = &Reconciler{API: fakeapi.New(fakeapi.Policy(spec)), Recorder: &events.FakeRecorder{}, Log: logr.Discard(), inUse: map[string]time.Time{}}
	r.passAfter(0)
	r.passAfter(0)
	return r
}

func (r *rig) policy() *v1alpha1.RuntimeClassPolicy {
	var stored v1alpha1.RuntimeClassPolicy
	return Must(&stored, r.API.Get(r.t.Context(), client.ObjectKey{Name: v1alpha1.PolicyName}, &stored))
}

func (r *rig) edit(spec string) {
	edited := r.policy()
	edited.Spec, edited.Generation = *Spec(spec), edited.Generation+1
	r.Expect(r.API.Update(r.t.Context(), edited)).To(Succeed())
}

func (r *rig) classes() (classes []*nodev1.RuntimeClass) {
	var list nodev1.RuntimeClassList
	r.Expect(r.API.List(r.t.Context(), &list)).To(Succeed())
	for _, class := range list.Items {
		classes = append(classes, &class)
	}
	return classes
}

// passAfter returns how soon the pass wants another.
func (r *rig) passAfter(d time.Duration) time.Duration {
	r.clock.Step(d)
	p := &reconciliation{
		Reconciler: r.Reconciler, now: r.clock.Now(), due: math.MaxInt64,
		snapshot: live.NewSnapshot(live.Facts{Policy: r.policy(), Nodes: r.nodes, Classes: r.classes(), Stale: r.stale}, ""),
		eachPod: func(_ context.Context, _ string, visit func(*corev1.Pod)) error {
			for _, pod := range r.pods {
				visit(pod)
			}
			return nil
		},
	}
	r.Expect(p.reconcile(r.t.Context())).To(Succeed())
	return p.due
}

func TestAClassIsReplacedOnlyAfterTheHandover(t *testing.T) {
	r := newRig(t, "classes: {processHandler: old}", Node("2022"))
	r.edit("classes: {processHandler: first}")
	r.Expect(r.passAfter(0)).To(Equal(handover))
	r.passAfter(handover / 2)

	t.Log("Another edit starts it again.")
	r.edit("classes: {processHandler: second}")
	r.passAfter(0)
	r.passAfter(handover - time.Millisecond)
	r.Expect(r.classes()).To(HaveEach(HaveField("Handler", "old")))
	r.Expect(r.policy().Status.ObservedGeneration).To(BeEquivalentTo(1))

	r.passAfter(time.Millisecond)
	r.Expect(r.classes()).To(HaveEach(HaveField("Handler", "second")))
	r.passAfter(0)
	r.Expect(r.policy().Status.ObservedGeneration).To(BeEquivalentTo(3))
}

func TestATolerationNeedsNoHandover(t *testing.T) {
	r := newRig(t, "", Node("2022"))
	r.edit("classes: {tolerations: [{key: house}]}")
	r.passAfter(0)
	r.Expect(r.classes()).To(HaveEach(HaveField("Scheduling.Tolerations", ContainElement(HaveField("Key", "house")))))
}

func TestAClassIsRetiredAfterTheHandoverAndItsLastPod(t *testing.T) {
	r := newRig(t, "classes: {retireAfter: 0s}", NodesOf("2019", "2022")...)
	r.nodes, r.pods = nil, []*corev1.Pod{Pod("spec: {runtimeClassName: windows-2019}")}
	r.passAfter(0)
	r.passAfter(handover)
	r.Expect(r.classes()).To(HaveLen(3))
	again := r.passAfter(time.Second)
	r.Expect(r.classes()).To(HaveExactElements(HaveField("Name", "windows"), HaveField("Name", "windows-2019")))
	r.pods = nil
	r.passAfter(again)
	r.Expect(r.classes()).To(HaveLen(1))
}

func TestAStaleViewWritesNothing(t *testing.T) {
	r := newRig(t, "", Node("2022"))
	r.nodes, r.stale = NodesOf("2019"), true
	before := r.classes()
	r.passAfter(time.Hour)
	r.Expect(r.classes()).To(Equal(before))
}

func TestAClassThatIsTakenOverIsNotRetired(t *testing.T) {
	r := newRig(t, "{classes: {retireAfter: 0s}, rules: [{name: r, takeOver: {classes: [windows-2019]}}]}", NodesOf("2019", "2022")...)
	r.nodes = nil
	r.passAfter(0)
	r.passAfter(time.Hour)
	r.Expect(r.classes()).To(ConsistOf(HaveField("Name", "windows"), HaveField("Name", "windows-2019")))
}

// handOver creates the class windows-2019, with winfit's label, beside a node of that build.
func (r *rig) handOver(overlay string) *nodev1.RuntimeClass {
	class := Overlay(Overlay(&nodev1.RuntimeClass{}, `{metadata: {name: windows-2019, labels: {app.kubernetes.io/managed-by: winfit}},
	  handler: runhcs-wcow-process, scheduling: {nodeSelector: {kubernetes.io/os: windows}}}`), overlay)
	r.Expect(r.API.Create(r.t.Context(), class)).To(Succeed())
	r.nodes = NodesOf("2019")
	for range 3 {
		r.passAfter(handover)
	}
	return class
}

func TestAHandedOverClassThatWouldLoseSomethingStaysAsItIs(t *testing.T) {
	for overlay, lost := range map[string]string{
		`handler: theirs`:                                                 "its handler theirs",
		`scheduling: {nodeSelector: {team: a}}`:                           "its selector team=a",
		`scheduling: {nodeSelector: {kubernetes.io/arch: arm64}}`:         "its selector kubernetes.io/arch=arm64",
		`scheduling: {tolerations: [{key: dedicated, operator: Exists}]}`: "its toleration for dedicated",
		`overhead: {podFixed: {cpu: 1}}`:                                  "its overhead of cpu",
		`{overhead: {podFixed: {cpu: 1}}, metadata: {annotations: {winfit.io/created-as: windows-2022}}}`: "its overhead",
	} {
		r := newRig(t, "")
		theirs := r.handOver(overlay)
		r.Expect(r.classes()).To(ContainElement(HaveField("ResourceVersion", theirs.ResourceVersion)), overlay)
		r.Expect(r.classes()[1].Scheduling).To(Equal(theirs.Scheduling), overlay)
		r.Expect(r.policy().Status.Conditions).To(ContainElement(HaveField("Message",
			And(ContainSubstring(lost), ContainSubstring("classes.tolerations"), ContainSubstring("classes.prefix"), Not(ContainSubstring("kubectl label"))))))
		cluster := policy.NewCluster(Config(""), "", r.nodes, r.classes())
		r.Expect(Decide(cluster, Pod("", "index:2019"), nil).Pod.Spec.RuntimeClassName).To(HaveValue(Equal("windows")), overlay)
	}
}

func TestAHandedOverClassThatLosesNothingIsUsedAndNeverRetired(t *testing.T) {
	r := newRig(t, "classes: {retireAfter: 0s, tolerations: [{key: dedicated, operator: Exists}]}")
	r.handOver(`scheduling: {tolerations: [{key: dedicated, value: db}]}`)
	cluster := live.NewSnapshot(live.Facts{Policy: r.policy(), Nodes: r.nodes, Classes: r.classes()}, "").Admitting()
	r.Expect(Decide(cluster, Pod("", "index:2019"), nil).Pod.Spec.RuntimeClassName).To(HaveValue(Equal("windows-2019")))

	r.nodes = nil
	r.passAfter(0)
	r.passAfter(time.Hour)
	r.Expect(r.classes()).To(ContainElement(And(HaveField("Name", "windows-2019"), HaveField("Annotations", BeEmpty()))))
}
