package health

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/winfit/winfit/internal/registry/credentials"
)

func TestOnlyAHostThatKeepsFailingIsNamed(t *testing.T) {
	g, clock := NewWithT(t), clocktesting.NewFakeClock(time.Now())
	failingImages, broken := NewFailingImages(clock), "private"
	var tries atomic.Int32
	rounds := func(count int) (failing []string) {
		for range count {
			failing = failingImages.round(t.Context(), func(_ context.Context, image string, _ credentials.PullSecretRefs) error {
				if tries.Add(1); strings.Contains(image, broken) {
					return errors.New("not authorised")
				}
				return nil
			})
		}
		return failing
	}
	add := func(images ...string) {
		for _, image := range images {
			failingImages.Add(image, credentials.PullSecretRefs{})
		}
	}
	add("a.example/open", "a.example/private", "b.example/slow", "Not A Name")
	g.Expect(rounds(failuresInARow - 1)).To(BeEmpty())
	g.Expect(rounds(1)).To(ConsistOf("a.example: not authorised (for a.example/private)"))

	tries.Store(0)
	g.Expect(rounds(2 * roundsPerRetry)).To(HaveLen(1))
	g.Expect(tries.Load()).To(BeEquivalentTo(2))

	broken = "typo"
	g.Expect(rounds(roundsPerRetry)).To(BeEmpty())

	for i := range 1000 {
		add(fmt.Sprintf("typo-%d.example/app-%d", i%100, i))
	}
	g.Expect(rounds(failuresInARow)).To(HaveLen(maxHosts))
	g.Expect(failingImages.hosts["typo-0.example"].images).To(HaveLen(maxImagesPerHost))
	clock.Step(forgetAfter + time.Second)
	g.Expect(rounds(1)).To(BeEmpty(), "no pod wants them any more")
}
