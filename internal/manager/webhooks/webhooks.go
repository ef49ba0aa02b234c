// Package webhooks gives the admission handlers the manager's view of the cluster, its cache of images and its metrics.
package webhooks

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
)

// New returns the manager's handlers.
func New(store *live.Store, resolver *registry.Resolver, m *metrics.Metrics) *admission.Webhooks {
	return &admission.Webhooks{
		Source:         source{store, resolver, credentials.OfPod},
		TemplateSource: source{store, resolver, credentials.OfTemplate},
		Settle:         store.Settled,
		Observer: admission.Observer{
			Decided:  m.Decided,
			Answered: m.Answered,
			Fault:    func(webhook admission.Name) { m.Fault(metrics.Component(webhook)) },
		},
	}
}

// source implements admission.Source.
type source struct {
	*live.Store
	resolver    *registry.Resolver
	pullSecrets func(*corev1.Pod) credentials.PullSecretRefs
}

func (s source) Cluster(_ context.Context, node string) (*policy.Cluster, error) {
	snapshot := s.SnapshotWith(node)
	if snapshot == nil {
		return nil, errors.New("winfit is still starting")
	}
	return snapshot.Admitting(), nil
}

func (s source) Images(ctx context.Context, config *policy.Config, pod *corev1.Pod, images []string) policy.Answers {
	return s.resolver.Lookup(ctx, config, images, s.pullSecrets(pod))
}
