package repair

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	firstBackoff   = 5 * time.Minute
	longestBackoff = 6 * time.Hour
	forgetAfter    = 24 * time.Hour
	// maxOwners bounds the policy's status. Past it the oldest history goes.
	maxOwners = 500
)

// backoffs keeps a replacement that strands again from causing a loop, without
// slowing the first repair of an owner that has many pods. A round evicts the
// pods that existed when it began. Later ones wait for the next round, and each
// wait is twice the one before. The list is oldest first.
type backoffs []v1alpha1.Backoff

func (b backoffs) find(owner types.UID) int {
	return slices.IndexFunc(b, func(entry v1alpha1.Backoff) bool { return entry.Owner == owner })
}

// allow reports whether an owner's pod, created at some time, may be evicted now.
func (b backoffs) allow(owner types.UID, created, now time.Time) bool {
	i := b.find(owner)
	if i < 0 || created.Before(b[i].Since.Time) {
		return true
	}
	doublings := min(max(b[i].Rounds-1, 0), 10)
	return now.Sub(b[i].Since.Time) >= min(firstBackoff<<doublings, longestBackoff)
}

// after returns the history once such a pod is evicted.
func (b backoffs) after(owner types.UID, created, now time.Time) backoffs {
	// Creation times are in whole seconds, and so is the status.
	round := v1alpha1.Backoff{Owner: owner, Rounds: 1, Since: metav1.NewTime(now.Truncate(time.Second))}
	next := slices.Clone(b)
	if i := b.find(owner); i >= 0 {
		if created.Before(b[i].Since.Time) {
			return b
		}
		round.Rounds += b[i].Rounds
		next = slices.Delete(next, i, i+1)
	}
	next = append(next, round)
	return next[max(0, len(next)-maxOwners):]
}

func (b backoffs) withoutOld(now time.Time) backoffs {
	for len(b) > 0 && now.Sub(b[0].Since.Time) > forgetAfter {
		b = b[1:]
	}
	return b
}

// withoutSince forgets the rounds that began after some time.
func (b backoffs) withoutSince(since time.Time) backoffs {
	return slices.DeleteFunc(slices.Clone(b), func(round v1alpha1.Backoff) bool { return round.Since.After(since) })
}
