package registry

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

func TestEveryShapeOfImage(t *testing.T) {
	r := newRig(t, Setup{TLS: true})
	for name, c := range map[string]struct {
		image remote.Taggable
		want  string
	}{
		"oci":       {Index(Linux, Attestation, WS2019, WS2022), "linux/amd64 " + ws2019 + " " + ws2022},
		"docker":    {DockerList(WS2022, "linux/aarch64"), ws2022 + " linux/arm64"},
		"single":    {Single(WS2019), ws2019},
		"bare":      {BareIndex(WS2022, Attestation), ws2022},
		"nested":    {Nested(Nested(Index(WS2019))), ws2019},
		"buildless": {Index("windows/amd64"), "windows/amd64"},
		"malformed": {Index("windows/amd64:soon", Linux), "linux/amd64"},
	} {
		r.Expect(r.look(r.push(name+":1", c.image))).To(Equal(c.want), name)
	}
	r.Expect(r.registry.Count("GET /v2/oci/")).To(Equal(1), "an index that states its builds is one request")
	r.Expect(r.look(r.registry.Host + "/single:ignored@" + fixture.Must(Single(WS2019).Digest()).String())).To(Equal(ws2019))
}

func TestWhatAnIndexLeavesOutIsKeptForThePull(t *testing.T) {
	r := newRig(t, Setup{})
	unlisted := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: Single(WS2019)}, mutate.IndexAddendum{Add: Single(Linux)})
	for name, c := range map[string]struct {
		image  remote.Taggable
		pulled []string
	}{
		"bare":     {BareIndex(WS2022, Linux, WS2019), []string{ws2022, "linux/amd64"}},
		"unlisted": {Nested(unlisted), []string{ws2019}},
		"variant":  {Index("linux/amd64/v3", "linux/arm/v7"), []string{"linux/arm"}},
	} {
		image := r.push(name+":1", c.image)
		var pulled []string
		for _, entry := range r.Lookup(t.Context(), r.policy, []string{image}, credentials.PullSecretRefs{})[image].Image.AsPulled().Entries {
			pulled = append(pulled, entry.String())
		}
		r.Expect(pulled).To(Equal(c.pulled), name)
	}
}

func TestEachLimitAndFaultNamesItsCause(t *testing.T) {
	r := newRig(t, Setup{})
	r.Expect(r.look(r.push("deep:1", Nested(Nested(Nested(Index(Linux))))))).Error().To(failWith("more than 3 levels"))
	r.Expect(r.look(r.registry.Host + "/absent:1")).Error().To(failWith("no such tag"))
	for _, name := range []string{"${IMAGE}", "", "Upper/Case:1", "a b", "x@sha256:short"} {
		r.Expect(r.look(name)).Error().To(failWith("not a valid image name"), name)
	}
	r.Expect(r.look(strings.Repeat("a", 2000))).Error().To(failWith("longer than"))

	entry := `{"digest": "` + digest.FromString("").String() + `"`
	for repository, c := range map[string]struct{ body, cause string }{
		"huge":      {strings.Repeat(" ", maxDocumentBytes+1), "more than 4 MiB"},
		"wide":      {`{"manifests": [` + strings.Repeat(entry+"},", maxEntries) + entry + `}]}`, "more than 256 index entries"},
		"html":      {"<h1>" + password, "maintenance"},
		"shapeless": {`{"manifests": 1}`, "not JSON of the right shape"},
		"chart":     {`{"config": ` + entry + `, "mediaType": "application/vnd.cncf.helm.config.v1+json"}}`, "no usable platform"},
		"escaping":  {`{"config": {"digest": "../../secret"}}`, "no valid digest"},
		"hollow":    {`{"manifests": [` + entry + `}]}`, "lacks a manifest"},
	} {
		r.registry.Intercept(answering("/manifests/1", http.StatusOK, c.body))
		r.Expect(r.look(r.registry.Host+"/"+repository+":1")).Error().To(failWith(c.cause), repository)
	}
	r.registry.Intercept(answering("/manifests/", http.StatusOK, `{"config": {}}`))
	r.Expect(r.look(r.registry.Host + "/swapped@" + digest.FromString("other").String())).Error().To(failWith("does not match its digest"))
}

func TestEntriesPastTheLimitAreNeverBuilt(t *testing.T) {
	for _, index := range []string{
		`{"manifests": [` + strings.Repeat("{},", 1_300_000) + `{}]}`,
		`{"config": {"annotations": {` + strings.Repeat(`"a": "b",`, 400_000) + `"a": "b"}}}`,
	} {
		g, body := NewWithT(t), []byte(index)
		g.Expect(testing.AllocsPerRun(1, func() {
			_, err := (&walker{}).read(t.Context(), body)
			g.Expect(err).To(HaveOccurred())
		})).To(BeNumerically("<", 4*maxEntries))
	}
}

func TestOnlyAFewLargeDocumentsAreReadAtOnce(t *testing.T) {
	r := newRig(t, Setup{})
	small := r.push("small:1", Index(WS2022))
	padded := string(fixture.Must(Index(WS2019).RawManifest())) + strings.Repeat(" ", largeDocument)
	r.registry.Intercept(answering("/app-", http.StatusOK, padded))
	r.largeReaders.Resize(0)
	pods := r.burst(2 * maxLargeReaders)
	r.Eventually(func() int { return r.registry.Count("") }).Should(Equal(2 * maxLargeReaders))
	r.Expect(r.look(small)).To(Equal(ws2022))
	r.Expect(r.lookWithin(0, r.registry.Host+"/app-0:1")).Error().To(failWith("timed out"))

	r.largeReaders.Resize(maxLargeReaders)
	pods.Wait()
	r.Expect(r.largeReaders.Load().Taken).To(BeZero(), "each gave its place back")
}

func FuzzManifest(f *testing.F) {
	f.Add(fixture.Must(Index(Linux, WS2019).RawManifest()), []byte("{}"))
	f.Add(fixture.Must(Single(WS2019).RawManifest()), fixture.Must(Single(WS2019).RawConfigFile()))
	// An index that holds itself.
	f.Add(fixture.Must(Nested(Index(Linux)).RawManifest()), fixture.Must(Nested(Index(Linux)).RawManifest()))
	f.Fuzz(func(t *testing.T, top, part []byte) {
		fetches := 0
		image, err := (&walker{fetch: func(context.Context, string, digest.Digest) ([]byte, error) { fetches++; return part, nil }}).read(t.Context(), top)
		g := NewWithT(t)
		g.Expect(fetches).To(BeNumerically("<=", 2*maxEntries))
		g.Expect(len(image.Entries) > 0).To(Equal(err == nil))
		for _, entry := range image.Entries {
			g.Expect(entry.String()).To(MatchRegexp(`^[-\w./:]+$`))
		}
	})
}
