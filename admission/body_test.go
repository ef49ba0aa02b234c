package admission

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLargeReviewsTakeTurnsAndOrdinaryOnesNeverWait(t *testing.T) {
	for name, c := range map[string]struct {
		body   string
		atOnce int
	}{
		"many bytes":   {strings.Repeat(" ", 7_000_000), 2},
		"many objects": {strings.Repeat("{},", 20_000), 2},
		"many values":  {strings.Repeat(`"",`, 1_000_000), 1},
	} {
		g, shared := NewWithT(t), &budget{}
		read := func(body string, mayWait bool) (*share, *refusal) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if !mayWait {
				cancel()
			}
			s := new(shared.newShare())
			_, refused := readBody(ctx, httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(body)), s)
			return s, refused
		}
		var held []*share
		for range c.atOnce {
			s, refused := read(c.body, true)
			g.Expect(refused).To(BeNil(), name)
			held = append(held, s)
		}
		g.Expect(shared.bodies.TryAcquire(held[0].ofBodies) && shared.decoded.TryAcquire(held[0].ofDecoded)).To(BeFalse(), name+": another would wait")
		_, refused := read(c.body, false)
		g.Expect(refused.status).To(Equal(http.StatusServiceUnavailable))
		_, refused = read(strings.Repeat("{}, ", 500), false)
		g.Expect(refused).To(BeNil())

		held[0].release()
		g.Expect(shared.decoded.TryAcquire(held[0].ofDecoded)).To(BeTrue(), name)
	}
}
