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
	"github.com/winfit/winfit/internal/slim"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// suspect is a pod with no running container.
type suspect struct {
	pod *corev1.Pod
	// swept is set for a pod that no watch follows, and that must be read again to be judged.
	swept bool

	// finding is the cause and the fix, if the pod is stranded.
	finding  string
	judgedAt time.Time
	judgedIn *policy.Cluster
	reported bool
	// spared is set when the pod was considered for eviction, and cleared when it is judged again.
	spared  bool
	evicted bool
}

func watchPending(ctx context.Context, api kubernetes.Interface) (toolscache.Store, error) {
	pending := fields.OneTermEqualSelector("status.phase", string(corev1.PodPending))
	informer := live.NewInformer(toolscache.NewListWatchFromClient(api.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, pending), &corev1.Pod{}, 0, nil)
	go informer.RunWithContext(ctx)
	toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return informer.GetStore(), ctx.Err()
}

// gather brings the suspects up to date.
func (t *term) gather(ctx context.Context) error {
	pending := map[types.UID]bool{}
	for _, object := range t.pending.List() {
		if pod := object.(*corev1.Pod); workload.IsIdle(pod) {
			pending[pod.UID] = true
			t.suspect(pod, false)
		}
	}
	for uid, s := range t.suspects {
		if s.swept || pending[uid] {
			continue
		}
		// A pod that winfit did not place may have left Pending only to crash.
		// Following it finds that long before the next sweep.
		if _, placed := s.pod.Annotations[v1alpha1.InjectedAnnotation]; !placed && t.isOnWindows(s.pod) && !s.evicted {
			s.swept, s.judgedIn = true, nil
		} else {
			delete(t.suspects, uid)
		}
	}
	if time.Now().Before(t.nextSweep) {
		return nil
	}
	return t.sweep(ctx)
}

func (t *term) suspect(pod *corev1.Pod, swept bool) {
	s := t.suspects[pod.UID]
	if s == nil {
		s = &suspect{}
		t.suspects[pod.UID] = s
	}
	if s.pod != nil && s.pod.ResourceVersion != pod.ResourceVersion {
		s.judgedIn = nil
	}
	s.pod, s.swept = pod, swept
}

func (t *term) isOnWindows(pod *corev1.Pod) bool {
	host, _ := t.view.Cluster.Host(pod.Spec.NodeName)
	return host.OS == platform.Windows
}

// sweep finds the pods that the watch cannot: a single manifest of the wrong
// build pulls, and then crash-loops in phase Running.
func (t *term) sweep(ctx context.Context) error {
	t.nextSweep = time.Now().Add(recheckInterval)
	err := live.EachPod(ctx, t.API, "status.phase=Running", func(pod *corev1.Pod) {
		if workload.IsIdle(pod) && t.isOnWindows(pod) {
			kept := pod.DeepCopy()
			slim.Trim(kept)
			t.suspect(kept, true)
		}
	})
	if err == nil {
		t.nextSweep = time.Now().Add(sweepInterval)
	}
	return err
}

// isDue reports whether something that the last judgement rested on may have changed.
func (t *term) isDue(s *suspect, now time.Time) bool {
	cluster := t.view.Cluster
	switch {
	case s.evicted || !(workload.Judge{Cluster: cluster}).IsOverdue(s.pod, now):
		return false
	case s.judgedIn == nil || s.judgedIn.Config() != cluster.Config() || now.Sub(s.judgedAt) >= recheckInterval:
		return true
	default:
		// Reading swept pods again whenever any node changes would be too many requests.
		return s.judgedIn != cluster && !s.swept
	}
}

func (t *term) judgeAll(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(8)
	now := time.Now()
	for _, s := range t.suspects {
		if t.isDue(s, now) {
			group.Go(func() error { return t.judge(ctx, s, s.swept) })
		}
	}
	err := group.Wait()
	for uid, s := range t.suspects {
		if s.swept && s.finding == "" && (s.judgedIn != nil || s.evicted) {
			delete(t.suspects, uid)
		}
	}
	return err
}

// judge sets a suspect's finding, and reports it once.
func (t *term) judge(ctx context.Context, s *suspect, reread bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Join(err, fmt.Errorf("panic while judging pod %s/%s: %v", s.pod.Namespace, s.pod.Name, cause))
		}
	}()
	s.judgedAt, s.judgedIn, s.spared = time.Now(), t.view.Cluster, false
	if reread {
		var current corev1.Pod
		if err := t.API.Get(ctx, client.ObjectKeyFromObject(s.pod), &current); client.IgnoreNotFound(err) != nil {
			return err
		}
		if current.UID != s.pod.UID || !workload.IsIdle(&current) {
			s.finding = ""
			return nil
		}
		slim.Trim(&current)
		s.pod = &current
	}
	judge, err := t.judgeOf(ctx, s.pod, credentials.OfPod(s.pod), func(j workload.Judge) []string { return j.StrandedLookups(s.pod) })
	if err != nil {
		return err
	}
	if s.finding = judge.Stranded(s.pod); s.finding == "" || s.reported {
		return nil
	}
	t.Log.Info("a pod is stranded", "namespace", s.pod.Namespace, "pod", s.pod.Name, "finding", s.finding)
	err = t.record(ctx, event{regarding: referenceTo(s.pod), kind: corev1.EventTypeWarning, reason: "Stranded", note: s.finding, once: string(s.pod.UID)})
	s.reported = err == nil
	return err
}

func (t *term) judgeOf(ctx context.Context, pod *corev1.Pod, holder credentials.Holder, images func(workload.Judge) []string) (workload.Judge, error) {
	deadline := time.Now().Add(t.LookupTimeout)
	labels, err := t.Store.NamespaceLabels(ctx, deadline, pod.Namespace)
	judge := workload.Judge{Cluster: t.view.Cluster, NamespaceLabels: labels}
	judge.Answers = t.Resolver.Lookup(ctx, deadline, judge.Cluster.Config(), images(judge), holder)
	return judge, err
}
