package live

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/test/support/fakeapi"
	. "github.com/winfit/winfit/test/support/fixture"
)

// story is a store whose snapshots a test makes.
type story struct {
	*Store
	facts Facts
	now   time.Time
}

func newStory() *story {
	s := &story{Store: &Store{}, now: time.Now(), facts: Facts{Policy: fakeapi.Policy(HyperVPolicy), Nodes: []*corev1.Node{Node("2019"), Node("2022", OffersHyperV)}}}
	s.snapshot.Store(NewSnapshot(s.facts, ""))
	s.reconcile()
	return s
}

func (s *story) publish() {
	previous := s.Snapshot()
	s.snapshot.Store(previous.next(s.facts, "", false, s.now))
	close(previous.outdated)
}

func (s *story) reconcile() {
	s.facts.Classes = s.Snapshot().Matrix.Over(s.facts.Classes)
	s.publish()
}

func (s *story) edit(spec string) {
	edited := fakeapi.Policy(spec)
	edited.Generation = s.facts.Policy.Generation + 1
	s.facts.Policy = edited
	s.publish()
}

// admit returns a pod's class, and whether the pod waited. If it does, something else happens meanwhile.
func (s *story) admit(pod *corev1.Pod, meanwhile func(deadline context.CancelFunc)) (class string, waited bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	decide := func(cluster *policy.Cluster) policy.Decision { return Decide(cluster, pod, nil) }
	cluster := s.Settled(onWait{ctx, func() {
		if !waited {
			waited = true
			meanwhile(cancel)
		}
	}}, decide)
	return ptr.Deref(decide(cluster).Pod.Spec.RuntimeClassName, ""), waited
}

// onWait calls a function when something is about to wait for it.
type onWait struct {
	context.Context //nolint:containedctx // it is one
	call            func()
}

func (c onWait) Done() <-chan struct{} {
	c.call()
	return c.Context.Done()
}

func (s *story) classAtOnce(t *testing.T, pod *corev1.Pod) string {
	class, waited := s.admit(pod, func(deadline context.CancelFunc) { deadline() })
	NewWithT(t).Expect(waited).To(BeFalse())
	return class
}

func inProcess() *corev1.Pod { return Pod("", "index:2019") }
func inVM() *corev1.Pod      { return Pod(AsksHyperV, "index:2022") }

func TestAnEditTakesEffectOnceItsClassesExist(t *testing.T) {
	g, s := NewWithT(t), newStory()
	s.edit(HyperVPolicy + "\nclasses: {prefix: win}")
	g.Expect(s.classAtOnce(t, inProcess())).To(Equal("windows-2019"))
	g.Expect(s.classAtOnce(t, inVM())).To(Equal("windows-2022-hyperv"))
	s.reconcile()
	g.Expect(s.classAtOnce(t, inVM())).To(Equal("win-2022-hyperv"))

	t.Log("An edit whose classes never come takes effect all the same.")
	s.edit("{mode: Disabled, classes: {prefix: never}}")
	g.Expect(s.classAtOnce(t, inProcess())).To(Equal("win-2019"))
	s.now = s.now.Add(longestHold)
	s.publish()
	g.Expect(s.classAtOnce(t, inProcess())).To(BeEmpty())
}

func TestAClassThatMustBeReplacedIsNotInjected(t *testing.T) {
	g, s := NewWithT(t), newStory()
	s.edit(HyperVPolicy + "\nclasses: {processHandler: house}")
	g.Expect(s.classAtOnce(t, inProcess())).To(BeEmpty())

	for _, field := range []string{"handler: other", "overhead: {memory: 1Gi}"} {
		s = newStory()
		s.edit(`hyperV: {nodeSelector: {hyperv: "yes"}, ` + field + "}")
		g.Expect(s.classAtOnce(t, inProcess())).To(Equal("windows-2019"))
		class, _ := s.admit(inVM(), func(deadline context.CancelFunc) { deadline() })
		g.Expect(class).To(BeEmpty(), field)
		g.Expect(Decide(s.Snapshot().Admitting(), inVM(), nil).Refused).To(BeTrue(), "it never loses its isolation")

		class, waited := s.admit(inVM(), func(context.CancelFunc) { s.reconcile(); s.settle() })
		g.Expect(waited).To(BeTrue())
		g.Expect(class).To(Equal("windows-2022-hyperv"), field)
	}
}

func (s *story) settle() {
	s.now = s.now.Add(settleTime)
	s.publish()
}

func TestAChangedClassSettlesBeforeItIsInjected(t *testing.T) {
	for name, between := range map[string]func(*story){
		"updated":                   func(*story) {},
		"deleted and created again": func(s *story) { s.facts.Classes = nil; s.publish() },
	} {
		g, s := NewWithT(t), newStory()
		s.edit(`hyperV: {nodeSelector: {hyperv: "yes"}, overhead: {memory: 1Gi}}`)
		between(s)
		s.reconcile()
		g.Expect(Decide(s.Snapshot().Admitting(), inVM(), nil).Pod.Spec.RuntimeClassName).To(BeNil(), name)
		g.Expect(s.Snapshot().hasExpired(s.now.Add(settleTime - 1))).To(BeFalse())
		g.Expect(s.Snapshot().hasExpired(s.now.Add(settleTime))).To(BeTrue())

		class, waited := s.admit(inVM(), func(context.CancelFunc) { s.settle() })
		g.Expect(waited).To(BeTrue(), name)
		g.Expect(class).To(Equal("windows-2022-hyperv"), name)
		g.Expect(s.Snapshot().IsSettling()).To(BeFalse())
	}
}

func TestAStaleViewInjectsNoClassThatAPodCanDoWithout(t *testing.T) {
	g, s := NewWithT(t), newStory()
	earlier := Decide(s.Snapshot().Admitting(), inProcess(), nil).Pod
	s.facts.Stale = true
	s.publish()
	for _, pod := range []*corev1.Pod{inProcess(), earlier} {
		g.Expect(s.classAtOnce(t, pod)).To(BeEmpty())
		g.Expect(Decide(s.Snapshot().Admitting(), pod, nil).Pod.Spec.Affinity).NotTo(BeNil())
	}
	class, waited := s.admit(inVM(), func(deadline context.CancelFunc) { deadline() })
	g.Expect(waited).To(BeTrue())
	g.Expect(class).To(Equal("windows-2022-hyperv"))
}
