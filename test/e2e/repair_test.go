package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/winfit/winfit/test/support/simnode"
)

const (
	reportOnly = "repair: {after: 1s, evict: false}"
	evicting   = "repair: {after: 1s, evict: true, maxPerMinute: 600}"
	evictions  = "pods/eviction"
)

func (e *env) setState(app string, state corev1.ContainerState) {
	pod := e.pods(app)[0]
	pod.Status.ContainerStatuses[0].State = state
	e.must(e.Client.Status().Update(e.t.Context(), &pod))
}

func TestStrandedPodsAreReportedAndOnRequestRepaired(t *testing.T) {
	e := newCluster(t, withControllers(), node2022())
	e.installWinfit()
	e.grant("rbac.evictPods=false")
	job := &batchv1.Job{ObjectMeta: named("job"), Spec: batchv1.JobSpec{BackoffLimit: new(int32(0))}}
	_, job.Spec.Template = templateOf("job", "spec: {restartPolicy: Never}", image2019)
	set := &appsv1.StatefulSet{ObjectMeta: named("db")}
	set.Spec.Selector, set.Spec.Template = templateOf("db", "", image2019)
	e.create(deployment("pull", 2, "", image2019), deployment("start", 2, "", single2019), set,
		// None of these may be evicted.
		job, barePod("bare", "", image2019), deployment("nowhere", 1, "", image2025), deployment("audited", 1, "", image2019),
		deployment("running", 1, "", single2019), deployment("crashing", 1, "", image2022), deployment("skipped", 1, `metadata: {labels: {winfit.io/skip: "true"}}`, image2019))
	const failedPull, failedStart = "ImagePullBackOff win-2022", "CrashLoopBackOff win-2022"
	for app, states := range map[string]OmegaMatcher{
		"pull": times(2, failedPull), "start": times(2, failedStart), "running": times(1, failedStart), "crashing": times(1, "Running win-2022"),
		"db": times(1, failedPull), "job": times(1, failedPull), "bare": times(1, failedPull), "nowhere": times(1, failedPull), "audited": times(1, failedPull), "skipped": times(1, failedPull),
	} {
		e.Eventually(e.states(app)).Should(states, app)
	}
	e.setState("running", corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	e.setState("crashing", corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}})

	const audited = "\nrules: [{name: audited, podSelector: {matchLabels: {app: audited}}, mode: Audit}]"
	e.join(node2019())
	e.startManager()
	e.setPolicy(reportOnly + audited)
	e.create(deployment("hungry", 1, "spec: {containers: [{resources: {requests: {cpu: 100}}}]}", image2019))
	e.Eventually(e.states("hungry")).Should(times(1, "Pending windows-2019"))
	e.Eventually(e.status).Should(HaveField("StrandedPods", BeEquivalentTo(9)))
	e.Expect(e.metric("winfit_stranded_pods")()).To(BeEquivalentTo(9))
	e.Expect(e.events("Stranded")()).To(And(HaveLen(9), HaveEach(And(HaveField("Type", "Warning"), HaveField("Note", MatchRegexp("is built for .*; "))))))
	report, _, err := e.plugin("audit", "-A")
	e.Expect(err).To(MatchError(ContainSubstring("exit status 1")))
	e.Expect(report).To(MatchRegexp(`(?m)^Stranded +team +deployment/start +2 `))
	explained, _, err := e.plugin("explain", "-n", namespace, "pod/"+e.pods("start")[0].Name)
	e.Expect(err).To(MatchError(ContainSubstring("exit status 1")))
	e.Expect(explained).To(ContainSubstring("ImageMismatch: the pod cannot start on win-2022"), "by the image that its node holds")

	t.Log("Without the permission a condition says so.")
	e.setPolicy(evicting + audited)
	e.Eventually(e.status).Should(haveCondition("EvictionForbidden", "rbac.evictPods"))
	e.Expect(e.writes(evictions)()).To(BeEmpty())

	e.grant("rbac.evictPods=true")
	for app, replicas := range map[string]int{"pull": 2, "start": 2, "db": 1} {
		e.Eventually(e.states(app)).Should(times(replicas, "Running win-2019 windows-2019"))
	}
	e.Eventually(e.status).Should(And(HaveField("StrandedPods", BeEquivalentTo(4)), HaveField("Conditions", HaveLen(1))))
	e.Expect(e.events("EvictedStrandedPod")()).To(And(HaveLen(5), HaveEach(HaveField("Regarding.Kind", BeElementOf("ReplicaSet", "StatefulSet")))))

	t.Log("A restart reports nothing twice, and evicts none of the rest.")
	e.must(e.manager.Stop())
	e.startManager()
	e.Eventually(e.metric("winfit_stranded_pods")).Should(BeEquivalentTo(4))
	e.Consistently(e.writes(evictions), 3*time.Second).Should(And(HaveLen(5), HaveEach(MatchRegexp(` (pull|start|db)-\S+ 201`))))
	e.Expect(e.events("Stranded")()).To(HaveLen(9))
}

