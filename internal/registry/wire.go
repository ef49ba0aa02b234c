package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/docker/distribution/registry/client/auth/challenge"
	"k8s.io/utils/clock"
)

const maxRetryAfter = 6 * time.Hour

// wire is the last step before the network. It sees a reader's redirects and logins too.
type wire struct {
	*target
	gate  *gate
	clock clock.PassiveClock
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !w.PlainHTTP {
		return nil, failf(Refused, "%s redirects to plain HTTP; if that is intended, set registries[].plainHTTP in the policy", w.host)
	}
	response, err := w.connectAndSend(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized {
		keepBestChallenge(response)
	}
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
		failed := classifyStatus(response.StatusCode, w.host)
		failed.retryAfter = parseRetryAfter(response.Header.Get("Retry-After"), w.clock.Now())
		return nil, errors.Join(failed, response.Body.Close())
	}
	w.gate.grow(w.clock.Now())
	return response, nil
}

// connectAndSend tells a registry that cannot be reached from one that fails a request, or whose token server or storage is down.
func (w *wire) connectAndSend(request *http.Request) (*http.Response, error) {
	var isConnected atomic.Bool
	traced := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { isConnected.Store(true) }})
	response, err := w.transports.RoundTrip(request.WithContext(traced))
	if err == nil || isConnected.Load() || request.URL.Host != w.apiHost() {
		return response, err
	}
	failed := new(*classify(err, w.host))
	failed.hasNoConnection = failed.result != Refused
	return nil, failed
}

// keepBestChallenge leaves the one that containerd would answer, in the one spelling that oras reads.
func keepBestChallenge(response *http.Response) {
	const header = "WWW-Authenticate"
	for _, c := range challenge.ResponseChallenges(response) {
		switch c.Scheme {
		case "bearer":
			response.Header.Set(header, fmt.Sprintf("Bearer realm=%q,service=%q,scope=%q", c.Parameters["realm"], c.Parameters["service"], c.Parameters["scope"]))
			return
		case "basic":
			response.Header.Set(header, "Basic")
		}
	}
}

func parseRetryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}
