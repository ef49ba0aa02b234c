package repair

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// state is what the controller has concluded of a pod.
type state uint8

const (
	unjudged state = iota
	// young pods have not reached the policy's repair.after.
	young
	// fine pods are not stranded, as far as is known.
	fine
	// reported pods are stranded, and nothing would replace them.
	reported
	// evictable pods are stranded, and have an owner that replaces them.
	evictable
	// evicted pods are tracked until they have gone, so that none is reported again.
	evicted
)

func (s state) isStranded() bool { return s == reported || s == evictable }

// trackedPod is a pod that may be stranded.
type trackedPod struct {
	*podSummary
	// unwatched is set for a pod that no watch follows, and that must be read again to be judged.
	unwatched bool

	state state
	// The state holds for as long as the scope has this fingerprint.
	scope       scope
	fingerprint fingerprint
	// reportedIn is the period of the pod's last Stranded event.
	reportedIn period
	// triedAt is when the pod was last considered for eviction, and mayRetry is set if its scope has changed since.
	triedAt  time.Time
	mayRetry bool
}

// pendingChanged hears of the Pending pods. One that leaves that phase is no longer there.
func (l *leaderState) pendingChanged(key types.NamespacedName, _, is *podSummary) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch p := l.tracked[key]; {
	case is != nil:
		l.track(key, is, false)
	case p == nil:
		l.forget(key)
	case p.mayCrash && p.state != evicted:
		// Following it finds a crash long before the next sweep.
		l.track(key, p.podSummary, true)
	default:
		l.forget(key)
	}
}

// track judges a pod only if a field that counts has changed. The caller holds the lock.
func (l *leaderState) track(key types.NamespacedName, s *podSummary, unwatched bool) {
	p := l.tracked[key]
	if p == nil || p.uid != s.uid {
		p = &trackedPod{}
		l.tracked[key] = p
	}
	specChanged := p.podSummary == nil || p.spec != s.spec
	p.podSummary = s
	p.unwatched = unwatched
	if specChanged || unwatched {
		l.queue.Add(key)
	}
}

func (l *leaderState) forget(key types.NamespacedName) {
	delete(l.tracked, key)
	l.queue.Forget(key)
}

func (l *leaderState) forgetIfUnwatched(key types.NamespacedName, p *trackedPod) {
	if p.unwatched {
		l.forget(key)
	}
}

// get returns a copy, so that it can be read without the lock.
func (l *leaderState) get(key types.NamespacedName) (trackedPod, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.tracked[key]; p != nil {
		return *p, true
	}
	return trackedPod{}, false
}

// update changes a pod's entry, unless the pod has gone or was evicted meanwhile.
func (l *leaderState) update(key types.NamespacedName, uid types.UID, change func(*trackedPod)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.tracked[key]
	if p == nil || p.uid != uid {
		return
	}
	if p.state != evicted {
		change(p)
	}
}

func (l *leaderState) count(s state) (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.tracked {
		if p.state == s {
			count++
		}
	}
	return count
}

// sweep finds the pods that the watch cannot: a single manifest of the wrong
// platform pulls, and then crash-loops in phase Running.
func (l *leaderState) sweep(ctx context.Context) error {
	l.nextSweep = l.Clock.Now().Add(time.Minute)
	err := l.eachPod(ctx, "status.phase=Running", func(pod *corev1.Pod) {
		if s := l.keep(pod); s != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.track(client.ObjectKeyFromObject(pod), s, true)
		}
	})
	if err == nil {
		l.nextSweep = l.Clock.Now().Add(sweepInterval)
	}
	return err
}

// follow is the step that hears of the cluster's changes, and of the passing of time.
func (l *leaderState) follow(ctx context.Context) (_ time.Duration, err error) {
	snapshot := l.snapshot()
	switch {
	case snapshot.Stale:
		return tick, nil
	case snapshot.Policy == nil:
		l.nextSweep = time.Time{}
	case !l.Clock.Now().Before(l.nextSweep):
		l.clearResults()
		l.postpone(func(*trackedPod) bool { return true })
		err = l.sweep(ctx)
	}
	l.compare(ctx, snapshot)
	for range min(l.backlog.Len(), backlogPerTick) {
		key, _ := l.backlog.Get()
		l.queue.Add(key)
		l.backlog.Done(key)
	}
	return tick, err
}

// postpone puts some pods in the backlog.
func (l *leaderState) postpone(isDue func(*trackedPod) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, p := range l.tracked {
		if isDue(p) {
			l.backlog.Add(key)
		}
	}
}
