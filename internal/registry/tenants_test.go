package registry

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

// begin starts a look-up for a pod of a namespace, and does not wait for it.
func (r *rig) begin(image, namespace string) {
	refs := credentials.PullSecretRefs{Namespace: namespace}
	ended, cancel := context.WithCancel(r.t.Context())
	cancel()
	r.Lookup(ended, r.policy, []string{image}, refs)
}

func TestAProjectThatHangsLeavesRoomForAnother(t *testing.T) {
	r := newRig(t, Setup{})
	good := r.push("team/good:1", Index(WS2022))
	r.registry.Intercept(within("/proxy/", holding(t.Context().Done())))
	const images = 2 * firstInFlight
	for i := range images {
		r.begin(fmt.Sprint(r.registry.Host, "/proxy/app-", i), "team")
	}
	r.Eventually(func() int { return r.registry.Count("") + r.queued() }).Should(Equal(images))
	r.Expect(r.lookWithin(replyTimeout/2, good)).To(Equal(ws2022))
}

func TestRepliesThatStallLeaveRoomForALargeImage(t *testing.T) {
	r := newRig(t, Setup{})
	padding := strings.Repeat(" ", 2*largeDocument)
	large := answering("/team/", http.StatusOK, padding+string(fixture.Must(Index(WS2019).RawManifest())))
	r.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if large(w, request) {
			return true
		}
		fmt.Fprintln(w, padding)
		return holding(t.Context().Done())(w, request)
	})
	const images = 2 * maxLargeReaders
	for i := range images {
		r.begin(fmt.Sprint(r.registry.Host, "/stall-", i, "/app"), "other")
	}
	r.Eventually(func() int { return r.largeReaders.Load().Taken + r.largeReaders.Load().Waiting }).Should(Equal(images))
	r.Expect(r.lookWithin(readTimeout/2, r.registry.Host+"/team/large")).To(Equal(ws2019))
}

func TestANamespaceThatFloodsLeavesRoomForAnother(t *testing.T) {
	r := newRig(t, Setup{})
	good := r.push("team/good:1", Index(WS2022))
	r.registry.Intercept(within("/flood-", holding(t.Context().Done())))
	for i := range maxRunning + 100 {
		r.begin(fmt.Sprint(r.registry.Host, "/flood-", i, "/app"), "flood")
	}
	r.Eventually(func() int { return r.running.Load().Taken }).Should(Equal(maxRunning * 7 / 8))
	r.Expect(r.lookWithin(replyTimeout/2, good)).To(Equal(ws2022))
}