func TestAPodPinnedToABuildThatHasGoneIsRepaired(t *testing.T) {
	const onlyOn2022 = "\ncompatibility: [{host: 2025, runs: [2025]}, {host: 23h2, runs: [2025]}]"
	e := newEnv(t, withControllers(), reportOnly+onlyOn2022, node2022())
	e.create(deployment("shop", 2, "spec: {containers: [{resources: {requests: {cpu: 10}}}]}", image2022))
	e.Eventually(e.states("shop")).Should(ConsistOf("Running win-2022 windows-2022", "Pending windows-2022"))

	second := node2025()
	second.Name = "win-2025-b"
	e.join(node2025(), second)
	e.setPolicy(evicting)
	e.kubectl("drain", "win-2022", "--pod-selector=app=shop")
	e.must(e.fleet.Leave(t.Context(), "win-2022"))
	e.Eventually(e.states("shop")).Should(And(HaveLen(2), HaveEach(HavePrefix("Running win-2025"))))
	e.Expect(e.writes(evictions)()).To(HaveLen(1))
}

func TestTheRateAndTheBackoffHoldAcrossLeaders(t *testing.T) {
	const pods, perMinute = 200, 600
	e := newCluster(t, withControllers(), node2022())
	e.installWinfit()
	// With the webhook deaf to pods, and the one node that suits them full, every replacement strands again.
	e.patchWebhook("/webhooks/0/rules/0/resources/0", "podtemplates")
	e.join(simnode.Node{Name: "full", Build: simnode.WS2019})
	e.editNode("full", func(node *corev1.Node) {
		node.Status.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(0, resource.DecimalSI)
	})
	e.create(deployment("crm", pods, "", image2019))
	e.Eventually(e.states("crm")).Should(times(pods, "ImagePullBackOff win-2022"))
	original := map[string]bool{}
	for _, pod := range e.pods("crm") {
		original[pod.Name] = true
	}
	remaining := func() int {
		return len(slices.DeleteFunc(e.pods("crm"), func(pod corev1.Pod) bool { return !original[pod.Name] }))
	}

	e.startManager()
	e.storePolicy(fmt.Sprintf("repair: {after: 2s, evict: true, maxPerMinute: %d}", perMinute))
	e.Eventually(remaining).WithPolling(time.Second).Should(BeNumerically("<", pods*3/4))
	e.manager.Kill()
	e.startManager()
	e.Eventually(remaining).WithPolling(time.Second).Should(BeZero())
	e.Eventually(e.status).Should(And(HaveField("StrandedPods", BeEquivalentTo(pods)), HaveField("Backoffs", ConsistOf(HaveField("Rounds", BeEquivalentTo(1))))))
	// The kill may cut one request short, whose status then tells nothing.
	granted := func() []string {
		return slices.DeleteFunc(e.writes(evictions)(), func(write string) bool { return !strings.HasSuffix(write, " 201") })
	}
	e.Consistently(granted, 3*time.Second).Should(Or(HaveLen(pods), HaveLen(pods-1)))
	for _, write := range granted() {
		name := strings.Fields(write)[2]
		e.Expect(original).To(HaveKey(name), "a replacement was evicted, or a pod twice")
		delete(original, name)
	}

	// A slow machine only widens the gaps, so this bounds a rate and not a speed.
	recorded := e.events("EvictedStrandedPod")()
	slices.SortFunc(recorded, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	const window = 20
	for i := window; i < len(recorded); i++ {
		e.Expect(recorded[i].EventTime.Sub(recorded[i-window].EventTime.Time)).To(BeNumerically(">=", (window-1)*time.Minute/perMinute))
	}
}
