package repair

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
	"github.com/winfit/winfit/test/support/fakeapi"
	. "github.com/winfit/winfit/test/support/fixture"
)

// evicting is the default policy.
const evicting = ""

// rig is a leaderState whose steps a test takes one by one, on a clock that it moves.
type rig struct {
	*WithT
	*leaderState
	t       *testing.T
	clock   *clocktesting.FakeClock
	policy  *v1alpha1.RuntimeClassPolicy
	current *live.Snapshot
	// repushed holds the fixture images that tags now point to. Only a fresh look-up sees them.
	repushed map[string]string
	refusal  func(pod string) error
	evicted  []string
	lookups  int
}

func newRig(t *testing.T, spec string, nodes ...*corev1.Node) *rig {
	r := &rig{
		WithT: NewWithT(t), t: t, clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second)),
		policy: fakeapi.Policy(spec), repushed: map[string]string{}, refusal: func(string) error { return nil },
	}
	api := interceptor.NewClient(fakeapi.New(r.policy), interceptor.Funcs{
		Create: func(ctx context.Context, api client.WithWatch, object client.Object, options ...client.CreateOption) error {
			if review, ok := object.(*authorizationv1.SelfSubjectAccessReview); ok {
				review.Status.Allowed = true
				return nil
			}
			return api.Create(ctx, object, options...)
		},
	})
	controller := &Controller{
		API: api, Recorder: &events.FakeRecorder{}, LookupTimeout: time.Minute, Clock: r.clock, Metrics: metrics.New(prometheus.NewRegistry()), Log: logr.Discard(),
	}
	r.leaderState = controller.newLeaderState(deps{
		snapshot:  func() *live.Snapshot { return r.current },
		namespace: func(context.Context, string) (*corev1.Namespace, error) { return &corev1.Namespace{}, nil },
		eachPod:   func(context.Context, string, func(*corev1.Pod)) error { return nil },
		lookup:    r.answer,
		evict: func(_ context.Context, eviction *policyv1.Eviction) error {
			r.Expect(eviction.DeleteOptions.Preconditions).To(HaveField("ResourceVersion", HaveValue(Not(BeEmpty()))))
			err := r.refusal(eviction.Name)
			if err == nil {
				r.evicted = append(r.evicted, eviction.Name)
			}
			return err
		},
	})
	t.Cleanup(r.stop)
	r.setNodes(nodes...)
	return r
}

func (r *rig) answer(_ context.Context, since time.Time, _ *policy.Config, images []string, _ credentials.PullSecretRefs) policy.Answers {
	r.lookups++
	answers := Answers(images)
	for tag, now := range r.repushed {
		if slices.Contains(images, tag) && !since.IsZero() {
			answers[tag] = Answers([]string{now})[now]
		}
	}
	return answers
}

func (r *rig) setNodes(nodes ...*corev1.Node) {
	matrix := runtimeclasses.Compute(compiled.New(&r.policy.Spec), nodes)
	r.current = live.NewSnapshot(live.Facts{Policy: r.policy, Nodes: nodes, Classes: matrix.Over(nil)}, "winfit-system")
}

// add stores a Pending pod of some age, with a ReplicaSet of its own.
func (r *rig) add(name string, age time.Duration, template *corev1.Pod) {
	owner := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: name}}
	owner.Spec.Template.Spec.Containers = template.Spec.Containers
	r.addOwned(name, age, template, owner)
}

// addOwned stores a Pending pod, and its controller unless that is there.
func (r *rig) addOwned(name string, age time.Duration, template *corev1.Pod, owner client.Object) {
	owner.SetNamespace("team")
	owner.SetUID(types.UID("owner-" + owner.GetName()))
	pod := template.DeepCopy()
	pod.Name, pod.UID, pod.CreationTimestamp = name, types.UID(name), metav1.NewTime(r.clock.Now().Add(-age))
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, Must(r.API.GroupVersionKindFor(owner)))}
	if owner.GetResourceVersion() == "" {
		r.Expect(r.API.Create(r.t.Context(), owner)).To(Succeed())
	}
	r.Expect(r.API.Create(r.t.Context(), pod)).To(Succeed())
	r.pendingChanged(client.ObjectKeyFromObject(pod), nil, r.keep(pod))
}

// settle takes one step of each loop, and returns how many pods were judged.
func (r *rig) settle() (judged int) {
	r.Expect(r.follow(r.t.Context())).Error().To(Succeed())
	for ; r.queue.Len() > 0; judged++ {
		r.judgeNext(r.t.Context())
	}
	r.Expect(r.act(r.t.Context())).Error().To(Succeed())
	return judged
}

// pass lets some time go by, a second at a time.
func (r *rig) pass(d time.Duration) {
	for range d / time.Second {
		r.clock.Step(time.Second)
		r.settle()
	}
}

func (r *rig) events(reason string) []eventsv1.Event {
	var list eventsv1.EventList
	r.Expect(r.API.List(r.t.Context(), &list)).To(Succeed())
	return slices.DeleteFunc(list.Items, func(e eventsv1.Event) bool { return e.Reason != reason })
}

func onNode(node, image string) *corev1.Pod { return Pod(`spec: {nodeName: "`+node+`"}`, image) }
