package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/simnode"
)

// get returns the zero object for one that does not exist.
func get[T any, P interface {
	*T
	client.Object
}](e *env, namespace, name string) *T {
	object := new(T)
	e.must(client.IgnoreNotFound(e.Client.Get(e.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, P(object))))
	return object
}

func (e *env) create(objects ...client.Object) {
	e.t.Helper()
	for _, object := range objects {
		e.must(e.Client.Create(e.t.Context(), object))
	}
}

func templateOf(name, overlay string, images ...string) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	pod := fixture.Pod(`metadata: {name: "", namespace: "", labels: {app: `+name+`}}`, images...)
	fixture.Overlay(pod, overlay)
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}, corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func deployment(name string, replicas int32, overlay string, images ...string) *appsv1.Deployment {
	d := &appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{Replicas: &replicas}}
	d.Spec.Selector, d.Spec.Template = templateOf(name, overlay, images...)
	return d
}

func daemonSet(name, overlay string, images ...string) *appsv1.DaemonSet {
	d := &appsv1.DaemonSet{ObjectMeta: named(name)}
	d.Spec.Selector, d.Spec.Template = templateOf(name, overlay, images...)
	return d
}

func barePod(name, overlay string, images ...string) *corev1.Pod {
	_, template := templateOf(name, overlay, images...)
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = name, cmp.Or(pod.Namespace, namespace)
	return pod
}

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

// warned returns the warnings of what a function does with a client.
func (e *env) warned(do func(client.Client) error) ([]string, error) {
	var heard warnings
	config := rest.CopyConfig(e.Config)
	config.WarningHandler = &heard
	err := do(fixture.Must(client.New(config, client.Options{Scheme: e.Client.Scheme(), Mapper: e.Client.RESTMapper()})))
	return heard, err
}

// admitted returns a pod as the API server would store it.
func (e *env) admitted(pod *corev1.Pod) (*corev1.Pod, error) {
	pod = pod.DeepCopy()
	if err := e.Client.Create(e.t.Context(), pod, client.DryRunAll); err != nil {
		return nil, err
	}
	return pod, nil
}

func (e *env) classOf(pod *corev1.Pod) func() (string, error) {
	return func() (string, error) {
		admitted, err := e.admitted(pod)
		if err != nil {
			return "", err
		}
		return *cmp.Or(admitted.Spec.RuntimeClassName, new("")), nil
	}
}

func (e *env) pods(app string) []corev1.Pod {
	var list corev1.PodList
	e.must(e.Client.List(e.t.Context(), &list, client.MatchingLabels{"app": app}))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// states describes an app's pods, such as "Running win-2022 windows-2022" or "Pending windows".
func (e *env) states(app string) func() []string {
	return func() (states []string) {
		for _, pod := range e.pods(app) {
			state := "Pending"
			if started, whyNot := simnode.Started(&pod); started {
				state = "Running"
			} else if whyNot != "" {
				state, _, _ = strings.Cut(whyNot, ":")
			}
			states = append(states, strings.Join(strings.Fields(fmt.Sprintln(state, pod.Spec.NodeName, *cmp.Or(pod.Spec.RuntimeClassName, new("")))), " "))
		}
		return states
	}
}

func times(count int, state string) OmegaMatcher { return And(HaveLen(count), HaveEach(state)) }

func (e *env) classes() (names []string) {
	var list nodev1.RuntimeClassList
	e.must(e.Client.List(e.t.Context(), &list))
	for _, class := range list.Items {
		names = append(names, class.Name)
	}
	return names
}

func (e *env) policy() *v1alpha1.RuntimeClassPolicy {
	return get[v1alpha1.RuntimeClassPolicy](e, "", v1alpha1.PolicyName)
}

func (e *env) status() v1alpha1.PolicyStatus { return e.policy().Status }

func haveCondition(kind, says string) OmegaMatcher {
	return HaveField("Conditions", ContainElement(And(HaveField("Type", kind), HaveField("Message", ContainSubstring(says)))))
}

func (e *env) events(reason string) func() []eventsv1.Event {
	return func() []eventsv1.Event {
		var list eventsv1.EventList
		e.must(e.Client.List(e.t.Context(), &list, client.MatchingFields{"reason": reason}))
		return list.Items
	}
}

// writes returns winfit's writes to one resource, or all but those to its Lease.
func (e *env) writes(resource string) func() []string {
	return func() []string {
		return slices.DeleteFunc(fixture.Must(e.Writes()), func(write string) bool {
			written := strings.Fields(write)[1]
			return written == "leases" || resource != "" && written != resource
		})
	}
}
