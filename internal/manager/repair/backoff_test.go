package repair

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
)

func TestReplacementsWaitLongerEachRound(t *testing.T) {
	g := NewWithT(t)
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	old := now.Add(-time.Hour)
	history := backoffs{}.after("web", old, now)
	g.Expect(history.allow("web", old, now)).To(BeTrue(), "a sibling of the evicted pod")
	g.Expect(history.after("web", old, now.Add(time.Minute))).To(Equal(history))
	g.Expect(history.allow("other", now, now)).To(BeTrue())

	for _, minutes := range []time.Duration{5, 10, 20, 40, 80, 160, 320, 360, 360} {
		created := now
		now = now.Add(minutes * time.Minute)
		g.Expect(history.allow("web", created, now.Add(-time.Second))).To(BeFalse())
		g.Expect(history.allow("web", created, now)).To(BeTrue())
		history = history.after("web", created, now)
	}
	g.Expect(history.withoutOld(now.Add(forgetAfter))).To(HaveLen(1))
	g.Expect(history.withoutOld(now.Add(forgetAfter + time.Second))).To(BeEmpty())
}

func TestTheHistoryIsBounded(t *testing.T) {
	var history backoffs
	for i := range 2 * maxOwners {
		history = history.after(types.UID(fmt.Sprint(i)), time.Time{}, time.Now())
	}
	NewWithT(t).Expect(history).To(HaveLen(maxOwners))
	NewWithT(t).Expect(history[0].Owner).To(BeEquivalentTo(fmt.Sprint(maxOwners)))
}
