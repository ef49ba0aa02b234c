package registry

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/internal/testsupport/fixture"
	. "github.com/winfit/winfit/internal/testsupport/registrytest"
)

func TestIdenticalPodsCauseOneRequest(t *testing.T) {
	r := newRig(t, Setup{})
	image := r.push("app:1", Index(WS2019))
	for range 2 {
		var pods sync.WaitGroup
		for i := range 200 {
			// Secrets for other registries must not split the look-up.
			pods.Go(func() { r.Expect(r.look(image, fmt.Sprint("team-", i%5, "/other"))).To(Equal(ws2019)) })
		}
		pods.Wait()
		r.Expect(r.registry.Count("GET /v2/app/manifests/")).To(Equal(1))
	}
}

func TestATagIsRefreshedInTheBackgroundAndADigestNever(t *testing.T) {
	r := newRig(t, Setup{})
	tag := r.push("app:1", Index(WS2019))
	pinned := r.registry.Host + "/app@" + fixture.Must(Index(WS2019).Digest()).String()
	lookAfter := func(d time.Duration, want string) {
		r.clock.Step(d)
		r.ExpectWithOffset(1, fixture.Must(r.look(tag))).To(Equal(want))
		r.Expect(r.look(pinned)).To(Equal(ws2019))
		r.settle()
	}
	lookAfter(0, ws2019)
	lookAfter(refreshAfter, ws2019)
	r.Expect(r.registry.Count("HEAD /v2/app/manifests/1")).To(Equal(1))
	r.Expect(r.registry.Count("GET /v2/app/manifests/1")).To(Equal(1))

	r.push("app:1", Index(WS2022))
	lookAfter(refreshAfter, ws2019)
	lookAfter(0, ws2022)
	lookAfter(1000*time.Hour, ws2022)
	r.Expect(r.registry.Count("GET /v2/app/manifests/sha256")).To(Equal(1))
}

func TestTheLastAnswerServesForADayOfOutage(t *testing.T) {
	for status, cause := range map[int]string{http.StatusBadGateway: "is down", http.StatusTooManyRequests: "rate-limited"} {
		r := newRig(t, Setup{})
		image := r.push("app:1", Index(WS2019))
		r.Expect(r.look(image)).To(Equal(ws2019))
		r.registry.Intercept(answering("/", status, password))
		for range 4 {
			r.clock.Step(keepStale / 4)
			r.Expect(r.look(image)).To(Equal(ws2019))
			r.settle()
		}
		r.clock.Step(time.Hour)
		r.Expect(r.look(image)).Error().To(failWith(cause))
	}
}

func TestADeletedTagIsForgottenAndAFailureRememberedBriefly(t *testing.T) {
	r := newRig(t, Setup{})
	image := r.push("app:1", Index(WS2019))
	r.Expect(r.look(image)).To(Equal(ws2019))
	r.registry.Intercept(answering("/manifests/", http.StatusNotFound, ""))
	r.clock.Step(refreshAfter)
	r.Eventually(func() error { _, err := r.look(image); return err }).Should(failWith("no such tag"))

	r.registry.Intercept(nil)
	r.Expect(r.look(image)).Error().To(failWith("no such tag"))
	r.clock.Step(keepFailure)
	r.Expect(r.look(image)).To(Equal(ws2019))
}

func TestManyNamesLeaveMemoryFlat(t *testing.T) {
	r := newRig(t, Setup{})
	good := r.push("app:1", Index(WS2019))
	r.Expect(r.look(good)).To(Equal(ws2019))
	// One Retry-After answers the rest, so that the test need not make 100,000
	// requests. Their failures fill one cache, and answers are put in the other directly.
	r.registry.Intercept(answering("/", http.StatusTooManyRequests, "", "Retry-After", "60"))
	heapAfter := func(from, to int) int {
		for i := from; i < to; i++ {
			name := fmt.Sprint(r.registry.Host, "/app-", i, ":1")
			if _, err := r.look(name); err == nil {
				t.Fatal(name, "was found")
			}
			r.cache.answers.Set(cacheKey{image: name}, &cacheEntry{image: fixture.Answers([]string{"index:2019"})["index:2019"].Image})
		}
		r.cache.answers.CleanUp()
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return int(memory.HeapAlloc)
	}
	full := heapAfter(0, 30_000)
	r.Expect(heapAfter(30_000, 100_000)).To(BeNumerically("<", full+2<<20))
	r.Expect(r.cache.answers.WeightedSize()).To(BeNumerically("<=", cachedBytes))
}

func TestAHungRegistryDelaysNoOtherPod(t *testing.T) {
	r := newRig(t, Setup{})
	other, cached, slow := r.start(Setup{}), r.push("cached:1", Index(WS2019)), r.push("slow:1", Index(WS2022))
	r.Expect(other.Push("app:1", Index(Linux))).To(Succeed())
	r.use(r.registry.Entry(), other.Entry())
	r.Expect(r.look(cached)).To(Equal(ws2019))
	release, before := make(chan struct{}), r.registry.Count("")
	r.registry.Intercept(holding(release))

	r.Expect(r.lookWithin(time.Millisecond, slow)).Error().To(failWith("timed out"))
	for i := range 3 * maxInFlight {
		r.Expect(r.lookWithin(time.Millisecond, fmt.Sprint(slow, i))).Error().To(failWith("timed out"))
	}
	r.Eventually(func() int { return r.registry.Count("") - before }).Should(Equal(maxInFlight))
	// With no time at all to wait, these can only have come from the cache.
	r.Expect(r.lookWithin(0, cached)).To(Equal(ws2019))
	r.Expect(r.look(other.Host + "/app:1")).To(Equal(Linux))
	r.Expect(r.registry.Count("") - before).To(Equal(maxInFlight))

	close(release)
	r.settle()
	r.Expect(r.lookWithin(0, slow)).To(Equal(ws2022), "the look-up outlives its request")
}

func TestARegistryThatKeepsFailingIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		reply    Interceptor
		failures int
		pause    time.Duration
	}{
		"down":        {answering("/", http.StatusInternalServerError, ""), failuresBeforePause, firstPause},
		"Retry-After": {answering("/manifests/", http.StatusTooManyRequests, "", "Retry-After", "600"), 1, 10 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Setup{})
			image := r.push("app:1", Index(WS2019))
			r.registry.Intercept(c.reply)
			for i := range c.failures {
				r.Expect(r.look(image + strings.Repeat("1", i+1))).Error().To(HaveOccurred())
			}
			r.registry.Intercept(nil)
			asked := r.registry.Count("")
			r.clock.Step(c.pause - time.Second)
			r.Expect(r.look(image + "-other")).Error().To(HaveOccurred())
			r.Expect(r.registry.Count("")).To(Equal(asked))
			r.clock.Step(time.Second)
			r.Expect(r.look(image)).To(Equal(ws2019))
		})
	}
}
