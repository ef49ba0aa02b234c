package registry

import (
	"errors"
	"net/http"
	"strconv"
	"time"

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
	response, err := w.transports.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
		failed := classifyStatus(response.StatusCode, w.host)
		failed.retryAfter = parseRetryAfter(response.Header.Get("Retry-After"), w.clock.Now())
		return nil, errors.Join(failed, response.Body.Close())
	}
	w.gate.grow(w.clock.Now())
	return response, nil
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
