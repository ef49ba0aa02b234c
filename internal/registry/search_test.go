package registry

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

const manifestUnknown = `{"errors": [{"code": "MANIFEST_UNKNOWN"}]}`

// newRigWithOldAnswer has looked up app:1 as a 2019 image, long enough ago that the answer must be checked.
func newRigWithOldAnswer(t *testing.T) (r *rig, image string) {
	r = newRig(t, Setup{})
	image = r.push("app:1", Index(WS2019))
	r.Expect(r.look(image)).To(Equal(ws2019))
	r.clock.Step(refreshAfter)
	return r, image
}

func onMethod(method string, intercept Interceptor) Interceptor {
	return func(w http.ResponseWriter, request *http.Request) bool {
		return request.Method == method && intercept(w, request)
	}
}

// times applies an interceptor to the first few requests.
func times(count int32, intercept Interceptor) Interceptor {
	var seen atomic.Int32
	return func(w http.ResponseWriter, request *http.Request) bool {
		return seen.Add(1) <= count && intercept(w, request)
	}
}

// cutShort breaks the connection in the middle of a reply.
func cutShort() Interceptor { return answering("/", http.StatusOK, "{", "Content-Length", "100") }

func TestATagIsCheckedBeforeItIsUsedAndADigestNever(t *testing.T) {
	r, tag := newRigWithOldAnswer(t)
	pinned := r.registry.Host + "/app@" + fixture.Must(Index(WS2019).Digest()).String()
	r.Expect(r.look(pinned)).To(Equal(ws2019))

	var pods sync.WaitGroup
	for i := range 200 {
		pods.Go(func() { r.Expect(r.look(tag, fmt.Sprint("team-", i%5, "/other"))).To(Equal(ws2019)) })
	}
	pods.Wait()
	r.settle()
	r.Expect(r.registry.Count("HEAD /v2/app/manifests/1")).To(Equal(1))
	r.Expect(r.registry.Count("GET /v2/app/manifests/1")).To(Equal(1))

	r.push("app:1", Index(WS2022))
	r.clock.Step(refreshAfter)
	r.Expect(r.look(tag)).To(Equal(ws2022))
	r.Expect(r.look(pinned)).To(Equal(ws2019))
	r.Expect(r.registry.Count("GET /v2/app/manifests/sha256")).To(Equal(1))
}

func TestAPrivateTagIsCheckedToo(t *testing.T) {
	r := newRig(t, Setup{Password: password})
	r.secret("team/login", r.registry.Host, password)
	image := r.push("app:1", Index(WS2019))
	r.Expect(r.look(image, "team/login")).To(Equal(ws2019))
	r.push("app:1", Index(WS2022))
	r.clock.Step(refreshAfter)
	r.Expect(r.look(image, "team/login")).To(Equal(ws2022))
}

func TestARegistryThatCannotAnswerAHEADGetsAGET(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound, http.StatusMethodNotAllowed} {
		r, image := newRigWithOldAnswer(t)
		r.registry.Intercept(onMethod(http.MethodHead, answering("/", status, "")))
		r.push("app:1", Index(WS2022))
		r.Expect(r.look(image)).To(Equal(ws2022), "HTTP %d", status)
	}
}

func TestTheLastAnswerServesWhileACheckHangs(t *testing.T) {
	r, image := newRigWithOldAnswer(t)
	release := make(chan struct{})
	r.registry.Intercept(holding(release))
	r.push("app:1", Index(WS2022))
	r.Expect(r.look(image)).To(Equal(ws2019))
	r.Expect(r.lookWithin(longestCheck, image)).To(Equal(ws2019), "to a pod that has less time, too")
	r.Expect(r.registry.Count("HEAD")).To(Equal(1))

	close(release)
	r.settle()
	r.Expect(r.lookWithin(0, image)).To(Equal(ws2022))
}

func TestAMovedTagsOldAnswerServesNoMore(t *testing.T) {
	for cause, reply := range map[string]Interceptor{
		"timed out": onMethod(http.MethodGet, holding(nil)),
		"is down":   answering("/blobs/", http.StatusBadGateway, ""),
	} {
		r, image := newRigWithOldAnswer(t)
		r.push("app:1", Single(WS2022))
		r.registry.Intercept(reply)
		r.Expect(r.lookWithin(2*longestCheck, image)).Error().To(failWith(cause))
	}
}

