package registry

import (
	"fmt"
	"net/http"
	"runtime"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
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

func TestManyNamesLeaveMemoryFlat(t *testing.T) {
	r := newRig(t, Setup{})
	good := r.push("app:1", Index(WS2019))
	r.Expect(r.look(good)).To(Equal(ws2019))
	// A pause answers nearly all, so that the test need not make 100,000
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

func TestAFreshLookupNeverServesAnOldAnswer(t *testing.T) {
	r := newRig(t, Setup{})
	image := r.push("app:1", Index(WS2019))
	afresh := func() policy.Answer {
		return r.LookupSince(t.Context(), r.clock.Now(), r.policy, []string{image}, credentials.PullSecretRefs{})[image]
	}
	r.Expect(r.look(image)).To(Equal(ws2019))
	r.push("app:1", Index(WS2022))
	r.Expect(afresh().Image.Entries).To(HaveExactElements(HaveField("String()", ws2022)))
	r.Expect(r.look(image)).To(Equal(ws2022), "the cache has learnt it")

	r.registry.Intercept(answering("/", http.StatusBadGateway, ""))
	r.Expect(afresh().Err).To(failWith("is down"))
	r.Expect(r.look(image)).To(Equal(ws2022))
	r.Expect(r.LookupSince(t.Context(), r.clock.Now().Add(-time.Second), r.policy, []string{image}, credentials.PullSecretRefs{})[image].Err).To(Succeed())
}
