package repair

import (
	"cmp"
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// evictIfSafe trusts nothing that it has in memory of the pod, its owner or their images.
func (l *leaderState) evictIfSafe(ctx context.Context, snapshot *live.Snapshot, key types.NamespacedName) error {
	p, isTracked := l.get(key)
	if !isTracked {
		return nil
	}
	pod, err := l.read(ctx, key, p.uid)
	if pod == nil || !mayBeEvicted(pod) {
		l.queue.Add(key)
		return err
	}
	owner := workload.ControllerOf(pod)
	if !l.backoffs.allow(owner.UID, p.created, l.Clock.Now()) {
		return nil
	}
	namespace, err := l.namespace(ctx, key.Namespace)
	if err != nil {
		return err
	}
	evaluator := verdict.Evaluator{Cluster: snapshot.Cluster, Namespace: namespace}
	if evaluator.Cluster.Examine(pod, namespace).Settings().Mode != v1alpha1.ModeEnforce {
		return nil
	}
	controller, err := readController(ctx, l.API, pod)
	if controller.object == nil {
		return err
	}
	job, isJob := controller.object.(*batchv1.Job)
	if isJob {
		l.countEarlierEvictions(job)
	}
	if !l.evictionHelps(ctx, evaluator, pod, controller) {
		return nil
	}
	// The admin may have just turned eviction off.
	if current := l.snapshot(); current.Cluster == nil || current.Cluster.Config() != snapshot.Cluster.Config() {
		return nil
	}
	hasEvicted, err := l.evictNow(ctx, snapshot, pod, owner)
	if hasEvicted && isJob {
		l.jobFailures.Add(job.UID, failuresOf(job)+1)
	}
	return err
}

// countEarlierEvictions adds to a Job's status the evictions that its controller has yet to count.
func (l *leaderState) countEarlierEvictions(job *batchv1.Job) {
	if expected, ok := l.jobFailures.Get(job.UID); ok {
		job.Status.Failed += max(0, expected.(int32)-failuresOf(job))
	}
}

// evictionHelps reports whether a pod is still stranded, and its replacement is sure to come and to start.
func (l *leaderState) evictionHelps(ctx context.Context, evaluator verdict.Evaluator, pod *corev1.Pod, owner controller) bool {
	next := owner.replacement(pod)
	if next == nil {
		return false
	}
	// The cache goes first, so that pods that cannot be helped cost their registry nothing.
	if !l.wouldStart(ctx, evaluator, next, l.oldestAnswer()) {
		return false
	}
	// What the pod has beyond its template, such as a selector or a sidecar, came from another webhook, which would add it again.
	if !owner.hasChangedSince(pod) && !l.wouldStart(ctx, evaluator, withImagesOf(next, injection.Unscheduled(pod)), l.oldestAnswer()) {
		return false
	}
	now := l.Clock.Now()
	if why, _ := l.whyStranded(ctx, evaluator, pod, next, now); why == nil {
		l.queue.Add(client.ObjectKeyFromObject(pod))
		return false
	}
	return l.wouldStart(ctx, evaluator, next, now)
}

// withImagesOf returns a pod whose containers have the images of those of the same name in another.
func withImagesOf(other, pod *corev1.Pod) *corev1.Pod {
	images := imagesByContainer(other)
	pod = pod.DeepCopy()
	for container := range podspec.Containers(pod) {
		container.Image = cmp.Or(images[container.Name], container.Image)
	}
	return pod
}

func imagesByContainer(pod *corev1.Pod) map[string]string {
	images := map[string]string{}
	for container := range podspec.Containers(pod) {
		images[container.Name] = container.Image
	}
	return images
}

func (l *leaderState) wouldStart(ctx context.Context, evaluator verdict.Evaluator, next *corev1.Pod, since time.Time) bool {
	evaluator.Answers, _ = l.images(ctx, evaluator.Cluster.Config(), evaluator.Lookups(next), credentials.OfTemplate(next), since)
	result := evaluator.Evaluate(workload.Workload{Kind: workload.Pod, Pod: next})
	return result.WouldBePlaced()
}

// mayBeEvicted reports whether a pod's own fields allow an eviction. A gate holds a pod on purpose, and its next would have it too.
func mayBeEvicted(pod *corev1.Pod) bool {
	if podspec.IsReady(pod) || len(pod.Spec.SchedulingGates) > 0 {
		return false
	}
	return workload.HasTemplateOf(pod)
}
