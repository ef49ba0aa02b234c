package registry

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/process"
	. "github.com/winfit/winfit/test/support/registrytest"
)

type fault struct {
	reply Interceptor
	// failures in a row cause a pause of a repository.
	failures int
	pause    time.Duration
	// tries is how many requests one failure takes.
	tries int
}

func faults() map[string]fault {
	return map[string]fault{
		"502":             {answering("/", http.StatusBadGateway, ""), failuresBeforePause, firstPause, 2},
		"429":             {answering("/", http.StatusTooManyRequests, ""), 1, firstPause, 2},
		"429 Retry-After": {answering("/", http.StatusTooManyRequests, "", "Retry-After", "3600"), 1, time.Hour, 1},
		"503 Retry-After": {answering("/", http.StatusServiceUnavailable, "", "Retry-After", "3600"), 1, time.Hour, 1},
	}
}

func TestARepositoryThatFailsIsLeftAloneAndNoOther(t *testing.T) {
	for name, c := range faults() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Setup{})
			r.use(r.registry.Mirror())
			r.push("team/broken:1", Index(WS2019))
			r.push("team/good:1", Index(WS2022))
			r.registry.Intercept(within("/broken/", c.reply))
			for i := range 10 {
				r.Expect(r.look(fmt.Sprint("corp.example/team/broken:v", i))).Error().To(HaveOccurred())
			}
			r.Expect(r.registry.Count("")).To(Equal(c.failures * c.tries))
			r.Expect(r.look("corp.example/team/good:1")).To(Equal(ws2022))

			r.registry.Intercept(nil)
			r.clock.Step(c.pause - time.Second)
			r.Expect(r.look("corp.example/team/broken:2")).Error().To(HaveOccurred())
			r.Expect(r.registry.Count("GET /v2/team/broken/")).To(Equal(c.failures * c.tries))
			r.clock.Step(time.Second)
			r.Expect(r.look("corp.example/team/broken:1")).To(Equal(ws2019))
		})
	}
}

func TestSeveralRepositoriesPauseTheirProjectBrieflyAndNoOther(t *testing.T) {
	for name, c := range faults() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Setup{})
			r.use(r.registry.Mirror())
			r.push("team/good:1", Index(WS2022))
			r.push("proxy/good:1", Index(WS2022))
			r.registry.Intercept(within("/proxy/app", c.reply))
			for i := range 10 {
				r.Expect(r.look(fmt.Sprint("corp.example/proxy/app-", i))).Error().To(HaveOccurred())
			}
			r.Expect(r.registry.Count("")).To(Equal(failuresBeforePause * c.tries))
			r.Expect(r.look("corp.example/team/good:1")).To(Equal(ws2022))
			r.clock.Step(firstPause)
			r.Expect(r.look("corp.example/proxy/good:1")).To(Equal(ws2022))
		})
	}
}

func TestWhatPausesAWholeHost(t *testing.T) {
	closed := process.FreeAddress()
	for name, c := range map[string]struct {
		reply  Interceptor
		pauses bool
	}{
		"three projects that answer 429": {answering("/", http.StatusTooManyRequests, ""), true},
		"projects that answer 502":       {answering("/", http.StatusBadGateway, ""), false},
		"storage that cannot be reached": {answering("/", http.StatusTemporaryRedirect, "", "Location", "http://"+closed), false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Setup{})
			r.use(r.registry.Entry(), v1alpha1.Registry{Host: closed, PlainHTTP: true})
			good := r.push("team/good:1", Index(WS2022))
			r.registry.Intercept(within("/broken-", c.reply))
			for i := range failuresBeforePause {
				r.Expect(r.look(fmt.Sprint(r.registry.Host, "/broken-", i, "/app"))).Error().To(HaveOccurred())
			}
			_, err := r.look(good)
			r.Expect(err != nil).To(Equal(c.pauses))
		})
	}
	t.Run("no connection", func(t *testing.T) {
		asked := 0
		r := newRig(t, Setup{}, func(o *Options) { o.Observer.Asked = func(Result) { asked++ } })
		r.use(v1alpha1.Registry{Host: closed, PlainHTTP: true})
		for i := range 10 {
			r.Expect(r.look(fmt.Sprint(closed, "/project-", i, "/app"))).Error().To(failWith("unreachable"))
		}
		r.Expect(asked).To(Equal(2 * failuresBeforePause))
	})
}
