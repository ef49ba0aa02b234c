package registry

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

func checkingEntries(o *Options) { o.ChecksEntry = func(platform.Platform) bool { return true } }

func (r *rig) image(name string) platform.Image {
	answer := r.Lookup(r.t.Context(), r.policy, []string{name}, credentials.PullSecretRefs{})[name]
	r.Expect(answer.Err).NotTo(HaveOccurred())
	return answer.Image
}

func TestAnEntryThatAMirrorLeftOutOrDidNotCopyWhole(t *testing.T) {
	r, windows := newRig(t, Setup{}, checkingEntries), fixture.Must(Single(WS2022).Digest()).String()
	r.registry.Intercept(answering(windows, http.StatusNotFound, `{"errors": [{"code": "MANIFEST_UNKNOWN"}]}`))
	r.Expect(r.image(r.push("filtered:1", Index(Linux, WS2022))).Entries).To(HaveExactElements(HaveField("IsMissing", false), HaveField("IsMissing", true)))

	r.registry.Intercept(answering(windows, http.StatusOK, `{"layers": [{"urls": ["https://example.com/base"]}]}`))
	r.Expect(r.image(r.push("foreign:1", Index(WS2022))).Entries).To(ConsistOf(HaveField("HasForeignLayers", true)))

	t.Log("An entry that could not be checked does not cost the image its answer.")
	r.registry.Intercept(answering(windows, http.StatusInternalServerError, ""))
	r.Expect(r.image(r.push("failing:1", Index(WS2022))).Entries).To(ConsistOf(HaveField("IsUnconfirmed", true)))
}

func TestASchema1ManifestIsALinuxImage(t *testing.T) {
	r := newRig(t, Setup{})
	r.registry.Intercept(answering("/manifests/", http.StatusOK, `{"schemaVersion": 1, "architecture": "amd64", "fsLayers": []}`))
	r.Expect(r.look(r.registry.Host + "/old:1")).To(Equal("linux/amd64"))
	r.Expect(r.image(r.registry.Host + "/old:1").IsSchema1).To(BeTrue())
}
