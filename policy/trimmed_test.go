package policy_test

import (
	"encoding/json"
	"reflect"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/message"
	. "github.com/winfit/winfit/test/support/fixture"
)

// In production the decision gets only the fields that podfields and the informers keep.
func TestAWholePodAndATrimmedOneGetTheSameDecision(t *testing.T) {
	forAll(t, func(x trial) {
		whole := withOtherFields(x.t, x.pod)
		var decoded podfields.Pod
		Must(&decoded, json.Unmarshal(Must(json.Marshal(whole)), &decoded))
		trimmed := whole.DeepCopy()
		podfields.Trim(trimmed)
		trimmedNodes := make(nodes, len(x.nodes))
		for i, node := range x.nodes {
			trimmedNodes[i] = live.TrimNode(node)
		}
		want := Decide(x.cluster, whole, x.namespace)
		for _, pod := range []*corev1.Pod{Must(decoded.Core()), trimmed} {
			got := Decide(Cluster(x.policy, trimmedNodes...), pod, x.namespace)
			x.Expect(got.Message()).To(Equal(want.Message()))
			x.Expect(message.Each(got.Warnings)).To(Equal(message.Each(want.Warnings)))
			x.Expect(json.Marshal(injection.Patch(pod, got.Pod))).To(Equal(Must(json.Marshal(injection.Patch(whole, want.Pod)))))
		}
	})
}

// withOtherFields gives a pod a random value for one field of its spec and one of its first
// container, so that a rule that reads a field which is trimmed away makes the two decisions differ.
func withOtherFields(t *rapid.T, pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	filler := randfill.NewWithSeed(rapid.Int64().Draw(t, "seed")).NilChance(0).NumElements(1, 1).MaxDepth(6).Funcs(
		func(value *intstr.IntOrString, _ randfill.Continue) { *value = intstr.FromInt32(1) },
		func(*metav1.ObjectMeta, randfill.Continue) {},
		func(source *corev1.ImageVolumeSource, _ randfill.Continue) { source.Reference = "index:linux" },
	)
	for _, object := range []reflect.Value{reflect.ValueOf(&pod.Spec).Elem(), reflect.ValueOf(&pod.Spec.Containers[0]).Elem()} {
		field := object.Field(rapid.IntRange(0, object.NumField()-1).Draw(t, "field"))
		if _, holdsImages := field.Interface().([]corev1.Container); field.IsZero() && !holdsImages {
			filler.Fill(field.Addr().Interface())
		}
	}
	return pod
}
