// Package health looks for the faults that fail silently, since winfit fails open: a webhook
// that is not called, and registries that cannot be read. It reports them in the policy's status.
package health

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/internal/kube/probe"
	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/manager/policystatus"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	// failuresInARow lets a restart or a new certificate pass unreported.
	failuresInARow = 3
	// longestCheck is above the longest timeout of a webhook.
	longestCheck = 35 * time.Second
)

// Monitor runs on the leader.
type Monitor struct {
	Store         *live.Store
	Resolver      *registry.Resolver
	FailingImages *FailingImages
	// API must not be cached.
	API       client.Client
	Clientset kubernetes.Interface
	Recorder  events.EventRecorder
	Interval  time.Duration
	Metrics   *metrics.Metrics
	Log       logr.Logger
}

// Run checks at each interval, until the context ends.
func (m *Monitor) Run(ctx context.Context) {
	defer m.Metrics.WebhookUnreachable.Set(0)
	defer m.Metrics.UnreadableRegistries.Set(0)
	var loops sync.WaitGroup
	failures := 0
	loops.Go(func() {
		wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) { failures = m.checkWebhook(ctx, failures) }, m.Interval)
	})
	loops.Go(func() { wait.NonSlidingUntilWithContext(ctx, m.checkRegistries, m.Interval) })
	loops.Wait()
}

// checkWebhook takes and returns the number of failures in a row. In doubt it leaves the condition as it is.
func (m *Monitor) checkWebhook(ctx context.Context, failures int) int {
	limited, cancel := context.WithTimeout(ctx, longestCheck)
	defer cancel()
	switch fault, err := probe.Webhook(limited, m.Clientset); {
	case err != nil:
		m.logFault(ctx, err)
		return failures
	case fault == nil:
		m.Metrics.WebhookUnreachable.Set(0)
		m.report(ctx, policystatus.Problem{Type: v1alpha1.ConditionWebhookUnreachable})
		return 0
	case failures+1 >= failuresInARow:
		m.Metrics.WebhookUnreachable.Set(1)
		m.report(ctx, policystatus.Problem{
			Type: v1alpha1.ConditionWebhookUnreachable, Reason: string(fault.Cause), Message: "new pods are not placed: " + fault.Message,
		})
	}
	return failures + 1
}

func (m *Monitor) checkRegistries(ctx context.Context) {
	snapshot := m.Store.Snapshot()
	if snapshot.Policy == nil {
		m.Metrics.UnreadableRegistries.Set(0)
		return
	}
	failing := m.FailingImages.round(ctx, func(ctx context.Context, image string, refs credentials.PullSecretRefs) error {
		return m.Resolver.Recheck(ctx, snapshot.Cluster.Config(), image, refs)
	})
	m.Metrics.UnreadableRegistries.Set(float64(len(failing)))
	m.report(ctx, policystatus.Problem{Type: v1alpha1.ConditionRegistriesUnreadable, Message: strings.Join(failing, ".\n")})
}

func (m *Monitor) report(ctx context.Context, problem policystatus.Problem) {
	snapshot := m.Store.Snapshot()
	if !snapshot.HasCurrentPolicy() || ctx.Err() != nil {
		return
	}
	status := policystatus.Writer{API: m.API, Recorder: m.Recorder, Log: m.Log, Action: "Check"}
	_, err := status.Write(ctx, snapshot.Policy, []policystatus.Problem{problem}, nil)
	m.logFault(ctx, err)
}

func (m *Monitor) logFault(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		m.Metrics.Fault(metrics.SelfCheck)
		m.Log.Error(err, "checking winfit's own health")
	}
}
