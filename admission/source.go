package admission

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
)

// Source gives the handlers their facts. Each method must return when its context ends.
type Source interface {
	// Cluster returns the current snapshot, or nil if there is no policy. node is
	// the one that the pod is tied to, or "": a source that lags may wait for it.
	Cluster(ctx context.Context, node string) (*policy.Cluster, error)
	// Namespace returns one with its labels and annotations.
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	// Images returns an answer for each of some images of a pod or a template.
	Images(ctx context.Context, config *policy.Config, pod *corev1.Pod, images []string) policy.Answers
}

func (h *Webhooks) source(pullSecrets func(*corev1.Pod) credentials.PullSecretRefs) Source {
	if h.Source != nil {
		return h.Source
	}
	return managerSource{Store: h.Store, resolver: h.Resolver, pullSecrets: pullSecrets}
}

// managerSource answers from the manager's informers and its cache of images.
type managerSource struct {
	*live.Store
	resolver    *registry.Resolver
	pullSecrets func(*corev1.Pod) credentials.PullSecretRefs
}

func (s managerSource) Cluster(_ context.Context, node string) (*policy.Cluster, error) {
	snapshot := s.SnapshotWith(node)
	if snapshot == nil {
		return nil, errors.New("winfit is still starting")
	}
	return snapshot.Admitting(), nil
}

func (s managerSource) Images(ctx context.Context, config *policy.Config, pod *corev1.Pod, images []string) policy.Answers {
	return s.resolver.Lookup(ctx, config, images, s.pullSecrets(pod))
}

// settled returns the cluster to decide by, once the images have been read. That
// can take seconds, in which the manager may have replaced a class.
func (h *Webhooks) settled(ctx context.Context, earlier *policy.Cluster, decide func(*policy.Cluster) policy.Decision) *policy.Cluster {
	if h.Source != nil {
		return earlier
	}
	return cmp.Or(h.Store.Settled(ctx, decide), earlier)
}

// lookups asks for each image of a pod once, however often the pod is decided.
type lookups struct {
	source  Source
	pod     *corev1.Pod
	answers policy.Answers
}

func (l *lookups) of(ctx context.Context, config *policy.Config, images []string) policy.Answers {
	if l.answers == nil {
		l.answers = l.source.Images(ctx, config, l.pod, images)
	} else if missing := slices.DeleteFunc(images, func(image string) bool { _, ok := l.answers[image]; return ok }); len(missing) > 0 {
		maps.Copy(l.answers, l.source.Images(ctx, config, l.pod, missing))
	}
	return l.answers
}