func TestTheLastAnswerServesForADayOfOutage(t *testing.T) {
	tokenServer := func(reply Interceptor) Interceptor {
		return func(w http.ResponseWriter, request *http.Request) bool {
			challenge := fmt.Sprintf(`Bearer realm="http://%s/token"`, request.Host)
			return reply(w, request) || answering("/", http.StatusUnauthorized, "", "WWW-Authenticate", challenge)(w, request)
		}
	}
	for name, c := range map[string]struct {
		reply Interceptor
		cause string
	}{
		"502":                   {answering("/", http.StatusBadGateway, password), "is down"},
		"429":                   {answering("/", http.StatusTooManyRequests, password), "rate-limited"},
		"a maintenance page":    {answering("/", http.StatusOK, "<h1>"+password), "maintenance"},
		"one in JSON":           {answering("/", http.StatusOK, `{"status": "down"}`), "maintenance"},
		"an empty one":          {answering("/", http.StatusOK, ""), "maintenance"},
		"a proxy's 404":         {answering("/", http.StatusNotFound, "<h1>"+password), "a proxy"},
		"a gateway's own code":  {answering("/", http.StatusNotFound, `{"errors": [{"code": "NO_ROUTE"}]}`), "not found"},
		"a proxy's 400":         {answering("/", http.StatusBadRequest, ""), "HTTP 400"},
		"a token server's page": {tokenServer(answering("/token", http.StatusOK, "<h1>")), "maintenance"},
		"a token server's 404":  {tokenServer(answering("/token", http.StatusNotFound, "<h1>")), "maintenance"},
	} {
		t.Run(name, func(t *testing.T) {
			r, image := newRigWithOldAnswer(t)
			r.registry.Intercept(c.reply)
			for range 4 {
				r.clock.Step(keepStale / 4)
				r.Expect(r.look(image)).To(Equal(ws2019))
				r.settle()
			}
			r.clock.Step(time.Hour)
			r.Expect(r.look(image)).Error().To(failWith(c.cause))
		})
	}
}

func TestOnlyTheRegistrysOwnWordErasesAnAnswer(t *testing.T) {
	for cause, reply := range map[string]Interceptor{
		"no such tag":    answering("/manifests/", http.StatusNotFound, manifestUnknown),
		"not authorised": answering("/manifests/", http.StatusForbidden, ""),
	} {
		r, image := newRigWithOldAnswer(t)
		r.registry.Intercept(reply)
		r.Expect(r.look(image)).Error().To(failWith(cause))

		r.registry.Intercept(nil)
		r.Expect(r.look(image)).Error().To(failWith(cause))
		r.clock.Step(keepFailure)
		r.Expect(r.look(image)).To(Equal(ws2019))
	}
}

func TestAFailureIsRememberedNoLongerThanAnAnswer(t *testing.T) {
	r := newRig(t, Setup{}, func(o *Options) { o.RefreshAfter = DefaultRefreshAfter })
	r.Expect(r.look(r.registry.Host + "/app:1")).Error().To(failWith("no such tag"))
	image := r.push("app:1", Index(WS2019))
	r.clock.Step(DefaultRefreshAfter)
	r.Expect(r.look(image)).To(Equal(ws2019))
}

func TestOnePassingFaultIsTriedOnceMore(t *testing.T) {
	for name, reply := range map[string]Interceptor{
		"503":                 answering("/", http.StatusServiceUnavailable, ""),
		"429":                 answering("/", http.StatusTooManyRequests, ""),
		"429 Retry-After":     answering("/", http.StatusTooManyRequests, "", "Retry-After", "1"),
		"a broken connection": cutShort(),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Setup{})
			r.registry.Intercept(times(1, reply))
			r.Expect(r.look(r.push("app:1", Index(WS2019)))).To(Equal(ws2019))

			r.registry.Intercept(reply)
			r.Expect(r.look(r.push("app:2", Index(WS2019)))).Error().To(HaveOccurred())
			r.Expect(r.registry.Count("GET /v2/app/manifests/2")).To(Equal(2))
		})
	}
}

func TestARetryAfterPastThePodsDeadlineIsNotWaitedFor(t *testing.T) {
	r := newRig(t, Setup{})
	r.registry.Intercept(times(1, answering("/", http.StatusServiceUnavailable, "", "Retry-After", "20")))
	r.Expect(r.lookWithin(10*time.Second, r.push("app:1", Index(WS2019)))).Error().To(failWith("is down"))
	r.Expect(r.registry.Count("")).To(Equal(1))
}
