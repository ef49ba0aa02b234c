package repair

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/maypok86/otter/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Past these a pod is read from the API server each time that it is judged.
const (
	largestSpec = 64 << 10
	allSpecs    = 32 << 20
)

// podSummary is what is always in memory of a pod. Its size does not depend on the pod's author.
type podSummary struct {
	uid     types.UID
	created time.Time
	spec    specHash
	// mayCrash is set for a bound pod that winfit did not place, which may leave Pending only to crash.
	mayCrash bool
	// isWaiting is set for an unscheduled pod that no node fitted.
	isWaiting bool
}

// specHash is a hash of the fields that a judgement reads, which an owner's pods mostly share.
type specHash [16]byte

// specCache holds those fields, encoded.
type specCache struct{ *otter.Cache[specHash, []byte] }

func newSpecCache() *specCache {
	const bytesPerEntry = 128
	return &specCache{otter.Must(&otter.Options[specHash, []byte]{
		MaximumWeight: allSpecs,
		Weigher:       func(_ specHash, spec []byte) uint32 { return uint32(bytesPerEntry + len(spec)) },
	})}
}

// keep returns nil for a pod that cannot be stranded as it is. It takes the pod over.
func (l *leaderState) keep(pod *corev1.Pod) *podSummary {
	outcome := v1alpha1.Outcome(pod.Annotations[v1alpha1.OutcomeAnnotation])
	if outcome == v1alpha1.Unresolved && l.Unresolved != nil {
		for container := range podspec.Containers(pod) {
			if container.ImagePullPolicy != corev1.PullNever {
				l.Unresolved(container.Image, credentials.OfPod(pod))
			}
		}
	}
	if !verdict.MayBeStranded(pod) || podspec.SelectsTooMuch(pod) {
		return nil
	}
	// winfit skips a pod that selects Linux by itself, under any policy.
	wasPlaced := injection.WasPlaced(pod)
	if !wasPlaced && podspec.SelectsLinux(pod) {
		return nil
	}
	podfields.Trim(pod)
	shared := corev1.Pod{Spec: pod.Spec, Status: pod.Status, ObjectMeta: metav1.ObjectMeta{
		GenerateName: pod.GenerateName, Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences,
	}}
	spec, err := shared.Marshal()
	hash := sha256.Sum256(spec)
	s := &podSummary{uid: pod.UID, created: pod.CreationTimestamp.Time, spec: specHash(hash[:]), mayCrash: !wasPlaced && pod.Spec.NodeName != ""}
	s.isWaiting = outcome == v1alpha1.Waiting && pod.Spec.NodeName == ""
	if err == nil && len(spec) <= largestSpec {
		l.specs.SetIfAbsent(s.spec, spec)
	}
	return s
}

// load returns a tracked pod, or nil if it has gone or can no longer be stranded.
func (l *leaderState) load(ctx context.Context, key types.NamespacedName, p *trackedPod) (*corev1.Pod, error) {
	spec, isCached := l.specs.GetIfPresent(p.spec)
	if !isCached || p.unwatched {
		return l.read(ctx, key, p.uid)
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(spec); err != nil {
		return nil, err
	}
	pod.Namespace = key.Namespace
	pod.Name = key.Name
	pod.UID = p.uid
	pod.CreationTimestamp.Time = p.created
	return &pod, nil
}

// read is load from the API server.
func (l *leaderState) read(ctx context.Context, key types.NamespacedName, uid types.UID) (*corev1.Pod, error) {
	var pod corev1.Pod
	if err := l.API.Get(ctx, key, &pod); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if pod.UID != uid || !verdict.MayBeStranded(&pod) {
		return nil, nil
	}
	podfields.TrimSpec(&pod)
	return &pod, nil
}
