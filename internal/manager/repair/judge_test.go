package repair

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/winfit/winfit/test/support/fixture"
)

func TestAPodIsReportedWhenOldEnoughAndAgainEachHalfHour(t *testing.T) {
	r := newRig(t, "repair: {after: 1m, evict: false}", NodesOf("2019", "2022")...)
	r.add("web", 0, onNode("2022", "single:2019"))
	r.settle()
	r.Expect(r.count(young)).To(Equal(1))

	r.Eventually(func() int { r.pass(time.Minute); return len(r.events("Stranded")) }).Should(Equal(1))
	for want := 2; want <= 3; want++ {
		r.clock.Step(30 * time.Minute)
		r.pass(time.Minute)
		r.Expect(r.events("Stranded")).To(HaveLen(want))
	}
}

func TestATagThatWasPushedAgainIsNotReported(t *testing.T) {
	r := newRig(t, "", NodesOf("2019", "2022")...)
	r.repushed["single:2019"] = "single:2022"
	r.add("web", time.Hour, onNode("2022", "single:2019"))
	r.settle()
	r.Expect(r.count(fine)).To(Equal(1))
	r.Expect(r.events("Stranded")).To(BeEmpty())
}

func TestOnlyAChangeThatBearsOnAPodHasItJudgedAgain(t *testing.T) {
	nodes := func(traits ...Trait) []*corev1.Node {
		return []*corev1.Node{Node("linux"), Node("2022-a", Label("pool", "a")), Node("2022-b", Label("pool", "b")), Node("2022-c", append([]Trait{Label("pool", "b")}, traits...)...)}
	}
	waiting := func(overlay string) *corev1.Pod {
		return Decide(Cluster("", nodes()...), Pod(overlay, "index:2022"), nil).Pod
	}
	for name, c := range map[string]struct {
		nodes  []*corev1.Node
		judged int
	}{
		"a label that no pod selects":        {nodes(Label("tick", "1")), 0},
		"a node like the others":             {append(nodes(), Node("2022-d", Label("pool", "b"))), 0},
		"a cordon beside an open node":       {nodes(Cordoned), 1},
		"a new value of a label":             {nodes(Label("pool", "c")), 1},
		"a taint on the bound pod's node":    {nodes(Taint("a", "b")), 3},
		"a new build, which has a new class": {append(nodes(), Node("2025")), 3},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", nodes()...)
			r.add("any", time.Hour, waiting(""))
			r.add("pooled", time.Hour, waiting("spec: {nodeSelector: {pool: a}}"))
			r.add("bound", time.Hour, onNode("2022-c", "index:2022"))
			r.add("skipped", time.Hour, Pod("spec: {nodeSelector: {kubernetes.io/os: linux}}", "index:linux"))
			r.Expect(r.settle()).To(Equal(3))
			r.setNodes(c.nodes...)
			r.Expect(r.settle()).To(Equal(c.judged))
			r.Expect(r.settle()).To(BeZero())
		})
	}
}

func TestAChangeThatBearsOnManyPodsIsSpreadOut(t *testing.T) {
	r := newRig(t, "", Node("2022"))
	waiting := Decide(r.current.Cluster, Pod("", "index:2022"), nil).Pod
	for i := range backlogPerTick + 10 {
		r.add(fmt.Sprint("pod-", i), time.Hour, waiting)
	}
	r.settle()
	r.setNodes(NodesOf("2022", "2025")...)
	r.Expect([]int{r.settle(), r.settle(), r.settle()}).To(Equal([]int{backlogPerTick, 10, 0}))
}

func TestReplicasThatStayFineAreJudgedOnce(t *testing.T) {
	r := newRig(t, "", Node("2022"))
	waiting := Decide(r.current.Cluster, Pod("metadata: {generateName: web-}", "index:2022"), nil).Pod
	for i := range 20 {
		pod := waiting.DeepCopy()
		pod.Name, pod.UID = fmt.Sprint("web-", i), types.UID(fmt.Sprint(i))
		r.pendingChanged(types.NamespacedName{Namespace: "team", Name: pod.Name}, nil, r.keep(pod))
	}
	lookupsAfter := func(change func()) int {
		change()
		r.lookups = 0
		r.Expect(r.settle()).To(Equal(20))
		return r.lookups
	}
	r.Expect(lookupsAfter(func() {})).To(Equal(20))
	r.Expect(lookupsAfter(func() { r.setNodes(Node("2022"), Node("2022-b", Taint("a", "b"))) })).To(Equal(1))
	r.Expect(lookupsAfter(func() { r.clock.Step(sweepInterval) })).To(Equal(1))
	r.Expect(r.count(fine)).To(Equal(20))
}

func TestAPodsSizeDoesNotStayInMemory(t *testing.T) {
	r, bulk := newRig(t, "", NodesOf("2019", "2022")...), strings.Repeat("x", 200_000)
	for _, name := range []string{"a", "b"} {
		pod := Overlay(onNode("2022", "single:2019"), "{metadata: {annotations: {a: "+bulk+"}}, spec: {containers: [{env: [{name: a, value: "+bulk+"}]}]}}")
		pod.Name = name
		r.keep(pod)
	}
	r.specs.CleanUp()
	r.Expect(r.specs.EstimatedSize()).To(Equal(1), "pods that are alike share a spec")
	r.Expect(r.specs.WeightedSize()).To(BeNumerically("<", 1024))

	r.add("huge", time.Hour, Overlay(onNode("2022", "single:2019"), "spec: {tolerations: [{key: a, value: "+bulk+"}]}"))
	r.settle()
	r.Expect(r.specs.WeightedSize()).To(BeNumerically("<", 1024))
	r.Expect(r.events("Stranded")).To(HaveLen(1), "it was read from the API server")
}

func TestAPodThatLeavesPendingIsFollowedOnlyIfItMayCrash(t *testing.T) {
	r := newRig(t, "", NodesOf("linux", "2019", "2022")...)
	r.add("crashes", time.Hour, onNode("2022", "single:2019"))
	r.add("suits", time.Hour, onNode("2019", "single:2019"))
	r.add("linux", time.Hour, onNode("linux", "index:linux"))
	for _, name := range []string{"crashes", "suits", "linux"} {
		r.pendingChanged(types.NamespacedName{Namespace: "team", Name: name}, nil, nil)
	}
	r.settle()
	r.Expect(r.tracked).To(And(HaveLen(1), HaveKey(HaveField("Name", "crashes"))))
}
