package admission

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"
)

// These hold an update of the largest object that an API server stores. Objects
// are counted too, since two bytes of JSON can take a hundred in memory.
const (
	maxReviewBytes   = 7 << 20
	maxReviewObjects = 200_000
)

// Large reviews take turns, so that together they stay within these. An ordinary one never waits.
const (
	bodiesInFlight  = 2 * maxReviewBytes
	decodedInFlight = 32 << 20
	ordinaryBody    = 64 << 10
	ordinaryDecoded = 512 << 10
)

// budget is the memory for large reviews: as they are read, and once they are decoded.
type budget struct {
	once            sync.Once
	bodies, decoded *semaphore.Weighted
}

// share is what one review holds of the budget.
type share struct {
	*budget
	ofBodies, ofDecoded int64
}

func (b *budget) newShare() share {
	b.once.Do(func() {
		b.bodies = semaphore.NewWeighted(bodiesInFlight)
		b.decoded = semaphore.NewWeighted(decodedInFlight)
	})
	return share{budget: b}
}

func (s *share) release() {
	if s.ofBodies > 0 {
		s.bodies.Release(s.ofBodies)
	}
	if s.ofDecoded > 0 {
		s.decoded.Release(s.ofDecoded)
	}
}

// refusal is an answer that is no AdmissionReview, so the webhook's failurePolicy applies.
type refusal struct {
	status  int
	message string
}

func readBody(ctx context.Context, w http.ResponseWriter, r *http.Request, s *share) ([]byte, *refusal) {
	tooLarge := refusal{http.StatusRequestEntityTooLarge, "the review is over winfit's limit of 7 MiB or 200,000 JSON objects"}
	crowded := refusal{http.StatusServiceUnavailable, "winfit is busy with other very large reviews; try again"}
	length := r.ContentLength
	switch {
	case r.Method != http.MethodPost:
		return nil, new(refusal{http.StatusMethodNotAllowed, "POST an AdmissionReview"})
	case length > maxReviewBytes:
		return nil, new(tooLarge)
	case length < 0:
		length = maxReviewBytes
	}
	if length > ordinaryBody {
		if s.bodies.Acquire(ctx, length) != nil {
			return nil, new(crowded)
		}
		s.ofBodies = length
		// A sender that stalls must not keep its share. Not every server can set this.
		deadline, _ := ctx.Deadline()
		_ = http.NewResponseController(w).SetReadDeadline(deadline)
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReviewBytes))
	objects := bytes.Count(body.Bytes(), []byte("{"))
	if _, over := errors.AsType[*http.MaxBytesError](err); over || objects > maxReviewObjects {
		return nil, new(tooLarge)
	} else if err != nil {
		return nil, new(refusal{http.StatusBadRequest, "the body was cut short"})
	}
	if decoded := decodedSize(body.Bytes(), objects); decoded > ordinaryDecoded {
		if s.decoded.Acquire(ctx, decoded) != nil {
			return nil, new(crowded)
		}
		s.ofDecoded = decoded
	}
	return body.Bytes(), nil
}

// decodedSize is an estimate, from the most that Go's types take for an object and for a value.
func decodedSize(body []byte, objects int) int64 {
	const perObject, perValue = 600, 64
	return int64(min(2*len(body)+perObject*objects+perValue*bytes.Count(body, []byte(",")), decodedInFlight))
}
