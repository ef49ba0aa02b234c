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

// trackedPod is a pod that may be stranded.
type trackedPod struct {
	*stub
	// unwatched is set for a pod that no watch follows, and that must be read again to be judged.
	unwatched bool

	state state
	// The state holds for as long as the scope has this outline.
	scope   scope
	outline outline
	// reportedIn is the period of the pod's last Stranded event.
	reportedIn period
	// triedAt is when the pod was last considered for eviction, and mayRetry is set if its scope has changed since.
	triedAt  time.Time
	mayRetry bool
}

// pendingChanged hears of the Pending pods. One that leaves that phase is no longer there.
func (t *term) pendingChanged(key types.NamespacedName, _, is *stub) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch p := t.tracked[key]; {
	case is != nil:
		t.track(key, is, false)
	case p != nil && p.mayCrash && p.state != evicted:
		// Following it finds a crash long before the next sweep.
		t.track(key, p.stub, true)
	default:
		t.forget(key)
	}
}

// track judges a pod only if a field that counts has changed. The caller holds the lock.
func (t *term) track(key types.NamespacedName, s *stub, unwatched bool) {
	p := t.tracked[key]
	if p == nil || p.uid != s.uid {
		p = &trackedPod{}
		t.tracked[key] = p
	}
	isNews := p.stub == nil || p.body != s.body || unwatched
	p.stub = s
	p.unwatched = unwatched
	if isNews {
		t.queue.Add(key)
	}
}

func (t *term) forget(key types.NamespacedName) {
	delete(t.tracked, key)
	t.queue.Forget(key)
}

func (t *term) forgetIfUnwatched(key types.NamespacedName, p *trackedPod) {
	if p.unwatched {
		t.forget(key)
	}
}

// get returns a copy, so that it can be read without the lock.
func (t *term) get(key types.NamespacedName) (trackedPod, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.tracked[key]; p != nil {
		return *p, true
	}
	return trackedPod{}, false
}

// update changes a pod's entry, unless the pod has gone or was evicted meanwhile.
func (t *term) update(key types.NamespacedName, uid types.UID, change func(*trackedPod)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.tracked[key]; p != nil && p.uid == uid && p.state != evicted {
		change(p)
	}
}

func (t *term) count(s state) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.tracked {
		if p.state == s {
			count++
		}
	}
	return count
}

// sweep finds the pods that the watch cannot: a single manifest of the wrong
// build pulls, and then crash-loops in phase Running.
func (t *term) sweep(ctx context.Context) error {
	t.nextSweep = t.Clock.Now().Add(time.Minute)
	err := t.eachPod(ctx, "status.phase=Running", func(pod *corev1.Pod) {
		if !t.isOnWindows(pod) {
			return
		}
		if s := t.keep(pod); s != nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.track(client.ObjectKeyFromObject(pod), s, true)
		}
	})
	if err == nil {
		t.nextSweep = t.Clock.Now().Add(sweepInterval)
	}
	return err
}

// follow is the step that hears of the cluster's changes, and of the passing of time.
func (t *term) follow(ctx context.Context) (_ time.Duration, err error) {
	snapshot := t.snapshot()
	switch {
	case snapshot.Stale:
		return tick, nil
	case snapshot.Policy == nil:
		t.nextSweep = time.Time{}
	case !t.Clock.Now().Before(t.nextSweep):
		t.forgetVouching()
		t.postpone(func(*trackedPod) bool { return true })
		err = t.sweep(ctx)
	}
	t.compare(ctx, snapshot)
	for range min(t.backlog.Len(), backlogPerTick) {
		key, _ := t.backlog.Get()
		t.queue.Add(key)
		t.backlog.Done(key)
	}
	return tick, err
}

// postpone puts some pods in the backlog.
func (t *term) postpone(isDue func(*trackedPod) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, p := range t.tracked {
		if isDue(p) {
			t.backlog.Add(key)
		}
	}
}
