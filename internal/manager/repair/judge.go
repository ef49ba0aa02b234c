package repair

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
)

// judgeNext reports whether the queue goes on.
func (t *term) judgeNext(ctx context.Context) bool {
	key, stopped := t.queue.Get()
	if stopped {
		return false
	}
	defer t.queue.Done(key)
	if ctx.Err() != nil {
		return false
	}
	settled, err := t.judge(ctx, key)
	t.logFault(ctx, err)
	if settled && err == nil {
		t.queue.Forget(key)
	} else {
		t.queue.AddRateLimited(key)
	}
	return true
}

// judge sets a pod's state, and reports it if it is stranded. It is not settled if an image could not be read.
func (t *term) judge(ctx context.Context, key types.NamespacedName) (settled bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while judging pod %s: %v", key, cause)
		}
	}()
	p, isTracked := t.get(key)
	if !isTracked || p.state == evicted {
		return true, nil
	}
	j := judgement{snapshot: t.snapshot(), state: young, scope: scopeOfAge(key.Namespace)}
	if j.namespace, err = t.namespace(ctx, key.Namespace); err != nil {
		return false, err
	}
	if j.snapshot.Policy == nil {
		t.conclude(key, p.uid, j)
		return true, nil
	}
	if wait := verdict.TimeToOverdue(j.snapshot.Cluster.Config(), p.created, t.Clock.Now()); wait > 0 {
		t.conclude(key, p.uid, j)
		t.queue.AddAfter(key, wait)
		return true, nil
	}
	if t.isVouchedFor(&p, j) {
		j.state = fine
		j.scope = p.scope
		t.conclude(key, p.uid, j)
		return true, nil
	}
	return t.judgeOverdue(ctx, key, &p, j)
}

func (t *term) judgeOverdue(ctx context.Context, key types.NamespacedName, p *trackedPod, j judgement) (settled bool, err error) {
	pod, err := t.load(ctx, key, p)
	if err != nil {
		return false, err
	}
	var why reason.Reason
	settled = true
	j.state = fine
	if pod != nil {
		why, settled = t.confirmedFinding(ctx, j.evaluator(), pod)
		j.state = stateOf(pod, why)
		j.scope = scopeOf(pod, j.state)
		if j.state == fine && settled && !p.unwatched {
			t.vouch(pod, p.body, j)
		}
	}
	t.conclude(key, p.uid, j)
	if why == nil {
		if settled {
			t.update(key, p.uid, func(p *trackedPod) { t.forgetIfUnwatched(key, p) })
		}
		return settled, nil
	}
	if p.unwatched {
		// Only reading it again shows that it has gone.
		t.queue.AddAfter(key, time.Minute)
	}
	return settled, t.report(ctx, key, pod, why)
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

func (t *term) conclude(key types.NamespacedName, uid types.UID, j judgement) {
	current := t.outlinesOf(j.snapshot).of(j.scope, j.namespace)
	t.update(key, uid, func(p *trackedPod) {
		p.mayRetry = p.mayRetry || p.outline != current
		p.state = j.state
		p.scope = j.scope
		p.outline = current
		if t.compared != j.snapshot {
			t.compared = nil
		}
	})
}

// confirmedFinding judges no pod by an answer that is older than the pod, unless the registry is out.
func (t *term) confirmedFinding(ctx context.Context, evaluator verdict.Evaluator, pod *corev1.Pod) (why reason.Reason, allRead bool) {
	// Creation times are in whole seconds.
	since := pod.CreationTimestamp.Add(time.Second)
	if oldest := t.oldestAnswer(); oldest.After(since) {
		since = oldest
	}
	why, allRead = t.whyStranded(ctx, evaluator, pod, since)
	if !allRead {
		why, _ = t.whyStranded(ctx, evaluator, pod, time.Time{})
	}
	return why, allRead
}

// oldestAnswer returns the time since which an answer serves for a judgement. Checking
// each tag as often as the webhook does would make a large backlog a load on its registries.
func (t *term) oldestAnswer() time.Time { return t.Clock.Now().Add(-sweepInterval / 2) }

// whyStranded goes by answers since some time. It returns nil for a pod that winfit skips, whatever becomes of it.
func (t *term) whyStranded(ctx context.Context, evaluator verdict.Evaluator, pod *corev1.Pod, since time.Time) (why reason.Reason, allRead bool) {
	if evaluator.Cluster.ExamineUnlessFiltered(pod, evaluator.Namespace).Skipped() {
		return nil, true
	}
	evaluator.Answers, allRead = t.images(ctx, evaluator, pod, credentials.OfPod(pod), since)
	return evaluator.Stranded(pod, t.Clock.Now()), allRead
}

func (t *term) images(ctx context.Context, evaluator verdict.Evaluator, pod *corev1.Pod, refs credentials.PullSecretRefs, since time.Time) (answers policy.Answers, allRead bool) {
	ctx, cancel := context.WithTimeout(ctx, t.LookupTimeout)
	defer cancel()
	answers = t.lookup(ctx, since, evaluator.Cluster.Config(), evaluator.Lookups(pod), refs)
	for _, answer := range answers {
		if answer.Err != nil {
			return answers, false
		}
	}
	return answers, true
}

// report writes one event in each period, since the API server drops an event after an hour.
func (t *term) report(ctx context.Context, key types.NamespacedName, pod *corev1.Pod, why reason.Reason) error {
	p, _ := t.get(key)
	now := t.periodOf(pod)
	if p.reportedIn == now {
		return nil
	}
	finding := message.Of(why)
	t.Log.Info("a pod is stranded", "namespace", pod.Namespace, "pod", pod.Name, "finding", finding)
	err := t.record(ctx, event{regarding: referenceTo(pod), kind: corev1.EventTypeWarning, reason: "Stranded", note: finding, once: now.of(pod)})
	if err == nil {
		t.update(key, pod.UID, func(p *trackedPod) { p.reportedIn = now })
	}
	return err
}
