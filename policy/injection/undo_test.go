package injection_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestUndoTakesOnlyWhatWasRecorded(t *testing.T) {
	const (
		vm      = "windows-2019-on-2022-hyperv"
		osTaint = "{key: os, operator: Equal, value: windows}"
	)
	cluster := Cluster(GuestPolicy+"\nclasses: {tolerations: [{key: team, operator: Exists}]}", Node("2022", OffersHyperV))
	cluster = cluster.WithClasses([]*nodev1.RuntimeClass{cluster.RuntimeClassNamed(vm), Overlay(&nodev1.RuntimeClass{}, "metadata: {name: gvisor}")})
	byName := func(key string) string { return "{matchFields: [{key: " + key + ", operator: NotIn, values: [x]}]}" }
	for name, c := range map[string]struct{ record, spec, left string }{
		"winfit's class":        {"class: " + vm, "runtimeClassName: " + vm, ""},
		"not another's":         {"class: gvisor", "runtimeClassName: gvisor", "runtimeClassName: gvisor"},
		"not the author's OS":   {"{}", "os: {name: windows}", "os: {name: windows}"},
		"nor one changed since": {"os: windows", "os: {name: linux}", "os: {name: linux}"},
		"nor Linux":             {"os: linux", "os: {name: linux}", "os: {name: linux}"},
		"nor a selector changed since": {
			"nodeSelector: {kubernetes.io/os: windows}", "nodeSelector: {kubernetes.io/os: linux}", "nodeSelector: {kubernetes.io/os: linux}",
		},
		"nor a digest changed since": {
			"{class: " + vm + ", digests: [{container: a, digest: other}]}", "runtimeClassName: " + vm, "",
		},
		"nor another container's digest": {
			"{class: " + vm + ", digests: [{container: b, digest: mine}]}", "runtimeClassName: " + vm, "",
		},
		"a toleration of an OS taint that has gone": {"tolerations: [" + osTaint + "]", "tolerations: [" + osTaint + "]", ""},
		"one of the policy's":                       {"tolerations: [{key: team, operator: Exists}]", "tolerations: [{key: team, operator: Exists}]", ""},
		"not a wider one":                           {"tolerations: [" + osTaint + "]", "tolerations: [{key: os, operator: Exists}]", "tolerations: [{key: os, operator: Exists}]"},
		"nor a narrower one":                        {"tolerations: [{key: os, operator: Exists}]", "tolerations: [" + osTaint + "]", "tolerations: [" + osTaint + "]"},
		"nor another field than the name":           {"affinity: " + byName("other"), Required(byName("other")), Required(byName("other"))},
	} {
		pod := Pod("spec: {"+c.spec+"}", "app@mine")
		pod.Annotations = map[string]string{v1alpha1.InjectedAnnotation: string(Must(yaml.YAMLToJSON([]byte(c.record))))}
		NewWithT(t).Expect(cluster.Undo(pod).String()).To(Equal(Pod("spec: {"+c.left+"}", "app@mine").String()), name)
	}
}

func TestUndoTakesWinfitsAnnotations(t *testing.T) {
	g, cluster := NewWithT(t), Cluster("")
	g.Expect(cluster.Undo(Pod("metadata: {annotations: {winfit.io/refuse: words}}")).Annotations).To(BeEmpty())

	placement := injection.Placement{Annotations: map[string]string{v1alpha1.VMCPUAnnotation: "4", v1alpha1.VMMemoryAnnotation: "4096"}}
	pod, record := placement.Apply(Pod(""))
	pod.Annotations[v1alpha1.InjectedAnnotation] = record.Encode()
	g.Expect(cluster.Undo(pod).Annotations).To(BeEmpty())
}

func TestWhatAPodHasAlreadyIsNotRecorded(t *testing.T) {
	g := NewWithT(t)
	placement := injection.Placement{Preferred: platform.Server2025, Overhead: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}
	once, _ := placement.Apply(Pod(""))
	twice, record := placement.Apply(once)
	g.Expect(twice).To(Equal(once))
	g.Expect(record.Encode()).To(BeEmpty())
}

func TestAnOverlongRecordIsNotRead(t *testing.T) {
	pod := Pod("")
	pod.Annotations = map[string]string{v1alpha1.InjectedAnnotation: `{"class": "` + strings.Repeat("a", 100<<10) + `"}`}
	NewWithT(t).Expect(injection.RecordOf(pod)).To(BeZero())
}
