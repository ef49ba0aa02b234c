package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
)

const (
	maxDocumentBytes = 4 << 20
	maxRetryAfter    = 6 * time.Hour
)

// reader reads one repository with one login. It makes its own requests over
// go-containerregistry's authentication, because that library's own retry
// for seconds, take 100 MiB and fall back to plain HTTP on private addresses.
type reader struct {
	target *target
	client *http.Client
}

func openReader(ctx context.Context, t *target, login authn.AuthConfig, userAgent string, now func() time.Time) (*reader, error) {
	var options []name.Option
	if t.PlainHTTP {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(t.apiHost(), options...)
	if err != nil {
		return nil, failf(Invalid, "%s is not a valid registry host", t.host)
	}
	authenticator := authn.Anonymous
	if login != (authn.AuthConfig{}) {
		authenticator = authn.FromConfig(login)
	}
	scopes := []string{registry.Repo(t.path).Scope(transport.PullScope)}
	authenticated, err := transport.NewWithContext(ctx, registry, authenticator, transport.NewUserAgent(&wire{t, now}, userAgent), scopes)
	return &reader{target: t, client: &http.Client{Transport: authenticated}}, err
}

// wire is the last step before the network, for every request of a reader.
type wire struct {
	*target
	now func() time.Time
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	// The library probes both schemes; the policy has already chosen.
	if isRedirect := request.Response != nil; !isRedirect && request.URL.Host == w.apiHost() && request.URL.Path == "/v2/" {
		request = request.Clone(request.Context())
		request.URL.Scheme = schemeOf(w.Registry)
	}
	if request.URL.Scheme != "https" && !w.PlainHTTP {
		return nil, failf(Refused, "%s redirects to plain HTTP; if that is intended, set registries[].plainHTTP in the policy", w.host)
	}
	response, err := w.transports.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable {
		busy := classifyStatus(response.StatusCode, w.host)
		busy.retryAfter = parseRetryAfter(response.Header.Get("Retry-After"), w.now())
		return nil, errors.Join(busy, response.Body.Close())
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxDocumentBytes)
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

func (r *reader) request(ctx context.Context, method, path string) ([]byte, http.Header, error) {
	url := schemeOf(r.target.Registry) + "://" + r.target.apiHost() + "/v2/" + r.target.path + "/" + path
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Accept", strings.Join([]string{
		string(types.OCIImageIndex), string(types.DockerManifestList), string(types.OCIManifestSchema1), string(types.DockerManifestSchema2), "*/*",
	}, ", "))
	response, err := r.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, classifyStatus(response.StatusCode, r.target.host)
	}
	body, err := io.ReadAll(response.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, nil, overLimit("a manifest or config of more than 4 MiB")
	}
	return body, response.Header, err
}

// stillAt reports whether the tag still has a digest. Docker Hub does not count
// a HEAD against its quota. A registry that cannot answer one gets a GET next.
func (r *reader) stillAt(ctx context.Context, known digest.Digest) (bool, error) {
	_, header, err := r.request(ctx, http.MethodHead, "manifests/"+r.target.reference)
	if err != nil && classify(err, r.target.host).isOutage() {
		return false, err
	}
	return header.Get("Docker-Content-Digest") == known.String(), nil
}

// document returns a manifest or a blob that must have the given digest.
func (r *reader) document(ctx context.Context, kind string, want digest.Digest) ([]byte, error) {
	if want.Validate() != nil {
		return nil, malformed("an entry has no valid digest")
	}
	body, _, err := r.request(ctx, http.MethodGet, kind+"/"+want.String())
	if err == nil && want.Algorithm().FromBytes(body) != want {
		return nil, malformed("a manifest or config does not match its digest")
	}
	return body, err
}

func (r *reader) topManifest(ctx context.Context) ([]byte, error) {
	if r.target.byDigest {
		return r.document(ctx, "manifests", digest.Digest(r.target.reference))
	}
	body, _, err := r.request(ctx, http.MethodGet, "manifests/"+r.target.reference)
	return body, err
}
