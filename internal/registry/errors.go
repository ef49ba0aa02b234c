package registry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"oras.land/oras-go/v2/registry/remote/errcode"
)

// Result is how a look-up ended. The values are metric labels.
type Result string

// The results.
const (
	Found        Result = "found"
	NotFound     Result = "not_found"
	Unauthorized Result = "unauthorized"
	RateLimited  Result = "rate_limited"
	Untrusted    Result = "untrusted"
	TimedOut     Result = "timed_out"
	Unreachable  Result = "unreachable"
	// Refused is for a request that winfit would not make.
	Refused Result = "refused"
	// Invalid is for a name or a reply that cannot be read, or is over a limit.
	Invalid Result = "invalid"

	// noLogin is for a credential that gave nothing to try. No registry was asked.
	noLogin Result = "no_login"
)

// Results lists them all.
func Results() []Result {
	return []Result{Found, NotFound, Unauthorized, RateLimited, Untrusted, TimedOut, Unreachable, Refused, Invalid}
}

// failure is why a look-up found nothing. Its message is winfit's own words:
// the errors of libraries quote reply bodies and signed URLs.
type failure struct {
	result  Result
	message string
	// retryAfter is the pause that the registry asked for.
	retryAfter time.Duration
	// isStatus is for an HTTP status, which another login may not get.
	isStatus bool
	// isOurs is for winfit's own queues and pauses. It is no news of the registry, and is not remembered.
	isOurs bool
	// isPause is for an earlier failure that a pause repeats.
	isPause bool
	// isPage is for a reply that no registry would give, such as a proxy's maintenance page.
	isPage bool
	// hasNoConnection is for a registry's own host that cannot be reached at all: by DNS, a dial or TLS.
	hasNoConnection bool
	// cause is set where callers tell one failure from the rest.
	cause error
	// erasesAnswer is set if the registry itself says that the image has gone, or refuses the login.
	erasesAnswer bool
}

func (f *failure) Error() string { return f.message }

func (f *failure) Unwrap() error { return f.cause }

func failf(result Result, format string, args ...any) *failure {
	return &failure{result: result, message: fmt.Sprintf(format, args...)}
}

func busy(result Result, format string, args ...any) *failure {
	failed := failf(result, format, args...)
	failed.isOurs = true
	return failed
}

// repeated returns the failure as a pause gives it.
func (f *failure) repeated() *failure {
	again := *f
	again.isOurs = true
	again.isPause = true
	return &again
}

// isOutage reports whether the failure says nothing about the image itself.
func (f *failure) isOutage() bool {
	switch f.result {
	case TimedOut, Unreachable, RateLimited, Untrusted, Refused, noLogin:
		return true
	default:
		return f.isPage
	}
}

// mayPass reports whether the failure is a 429, a 5xx or a broken connection, which is worth a second try.
func (f *failure) mayPass() bool {
	if f.isOurs {
		return false
	}
	return f.result == RateLimited || f.result == Unreachable
}

// isRegistrysFault leaves out a wrong name, and winfit's own queues.
func isRegistrysFault(err error) bool {
	failed, ok := errors.AsType[*failure](err)
	if !ok || failed.isOurs {
		return ok && failed.isPause
	}
	return failed.isOutage() || failed.result == Unauthorized
}

func (f *failure) isDown() bool { return f.result == TimedOut || f.result == Unreachable }

func timedOut(host string) *failure {
	return failf(TimedOut, "the look-up at %s timed out; try again, or list the image in the policy's images", host)
}

func classify(err error, host string) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failf(Untrusted, "%s has an untrusted certificate; if a private CA signed it, put that in the policy's registries[].caBundle", host)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return failf(Untrusted, "%s does not speak HTTPS; if that is intended, set registries[].plainHTTP in the policy", host)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return timedOut(host)
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return timedOut(host)
	}
	if strings.Contains(err.Error(), "bearer realm") {
		return failf(Refused, "%s names a token server that is not on HTTPS; give that server a certificate", host)
	}
	cause := "the exchange failed"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		cause = "its name does not resolve"
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		cause = errno.Error()
	}
	return failf(Unreachable, "%s is unreachable (%s); check the image's name, or set a mirror in the policy's registries", host, cause)
}

// classifyLogin takes whatever a token server has against a login, such as a 400, as a refusal of it.
func classifyLogin(err error, host string) *failure {
	if _, isNetwork := errors.AsType[*url.Error](err); isNetwork || errors.Is(err, context.DeadlineExceeded) {
		return classify(err, host)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return classify(err, host)
	}
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON || errors.Is(err, io.EOF) {
		return tokenServerPage(host)
	}
	reply, isStatus := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case !isStatus:
	case reply.StatusCode == http.StatusRequestTimeout:
		return classifyStatus(reply.StatusCode, host)
	case reply.StatusCode == http.StatusNotFound && len(reply.Errors) == 0:
		return tokenServerPage(host)
	}
	return classifyStatus(http.StatusUnauthorized, host)
}

func otherPage(host string) *failure {
	failed := failf(Invalid, "%s answered with a page that is not a registry's; it may be in maintenance, or a proxy may be in the way", host)
	failed.isPage = true
	return failed
}

// tokenServerPage is an outage, unless another login gets a token: some servers refuse a login with a page.
func tokenServerPage(host string) *failure {
	failed := otherPage(host)
	failed.isStatus = true
	return failed
}

// classifyNotFound reads the body of a 404, since a proxy gives that status too.
func classifyNotFound(body io.Reader, host string) *failure {
	failed := classifyStatus(http.StatusNotFound, host)
	var reply struct{ Errors []struct{ Code string } }
	if json.NewDecoder(body).Decode(&reply) != nil || len(reply.Errors) == 0 {
		failed.message = host + " answered 404 with no error code, so it has no such tag, or a proxy is in the way; check the image's name"
		failed.isPage = true
		return failed
	}
	for _, e := range reply.Errors {
		if isDistributionCode(e.Code) {
			failed.erasesAnswer = true
		}
	}
	return failed
}

// isDistributionCode reports whether the OCI distribution spec defines an error code.
func isDistributionCode(code string) bool {
	switch code {
	case errcode.ErrorCodeManifestUnknown, errcode.ErrorCodeManifestInvalid, errcode.ErrorCodeManifestBlobUnknown,
		errcode.ErrorCodeNameUnknown, errcode.ErrorCodeNameInvalid, errcode.ErrorCodeDigestInvalid, errcode.ErrorCodeSizeInvalid,
		errcode.ErrorCodeBlobUnknown, errcode.ErrorCodeBlobUploadUnknown, errcode.ErrorCodeBlobUploadInvalid,
		errcode.ErrorCodeUnauthorized, errcode.ErrorCodeDenied, errcode.ErrorCodeUnsupported:
		return true
	default:
		return false
	}
}

func classifyStatus(status int, host string) *failure {
	failed := explainStatus(status, host)
	failed.isStatus = true
	failed.erasesAnswer = failed.result == Unauthorized
	return failed
}

func explainStatus(status int, host string) *failure {
	switch {
	case status == http.StatusNotFound:
		return failf(NotFound, "%s has no such tag or digest (not found); check the image's name", host)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return failf(Unauthorized, "not authorised at %s", host)
	case status == http.StatusTooManyRequests:
		return failf(RateLimited, "rate-limited by %s; log in to it, or set a mirror in the policy's registries", host)
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return failf(Unreachable, "%s is down (HTTP %d); try again, or list the image in the policy's images", host, status)
	default:
		return failf(Invalid, "%s answered HTTP %d; check the image's name", host, status)
	}
}
