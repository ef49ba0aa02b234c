package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/netip"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/winfit/winfit/internal/registry/share"
	"github.com/winfit/winfit/policy/platform"
)

const (
	maxDocumentBytes = 4 << 20
	// Nearly every document is smaller than largeDocument. Only maxLargeReaders look-ups at a time read larger ones.
	largeDocument   = 32 << 10
	maxLargeReaders = 8
)

// reader reads one repository with one login. As containerd does, it sends no
// ping, and answers a challenge when a request meets one.
type reader struct {
	target *target
	client *auth.Client
	tokens *tokens
	// largeReaders is shared by all. A reader takes one place at most, and keeps it until it is closed.
	largeReaders *share.Pool
	large        *share.Place
}

func (r *Resolver) newReader(t *target, g *gate, login auth.Credential) *reader {
	return &reader{target: t, tokens: r.tokens, largeReaders: r.largeReaders, client: &auth.Client{
		Client:     &http.Client{Transport: &wire{t, g, r.Clock}},
		Header:     http.Header{"User-Agent": {r.UserAgent}},
		Credential: auth.StaticCredential(t.apiHost(), login),
		Cache:      r.tokens.of(t, t.host, login),
		ClientID:   "winfit",
		// The transports check every address, and know which ones the policy allows.
		BlockedRealmPrefixes: []netip.Prefix{},
	}}
}

func (r *reader) close() {
	if r.large != nil {
		r.large.Leave()
	}
}

// send also answers the challenge of another host that a redirect led to, as containerd does. That host gets no login.
func (r *reader) send(request *http.Request) (*http.Response, error) {
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	reached := response.Request.URL
	if response.StatusCode != http.StatusUnauthorized || hostPort(reached) == hostPort(request.URL) {
		return response, nil
	}
	if err := response.Body.Close(); err != nil {
		return nil, err
	}
	anonymous := *r.client
	anonymous.Credential = nil
	anonymous.Cache = r.tokens.of(r.target, reached.Host, auth.EmptyCredential)
	redirected := request.Clone(request.Context())
	redirected.URL = reached
	redirected.Host = reached.Host
	return anonymous.Do(redirected)
}

func (r *reader) request(ctx context.Context, method, path string) ([]byte, http.Header, error) {
	ctx = auth.WithScopes(ctx, auth.ScopeRepository(r.target.path, auth.ActionPull))
	request, err := http.NewRequestWithContext(ctx, method, r.target.url(path), nil)
	if err != nil {
		return nil, nil, failf(Invalid, "%s is not a valid registry host", r.target.host)
	}
	request.Header.Set("Accept", strings.Join([]string{
		string(types.OCIImageIndex), string(types.DockerManifestList), string(types.OCIManifestSchema1), string(types.DockerManifestSchema2), "*/*",
	}, ", "))
	response, err := r.send(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, nil, classifyNotFound(io.LimitReader(response.Body, largeDocument), r.target.host)
	}
	if response.StatusCode != http.StatusOK {
		return nil, nil, classifyStatus(response.StatusCode, r.target.host)
	}
	body, err := r.readBody(ctx, response.Body)
	return body, response.Header, err
}

func (r *reader) readBody(ctx context.Context, body io.Reader) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(body, largeDocument))
	if err != nil || len(start) < largeDocument {
		return start, err
	}
	if r.large == nil {
		r.large = r.largeReaders.Enter(ctx, r.target.claim)
	}
	if r.large == nil {
		return nil, busy(TimedOut, "other large images took all the time; try again")
	}
	whole, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), body), maxDocumentBytes+1))
	if len(whole) > maxDocumentBytes {
		return nil, overLimit("a manifest or config of more than 4 MiB")
	}
	return whole, err
}

// currentDigest asks with a HEAD, which Docker Hub does not count against its quota. It
// returns none if the reply does not tell, as a 404 cannot, and a GET must then follow.
func (r *reader) currentDigest(ctx context.Context) (digest.Digest, error) {
	_, header, err := r.request(ctx, http.MethodHead, "manifests/"+r.target.reference)
	if err == nil {
		return digestIn(header), nil
	}
	if failed := classify(err, r.target.host); failed.isOutage() && !failed.isPage {
		return "", failed
	}
	return "", nil
}

func digestIn(header http.Header) digest.Digest {
	stated, err := digest.Parse(header.Get("Docker-Content-Digest"))
	if err != nil {
		return ""
	}
	return stated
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

// topManifest also returns the digest that a later HEAD would give for it.
func (r *reader) topManifest(ctx context.Context) ([]byte, digest.Digest, error) {
	if r.target.byDigest {
		want := digest.Digest(r.target.reference)
		body, err := r.document(ctx, "manifests", want)
		return body, want, err
	}
	body, header, err := r.request(ctx, http.MethodGet, "manifests/"+r.target.reference)
	if err != nil {
		return nil, "", err
	}
	if !isManifest(body) {
		return nil, "", otherPage(r.target.host)
	}
	return body, cmp.Or(digestIn(header), digest.FromBytes(body)), nil
}

// checkEntry finds out whether the registry has an entry that an index lists, and whether it has all its layers.
func (r *reader) checkEntry(ctx context.Context, entry *platform.Entry) {
	// Only Windows has foreign layers, and Docker Hub does not count a HEAD.
	method := http.MethodHead
	if entry.OS == platform.Windows && r.target.isCopy() {
		method = http.MethodGet
	}
	body, _, err := r.request(ctx, method, "manifests/"+entry.Digest)
	if err != nil {
		entry.IsMissing = classify(err, r.target.host).result == NotFound
		entry.IsUnconfirmed = !entry.IsMissing
		return
	}
	var m manifest
	entry.HasForeignLayers = json.Unmarshal(body, &m) == nil && m.hasForeignLayers()
}
