package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/registrytest"
	"github.com/winfit/winfit/test/support/simnode"
)

// stuckPods returns those that the scheduler cannot place, or that their node cannot start.
func (e *env) stuckPods() sets.Set[string] {
	var pods corev1.PodList
	e.must(e.Client.List(e.t.Context(), &pods, client.InNamespace(namespace)))
	stuck := sets.New[string]()
	for _, pod := range pods.Items {
		_, whyNot := simnode.Started(&pod)
		isUnschedulable := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
		if pod.DeletionTimestamp == nil && (whyNot != "" || isUnschedulable) {
			stuck.Insert(pod.Name + " " + string(pod.UID))
		}
	}
	return stuck
}

// This has the default repair.after and rate, so it takes about five minutes, nearly all of them idle.
func TestAnOutageHealsByItself(t *testing.T) {
	const inOldPool = "spec: {nodeSelector: {agentpool: win19}}"
	tainted := node2022()
	tainted.Taints = []corev1.Taint{{Key: "os", Value: "windows", Effect: corev1.TaintEffectNoSchedule}}
	e := newEnv(t, withControllers(), "takeOver: {selectors: [agentpool]}", linuxNode(), tainted)
	e.must(e.registry.Push("apps/single:2022", registrytest.Single(registrytest.WS2022)))

	var apps []string
	for i := range 18 {
		// Without winfit these stay Pending, fail to pull, crash-loop on Linux, and start.
		kind := []struct{ overlay, image string }{{inOldPool, image2022}, {"", image2022}, {"", "apps/single:2022"}, {"", linuxImage}}[i%4]
		apps = append(apps, fmt.Sprint("app-", i))
		e.create(deployment(apps[i], 1, kind.overlay, kind.image))
	}
	set := &appsv1.StatefulSet{ObjectMeta: named("db")}
	set.Spec.Selector, set.Spec.Template = templateOf("db", inOldPool, image2022)
	e.create(set)
	apps = append(apps, "db")
	for _, app := range apps {
		e.Eventually(e.states(app)).Should(ConsistOf(HavePrefix("Running")), app)
	}

	e.must(e.manager.Stop())
	cron := &batchv1.CronJob{ObjectMeta: named("nightly"), Spec: batchv1.CronJobSpec{Schedule: "* * * * *", ConcurrencyPolicy: batchv1.ForbidConcurrent}}
	_, cron.Spec.JobTemplate.Spec.Template = templateOf("nightly", "spec: {restartPolicy: Never, nodeSelector: {agentpool: win19}}", image2022)
	e.create(cron)
	apps = append(apps, "nightly")
	e.kubectl("rollout", "restart", "deployment,statefulset", "-n", namespace)
	const stranded = 16
	e.Eventually(e.stuckPods).Should(HaveLen(stranded))
	stuck := e.stuckPods()

	e.startManager()
	e.Eventually(func() sets.Set[string] {
		before := e.stuckPods()
		report, _, err := e.plugin("audit", "-n", namespace)
		after := e.stuckPods()
		if before.Intersection(after).Len() > 0 {
			e.Expect(err).To(MatchError(ContainSubstring("exit status 1")))
			e.Expect(report).To(ContainSubstring("Stranded"))
		}
		return after
	}, 10*time.Minute, 5*time.Second).Should(BeEmpty())
	for _, app := range apps {
		e.Eventually(e.states(app)).Should(ConsistOf(HavePrefix("Running")), app)
	}
	e.kubectl("rollout", "status", "deployment,statefulset", "-n", namespace)
	_, _, err := e.plugin("audit", "-n", namespace)
	e.must(err)

	evicted := e.events("EvictedStrandedPod")
	e.Eventually(evicted).Should(HaveLen(stranded))
	for _, event := range evicted() {
		e.Expect(stuck).To(HaveKey(event.Related.Name + " " + string(event.Related.UID)))
	}
	e.Expect(e.writes(evictions)()).To(HaveLen(stranded))
}
