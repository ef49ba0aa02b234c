package repair

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestEvictionsAreSpacedAndTheOldestGoesFirst(t *testing.T) {
	r := newRig(t, evicting, NodesOf("2019", "2022")...)
	r.add("newer", time.Hour, onNode("2022", "single:2019"))
	r.add("older", 2*time.Hour, onNode("2022", "single:2019"))
	r.pass(11 * time.Second)
	r.Expect(r.evicted).To(Equal([]string{"older"}))
	r.pass(time.Second)
	r.Expect(r.evicted).To(Equal([]string{"older", "newer"}))
	r.pass(2 * retryAfter)
	r.Expect(r.evicted).To(HaveLen(2))
}

func TestTheRegistryIsAskedBeforeAnEviction(t *testing.T) {
	for name, now := range map[string]string{"the tag now suits the node": "single:2022", "the registry is out": "missing:1", "the tag now suits no node": "single:2025"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, evicting, NodesOf("2019", "2022")...)
			r.add("web", time.Hour, onNode("2022", "single:2019"))
			r.settle()
			r.Expect(r.count(evictable)).To(Equal(1))
			r.repushed["single:2019"] = now
			r.pass(2 * retryAfter)
			r.Expect(r.evicted).To(BeEmpty())
		})
	}
}

func TestNothingIsEvictedByAStaleView(t *testing.T) {
	r := newRig(t, evicting, NodesOf("2019", "2022")...)
	r.add("web", time.Hour, onNode("2022", "single:2019"))
	r.current.Stale = true
	r.pass(retryAfter)
	r.Expect(r.evicted).To(BeEmpty())
	r.current.Stale = false
	r.settle()
	r.Expect(r.evicted).To(HaveLen(1))
}

func TestABudgetStarvesNoOtherPodAndIsNamed(t *testing.T) {
	r := newRig(t, evicting, NodesOf("2019", "2022")...)
	r.refusal = func(pod string) error {
		if !strings.HasPrefix(pod, "guarded") {
			return nil
		}
		refusal := apierrors.NewTooManyRequests("Cannot evict pod", 0)
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget keep needs 1 healthy pods"}}
		return refusal
	}
	for i := range 12 {
		r.add(fmt.Sprint("guarded-", i), 2*time.Hour, onNode("2022", "single:2019"))
	}
	r.add("free", time.Hour, onNode("2022", "single:2019"))
	r.pass(20 * time.Second)
	r.Expect(r.evicted).To(Equal([]string{"free"}))
	r.pass(2 * retryAfter)
	r.Expect(r.events("EvictionBlocked")).To(And(HaveLen(12), HaveEach(HaveField("Note", ContainSubstring("budget keep")))))

	r.refusal = func(string) error { return nil }
	r.pass(3 * retryAfter)
	r.Expect(r.evicted).To(HaveLen(13))
}

func TestNothingIsEvictedWhileTheWebhookIsUnreachable(t *testing.T) {
	r := newRig(t, evicting, NodesOf("2019", "2022")...)
	owner := Overlay(&appsv1.ReplicaSet{}, "{metadata: {name: web}, spec: {template: {spec: {containers: [{name: a, image: 'single:2019'}]}}}}")
	r.addOwned("first", time.Hour, onNode("2022", "single:2019"), owner)
	r.pass(10 * time.Second)
	r.Expect(r.evicted).To(ConsistOf("first"), "before the outage was noticed")

	r.addOwned("replacement", 0, onNode("2022", "single:2019"), owner)
	r.policy.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionWebhookUnreachable, LastTransitionTime: metav1.NewTime(r.clock.Now())}}
	r.Eventually(func() int { r.pass(10 * time.Second); return r.count(evictable) }).Should(Equal(1))
	r.pass(10 * time.Second)
	r.Expect(r.evicted).To(HaveLen(1))
	r.Expect(r.backoffs).To(BeEmpty())

	r.policy.Status.Conditions = nil
	r.settle()
	r.Expect(r.evicted).To(ConsistOf("first", "replacement"))
}
