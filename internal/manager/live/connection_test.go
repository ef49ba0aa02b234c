package live

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/watch"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestAWatchAgesFromWhenItWasLastCurrent(t *testing.T) {
	g, clock := NewWithT(t), clocktesting.NewFakeClock(time.Now())
	c := &connection{clock: clock}
	c.listed()
	events := c.opened(watch.NewFake())
	clock.Step(time.Hour)
	g.Expect(c.age()).To(BeZero())

	events.Stop()
	clock.Step(25 * time.Second)
	g.Expect(c.age()).To(Equal(25 * time.Second))

	events = c.opened(watch.NewFake())
	g.Expect(c.age()).To(Equal(25*time.Second), "the API server may yet say that the watch is too old")
	events.Stop()
	g.Expect(c.age()).To(Equal(25 * time.Second))

	c.opened(watch.NewFake())
	clock.Step(probation)
	g.Expect(c.age()).To(BeZero())
}
