package repair

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/credentials"
	"github.com/winfit/winfit/internal/live"
	"github.com/winfit/winfit/internal/message"
	"github.com/winfit/winfit/internal/podfields"
	"github.com/winfit/winfit/internal/podspec"
	"github.com/winfit/winfit/internal/reason"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
)

// trackedPod is a pod with no running container.
type trackedPod struct {
	pod *corev1.Pod
	// unwatched is set for a pod that no watch follows, and that must be read again to be judged.
	unwatched bool

	// finding is the cause and the fix, if the pod is stranded.
	finding     string
	evaluatedAt time.Time
	evaluatedIn *policy.Cluster
	reported    bool
	// evictionTried is set when the pod was considered for eviction, and cleared when it is judged again.
	evictionTried bool
	evicted       bool
}

func watchPending(ctx context.Context, api kubernetes.Interface) (toolscache.Store, error) {
	pending := fields.OneTermEqualSelector("status.phase", string(corev1.PodPending))
	informer := live.NewInformer(toolscache.NewListWatchFromClient(api.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, pending), &corev1.Pod{}, 0, nil)
	go informer.RunWithContext(ctx)
	toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return informer.GetStore(), ctx.Err()
}

// gather brings the tracked pods up to date.
func (l *leaderState) gather(ctx context.Context) error {
	pending := map[types.UID]bool{}
	for _, object := range l.pending.List() {
		if pod := object.(*corev1.Pod); podspec.IsIdle(pod) {
			pending[pod.UID] = true
			l.track(pod, false)
		}
	}
	for uid, p := range l.tracked {
		if p.unwatched || pending[uid] {
			continue
		}
		// A pod that winfit did not place may have left Pending only to crash.
		// Following it finds that long before the next sweep.
		if !policy.WasPlaced(p.pod) && l.isOnWindows(p.pod) && !p.evicted {
			p.unwatched, p.evaluatedIn = true, nil
		} else {
			delete(l.tracked, uid)
		}
	}
	if time.Now().Before(l.nextSweep) {
		return nil
	}
	return l.sweep(ctx)
}

func (l *leaderState) track(pod *corev1.Pod, unwatched bool) {
	p := l.tracked[pod.UID]
	if p == nil {
		p = &trackedPod{}
		l.tracked[pod.UID] = p
	}
	if p.pod != nil && p.pod.ResourceVersion != pod.ResourceVersion {
		p.evaluatedIn = nil
	}
	p.pod, p.unwatched = pod, unwatched
}

func (l *leaderState) isOnWindows(pod *corev1.Pod) bool {
	host, _ := l.snapshot.Cluster.Host(pod.Spec.NodeName)
	return host.OS == platform.Windows
}

// sweep finds the pods that the watch cannot: a single manifest of the wrong
// build pulls, and then crash-loops in phase Running.
func (l *leaderState) sweep(ctx context.Context) error {
	l.nextSweep = time.Now().Add(recheckInterval)
	err := live.EachPod(ctx, l.API, "status.phase=Running", func(pod *corev1.Pod) {
		if podspec.IsIdle(pod) && l.isOnWindows(pod) {
			kept := pod.DeepCopy()
			podfields.Trim(kept)
			l.track(kept, true)
		}
	})
	if err == nil {
		l.nextSweep = time.Now().Add(sweepInterval)
	}
	return err
}

// isDue reports whether something that the last judgement rested on may have changed.
func (l *leaderState) isDue(p *trackedPod, now time.Time) bool {
	cluster := l.snapshot.Cluster
	switch {
	case p.evicted || !podspec.IsOlderThan(p.pod, cluster.Config().Spec().Repair.After.Duration, now):
		return false
	case p.evaluatedIn == nil || p.evaluatedIn.Config() != cluster.Config() || now.Sub(p.evaluatedAt) >= recheckInterval:
		return true
	default:
		// Reading unwatched pods again whenever any node changes would be too many requests.
		return p.evaluatedIn != cluster && !p.unwatched
	}
}

func (l *leaderState) evaluateAll(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(8)
	now := time.Now()
	for _, p := range l.tracked {
		if l.isDue(p, now) {
			group.Go(func() error { return l.evaluate(ctx, p, p.unwatched) })
		}
	}
	err := group.Wait()
	for uid, p := range l.tracked {
		if p.unwatched && p.finding == "" && (p.evaluatedIn != nil || p.evicted) {
			delete(l.tracked, uid)
		}
	}
	return err
}

// evaluate sets a pod's finding, and reports it once.
func (l *leaderState) evaluate(ctx context.Context, p *trackedPod, reread bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Join(err, fmt.Errorf("panic while judging pod %s/%s: %v", p.pod.Namespace, p.pod.Name, cause))
		}
	}()
	p.evaluatedAt, p.evaluatedIn, p.evictionTried = time.Now(), l.snapshot.Cluster, false
	if reread {
		var current corev1.Pod
		if err := l.API.Get(ctx, client.ObjectKeyFromObject(p.pod), &current); client.IgnoreNotFound(err) != nil {
			return err
		}
		if current.UID != p.pod.UID || !podspec.IsIdle(&current) {
			p.finding = ""
			return nil
		}
		podfields.Trim(&current)
		p.pod = &current
	}
	why, err := l.whyStranded(ctx, p.pod)
	if err != nil {
		return err
	}
	if p.finding = message.Of(why); p.finding == "" || p.reported {
		return nil
	}
	l.Log.Info("a pod is stranded", "namespace", p.pod.Namespace, "pod", p.pod.Name, "finding", p.finding)
	err = l.record(ctx, event{regarding: referenceTo(p.pod), kind: corev1.EventTypeWarning, reason: "Stranded", note: p.finding, once: string(p.pod.UID)})
	p.reported = err == nil
	return err
}

// whyStranded returns nil for a pod that winfit skips, whatever becomes of it.
func (l *leaderState) whyStranded(ctx context.Context, pod *corev1.Pod) (reason.Reason, error) {
	ctx, cancel := context.WithTimeout(ctx, l.LookupTimeout)
	defer cancel()
	evaluator, err := l.evaluatorFor(ctx, pod)
	if err != nil {
		return nil, err
	}
	if evaluator.Cluster.Examine(pod, evaluator.Namespace.Labels).Skipped() || !evaluator.MayBeStranded(pod) {
		return nil, nil
	}
	evaluator.Answers = l.Resolver.Lookup(ctx, evaluator.Cluster.Config(), evaluator.Lookups(pod), credentials.OfPod(pod))
	return evaluator.Stranded(pod), nil
}

func (l *leaderState) evaluatorFor(ctx context.Context, pod *corev1.Pod) (verdict.Evaluator, error) {
	namespace, err := l.Store.Namespace(ctx, pod.Namespace)
	return verdict.Evaluator{Cluster: l.snapshot.Cluster, Namespace: namespace}, err
}
