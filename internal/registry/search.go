package registry

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
)

// longestCheck is how long a pod waits to hear whether a tag has moved.
const longestCheck = time.Second

// search answers from the cache if it can. Otherwise it tries each credential in turn, as kubelet does.
func (r *Resolver) search(ctx context.Context, t *target, refs credentials.PullSecretRefs) policy.Answer {
	// A public image costs no read of a Secret.
	if answer, ok := r.checkedAnswer(t, credentials.Anonymous()); ok {
		return answer
	}
	candidates, notes := r.Credentials.Find(ctx, t.repository(), refs, t.PullSecret)
	for _, credential := range candidates {
		if answer, ok := r.freshAnswer(t, credential); ok {
			return answer
		}
	}
	for _, credential := range candidates {
		if answer, ok := r.checkedAnswer(t, credential); ok {
			return answer
		}
	}
	return r.readAfresh(ctx, t, candidates, notes)
}

// checkedAnswer asks whether a cached tag has moved. The last good answer serves if the
// registry is slow or out, but never once the tag is known to have moved or gone.
func (r *Resolver) checkedAnswer(t *target, credential credentials.Credential) (policy.Answer, bool) {
	if r.lastGood(t, credential) == nil {
		return policy.Answer{}, false
	}
	checked := make(chan policy.Answer, 1)
	go func() {
		checked <- r.detached(t, func(ctx context.Context) policy.Answer { return r.attempt(ctx, t, credential) })
	}()
	// The old answer must still reach a pod whose own deadline is near.
	patience := min(longestCheck, time.Until(t.deadline)/2)
	select {
	case answer := <-checked:
		if answer.Err == nil {
			return answer, true
		}
	case <-time.After(patience):
	}
	entry := r.lastGood(t, credential)
	if entry == nil {
		return policy.Answer{}, false
	}
	return r.hit(entry), true
}

// readAfresh takes notes about the credentials that could not be used.
func (r *Resolver) readAfresh(ctx context.Context, t *target, candidates []credentials.Credential, notes []string) policy.Answer {
	var tried []string
	var primaryErr *failure
	for _, credential := range candidates {
		answer := r.attempt(ctx, t, credential)
		if answer.Err == nil {
			return answer
		}
		switch failed := classify(answer.Err, t.host); {
		case failed.result == noLogin:
			notes = append(notes, failed.message)
		case failed.result == Unauthorized:
			tried = append(tried, credential.Source)
			if credential.Advice != nil && credential.Advice() != "" {
				notes = append(notes, credential.Advice())
			}
		case failed.isStatus:
			primaryErr = failed
		default:
			return answer
		}
	}
	return policy.Answer{Err: summarise(t.host, primaryErr, slices.Compact(tried), notes)}
}

// summarise prefers a specific failure, such as a missing tag, to the refusals of other credentials.
func summarise(host string, primaryErr *failure, tried, notes []string) *failure {
	summary := failf(Unauthorized, "not authorised at %s (tried %s); check the image's name, or add a pull secret", host, strings.Join(tried, ", "))
	if primaryErr != nil {
		summary = new(*primaryErr)
	}
	if len(notes) > 0 {
		summary.message += "; " + strings.Join(notes, "; ")
	}
	return summary
}
