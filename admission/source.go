package admission

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/internal/credentials"
	"github.com/winfit/winfit/internal/live"
	"github.com/winfit/winfit/internal/registry"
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
	return snapshot.Cluster, nil
}

func (s managerSource) Images(ctx context.Context, config *policy.Config, pod *corev1.Pod, images []string) policy.Answers {
	return s.resolver.Lookup(ctx, config, images, s.pullSecrets(pod))
}
