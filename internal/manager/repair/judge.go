package repair

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
)

// judgeNext reports whether the queue goes on.
func (l *leaderState) judgeNext(ctx context.Context) bool {
	key, stopped := l.queue.Get()
	if stopped {
		return false
	}
	defer l.queue.Done(key)
	if ctx.Err() != nil {
		return false
	}
	settled, err := l.judge(ctx, key)
	l.logFault(ctx, err)
	if settled && err == nil {
		l.queue.Forget(key)
	} else {
		l.queue.AddRateLimited(key)
	}
	return true
}

// judge sets a pod's state, and reports it if it is stranded. It is not settled if an image could not be read.
func (l *leaderState) judge(ctx context.Context, key types.NamespacedName) (settled bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while judging pod %s: %v", key, cause)
		}
	}()
	p, isTracked := l.get(key)
	if !isTracked || p.state == evicted {
		return true, nil
	}
	j := judgement{snapshot: l.snapshot(), state: young, scope: scopeOfAge(key.Namespace)}
	if j.namespace, err = l.namespace(ctx, key.Namespace); err != nil {
		return false, err
	}
	if j.snapshot.Policy == nil {
		l.conclude(key, p.uid, j)
		return true, nil
	}
	if wait := verdict.TimeToOverdue(j.snapshot.Cluster.Config(), p.created, l.Clock.Now()); wait > 0 {
		l.conclude(key, p.uid, j)
		l.queue.AddAfter(key, wait)
		return true, nil
	}
	if l.hasCachedResult(&p, j) {
		j.state = fine
		j.scope = p.scope
		l.conclude(key, p.uid, j)
		return true, nil
	}
	return l.judgeOverdue(ctx, key, &p, j)
}

func (l *leaderState) judgeOverdue(ctx context.Context, key types.NamespacedName, p *trackedPod, j judgement) (settled bool, err error) {
	pod, err := l.load(ctx, key, p)
	if err != nil {
		return false, err
	}
	if pod == nil {
		j.state = fine
		l.conclude(key, p.uid, j)
		l.release(key, p.uid)
		return true, nil
	}
	evaluator := j.evaluator()
	var next *corev1.Pod
	if evaluator.HasNoOpenNode(pod) && !isSkipped(evaluator, pod) {
		next, err = l.nextPodOf(ctx, pod)
		if err != nil {
			return false, err
		}
	}
	why, settled := l.confirmedFinding(ctx, evaluator, pod, next)
	j.state = stateOf(pod, why)
	j.scope = scopeOf(pod, j.state)
	l.conclude(key, p.uid, j)
	switch {
	case why != nil:
		if p.unwatched {
			// Only reading it again shows that it has gone.
			l.queue.AddAfter(key, time.Minute)
		}
		return settled, l.report(ctx, key, pod, why)
	case !settled:
		return false, nil
	case p.unwatched:
		l.release(key, p.uid)
	default:
		l.cacheResult(pod, p.spec, j)
	}
	return true, nil
}

// release stops tracking a pod that is fine, unless a watch follows it.
func (l *leaderState) release(key types.NamespacedName, uid types.UID) {
	l.update(key, uid, func(p *trackedPod) { l.forgetIfUnwatched(key, p) })
}

// judgement is a state, with what it rests on.
type judgement struct {
	snapshot  *live.Snapshot
	namespace *corev1.Namespace
	state     state
	scope     scope
}

func (j judgement) evaluator() verdict.Evaluator {
	return verdict.Evaluator{Cluster: j.snapshot.Cluster, Namespace: j.namespace}
}

func stateOf(pod *corev1.Pod, why reason.Reason) state {
	switch {
	case why == nil:
		return fine
	case !mayBeEvicted(pod):
		return reported
	default:
		return evictable
	}
}

func (l *leaderState) conclude(key types.NamespacedName, uid types.UID, j judgement) {
	current := l.fingerprintsOf(j.snapshot).of(j.scope, j.namespace)
	l.update(key, uid, func(p *trackedPod) {
		if p.fingerprint != current {
			p.mayRetry = true
		}
		p.state = j.state
		p.scope = j.scope
		p.fingerprint = current
		if l.compared != j.snapshot {
			l.compared = nil
		}
	})
}

// confirmedFinding judges no pod by an answer that is older than the pod, unless the registry is out.
func (l *leaderState) confirmedFinding(ctx context.Context, evaluator verdict.Evaluator, pod, next *corev1.Pod) (why reason.Reason, allRead bool) {
	// Creation times are in whole seconds.
	since := pod.CreationTimestamp.Add(time.Second)
	if oldest := l.oldestAnswer(); oldest.After(since) {
		since = oldest
	}
	why, allRead = l.whyStranded(ctx, evaluator, pod, next, since)
	if !allRead {
		why, _ = l.whyStranded(ctx, evaluator, pod, next, time.Time{})
	}
	return why, allRead
}

// oldestAnswer returns the time since which an answer serves for a judgement. Checking
// each tag as often as the webhook does would make a large backlog a load on its registries.
func (l *leaderState) oldestAnswer() time.Time { return l.Clock.Now().Add(-sweepInterval / 2) }

func isSkipped(evaluator verdict.Evaluator, pod *corev1.Pod) bool {
	return evaluator.Cluster.ExamineUnlessFiltered(pod, evaluator.Namespace).Skipped()
}

// whyStranded goes by answers since some time. It returns nil for a pod that winfit skips, whatever becomes of it. next may be nil.
func (l *leaderState) whyStranded(ctx context.Context, evaluator verdict.Evaluator, pod, next *corev1.Pod, since time.Time) (why reason.Reason, allRead bool) {
	if isSkipped(evaluator, pod) {
		return nil, true
	}
	images := evaluator.Lookups(pod)
	if next != nil {
		images = sets.List(sets.New(images...).Insert(evaluator.Lookups(next)...))
	}
	evaluator.Answers, allRead = l.images(ctx, evaluator.Cluster.Config(), images, credentials.OfPod(pod), since)
	return evaluator.Stranded(pod, next), allRead
}

func (l *leaderState) images(
	ctx context.Context, config *policy.Config, images []string, refs credentials.PullSecretRefs, since time.Time,
) (answers policy.Answers, allRead bool) {
	ctx, cancel := context.WithTimeout(ctx, l.LookupTimeout)
	defer cancel()
	answers = l.lookup(ctx, since, config, images, refs)
	for _, answer := range answers {
		if answer.Err != nil {
			return answers, false
		}
	}
	return answers, true
}

// report writes one event in each period, since the API server drops an event after an hour.
func (l *leaderState) report(ctx context.Context, key types.NamespacedName, pod *corev1.Pod, why reason.Reason) error {
	p, _ := l.get(key)
	now := l.periodOf(pod)
	if p.reportedIn == now {
		return nil
	}
	finding := message.Of(why)
	l.Log.Info("a pod is stranded", "namespace", pod.Namespace, "pod", pod.Name, "finding", finding)
	err := l.record(ctx, event{regarding: referenceTo(pod), kind: corev1.EventTypeWarning, reason: "Stranded", note: finding, key: now.keyFor(pod)})
	if err == nil {
		l.update(key, pod.UID, func(p *trackedPod) { p.reportedIn = now })
	}
	return err
}
