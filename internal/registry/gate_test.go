package registry

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

// serving answers for any tag of any repository with an index for 2019, after a step of the test's own.
func serving(before Interceptor) Interceptor {
	index := answering("/manifests/", http.StatusOK, string(fixture.Must(Index(WS2019).RawManifest())))
	return func(w http.ResponseWriter, request *http.Request) bool {
		return before(w, request) || index(w, request)
	}
}

// burst looks up images of as many repositories at once. Wait for it to see that all were found.
func (r *rig) burst(count int) *sync.WaitGroup {
	var pods sync.WaitGroup
	for i := range count {
		pods.Go(func() { r.Expect(r.look(fmt.Sprint(r.registry.Host, "/app-", i, ":1"))).To(Equal(ws2019)) })
	}
	return &pods
}

func (r *rig) queued() (count int) {
	for _, g := range r.gates.All() {
		count += g.Load().Waiting
	}
	return count
}

// A round stands for the registry's latency: all that is in flight is answered together.
func TestAColdBurstTakesFewRounds(t *testing.T) {
	r, answer := newRig(t, Setup{}), make(chan struct{})
	r.registry.Intercept(serving(holding(answer)))
	const images = 500
	pods, asked := r.burst(images), 0
	for _, round := range []int{48, 96, 192, 164} {
		asked += round
		r.Eventually(func() []int { return []int{r.registry.Count(""), r.queued()} }).Should(Equal([]int{asked, images - asked}))
		answered := answer
		answer = make(chan struct{})
		r.registry.Intercept(serving(holding(answer)))
		close(answered)
	}
	pods.Wait()
}

func TestA429InACrowdShrinksItAndCostsNoPod(t *testing.T) {
	const tolerated, images = 10, 100
	r, answer := newRig(t, Setup{}), make(chan struct{})
	var inFlight atomic.Int32
	r.registry.Intercept(serving(func(w http.ResponseWriter, request *http.Request) bool {
		if inFlight.Add(1) > tolerated {
			inFlight.Add(-1)
			return answering("/", http.StatusTooManyRequests, "")(w, request)
		}
		defer inFlight.Add(-1)
		return holding(answer)(w, request)
	}))
	pods := r.burst(images)
	r.Eventually(r.queued).Should(Equal(images - tolerated))
	close(answer)
	pods.Wait()
	for _, g := range r.gates.All() {
		r.Expect(g.Load().Size).To(BeNumerically("<=", tolerated))
	}
}

func TestWhatHangsDelaysNothingElse(t *testing.T) {
	r := newRig(t, Setup{})
	cached, sibling, slow := r.push("cached:1", Index(WS2019)), r.push("sibling:1", Index(Linux)), r.push("slow:1", Index(WS2022))
	r.Expect(r.look(cached)).To(Equal(ws2019))
	release := make(chan struct{})
	r.registry.Intercept(within("/slow/", holding(release)))

	r.Expect(r.lookWithin(time.Millisecond, slow)).Error().To(failWith("timed out"))
	for i := range 2 * firstInFlight {
		r.Expect(r.lookWithin(time.Millisecond, fmt.Sprint(slow, i))).Error().To(failWith("timed out"))
	}
	r.Eventually(func() int { return r.registry.Count("GET /v2/slow/") }).Should(Equal(firstInFlight / 2))
	// With no time at all to wait, this can only have come from the cache.
	r.Expect(r.lookWithin(0, cached)).To(Equal(ws2019))
	r.Expect(r.look(sibling)).To(Equal(Linux))

	close(release)
	r.settle()
	r.Expect(r.lookWithin(0, slow)).To(Equal(ws2022), "the look-up outlives its request")
}

func TestOurOwnQueueNeverCountsAgainstARegistry(t *testing.T) {
	r, release := newRig(t, Setup{}), make(chan struct{})
	r.registry.Intercept(serving(holding(release)))
	pods := r.burst(firstInFlight)
	r.Eventually(func() int { return r.registry.Count("") }).Should(Equal(firstInFlight))

	late := func(i int) string { return fmt.Sprint(r.registry.Host, "/late-", i, ":1") }
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for i := range 2 * failuresBeforePause {
		target, _ := r.routesOf(r.policy).target(late(i))
		r.Expect(r.attempt(ended, target, credentials.Anonymous()).Err).To(failWith("other look-ups"))
	}
	close(release)
	r.Expect(r.look(late(0))).To(Equal(ws2019))
	pods.Wait()
}
