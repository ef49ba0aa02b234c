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
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Past these a pod is read from the API server each time that it is judged.
const (
	largestBody = 64 << 10
	allBodies   = 32 << 20
)

// stub is what is always in memory of a pod. Its size does not depend on the pod's author.
type stub struct {
	uid     types.UID
	created time.Time
	body    bodyID
	// mayCrash is set for a pod on Windows that winfit did not place, which may leave Pending only to crash.
	mayCrash bool
	// isWaiting is set for an unscheduled pod that no node fitted.
	isWaiting bool
}

// bodyID is a hash of the fields that a judgement reads, which an owner's pods mostly share.
type bodyID [16]byte

// bodies holds those fields, encoded.
type bodies struct{ *otter.Cache[bodyID, []byte] }

func newBodies() *bodies {
	const bytesPerEntry = 128
	return &bodies{otter.Must(&otter.Options[bodyID, []byte]{
		MaximumWeight: allBodies,
		Weigher:       func(_ bodyID, body []byte) uint32 { return uint32(bytesPerEntry + len(body)) },
	})}
}

// keep returns nil for a pod that cannot be stranded as it is. It takes the pod over.
func (t *term) keep(pod *corev1.Pod) *stub {
	outcome := v1alpha1.Outcome(pod.Annotations[v1alpha1.OutcomeAnnotation])
	if outcome == v1alpha1.Unresolved && t.Unresolved != nil {
		for container := range podspec.Containers(pod) {
			if container.ImagePullPolicy != corev1.PullNever {
				t.Unresolved(container.Image, credentials.OfPod(pod))
			}
		}
	}
	if !verdict.MayBeStranded(pod) {
		return nil
	}
	podfields.Trim(pod)
	shared := corev1.Pod{Spec: pod.Spec, Status: pod.Status, ObjectMeta: metav1.ObjectMeta{
		GenerateName: pod.GenerateName, Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences,
	}}
	body, err := shared.Marshal()
	hash := sha256.Sum256(body)
	s := &stub{uid: pod.UID, created: pod.CreationTimestamp.Time, body: bodyID(hash[:]), mayCrash: !injection.WasPlaced(pod) && t.isOnWindows(pod)}
	s.isWaiting = outcome == v1alpha1.Waiting && pod.Spec.NodeName == ""
	if err == nil && len(body) <= largestBody {
		t.bodies.SetIfAbsent(s.body, body)
	}
	return s
}

func (t *term) isOnWindows(pod *corev1.Pod) bool {
	cluster := t.snapshot().Cluster
	if cluster == nil {
		return false
	}
	host, _ := cluster.Host(pod.Spec.NodeName)
	return host.OS == platform.Windows
}

// load returns a tracked pod, or nil if it has gone or can no longer be stranded.
func (t *term) load(ctx context.Context, key types.NamespacedName, p *trackedPod) (*corev1.Pod, error) {
	var pod corev1.Pod
	if body, ok := t.bodies.GetIfPresent(p.body); !ok || p.unwatched || pod.Unmarshal(body) != nil {
		return t.read(ctx, key, p.uid)
	}
	pod.Namespace = key.Namespace
	pod.Name = key.Name
	pod.UID = p.uid
	pod.CreationTimestamp.Time = p.created
	return &pod, nil
}

// read is load from the API server.
func (t *term) read(ctx context.Context, key types.NamespacedName, uid types.UID) (*corev1.Pod, error) {
	var pod corev1.Pod
	if err := t.API.Get(ctx, key, &pod); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if pod.UID != uid || !verdict.MayBeStranded(&pod) {
		return nil, nil
	}
	podfields.Trim(&pod)
	return &pod, nil
}
