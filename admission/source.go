package admission

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

func (h *Webhooks) settled(ctx context.Context, earlier *policy.Cluster, decide func(*policy.Cluster) policy.Decision) *policy.Cluster {
	if h.Settle == nil {
		return earlier
	}
	return cmp.Or(h.Settle(ctx, decide), earlier)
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
		return l.answers
	}
	isAnswered := func(image string) bool {
		_, ok := l.answers[image]
		return ok
	}
	if missing := slices.DeleteFunc(images, isAnswered); len(missing) > 0 {
		maps.Copy(l.answers, l.source.Images(ctx, config, l.pod, missing))
	}
	return l.answers
}
