package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
)

const (
	largeNodes  = 5000
	runningPods = 20_000
)

func millisecondsSince(began time.Time) float64 {
	return float64(time.Since(began).Microseconds()) / 1000
}

func (b *bench) scale(ctx context.Context) error {
	medium, err := b.newSite(ctx, largeNodes/10)
	if err != nil {
		return err
	}
	large, err := b.newSite(ctx, largeNodes)
	if err != nil {
		return err
	}
	if err := b.startUp(ctx, medium, large); err != nil {
		return err
	}
	medium.Stop()
	if err := errors.Join(runPods(ctx, large), b.start(ctx, large)); err != nil {
		return err
	}
	if err := errors.Join(b.heartbeats(ctx, large), b.burst(ctx, large)); err != nil {
		return err
	}
	now, peak, err := residentMiB(large.manager.PID())
	b.report.amount("Resident MiB at its peak, 5,000 nodes and 20,000 pods", peak, 128, fmt.Sprintf("start, sweep, heartbeats and the burst; %.0f at the end", now))
	return err
}

// startUp times a start, and then a policy change that rewrites every class.
func (b *bench) startUp(ctx context.Context, medium, large *site) error {
	const rounds = 5
	ready, reconciled := map[*site][]float64{}, map[*site][]float64{}
	for round := range rounds {
		for _, s := range []*site{medium, large} {
			began := time.Now()
			if err := b.start(ctx, s); err != nil {
				return err
			}
			ready[s] = append(ready[s], millisecondsSince(began))
			spec := b.policy()
			spec.Classes.Tolerations = []corev1.Toleration{{Key: "round", Value: fmt.Sprint(round)}}
			if err := install.AwaitPolicy(ctx, s.Cluster); err != nil {
				return err
			}
			began = time.Now()
			err := errors.Join(install.SetPolicy(ctx, s.Cluster, spec), awaitObserved(ctx, s))
			reconciled[s] = append(reconciled[s], millisecondsSince(began))
			if err := errors.Join(err, install.SetPolicy(ctx, s.Cluster, b.policy()), awaitObserved(ctx, s), s.manager.Stop()); err != nil {
				return err
			}
		}
	}
	b.report.ratio("Start to ready, 5,000 / 500 nodes", ready[large], ready[medium], "ms", 12)
	b.report.ratio("Full reconcile, 5,000 / 500 nodes", reconciled[large], reconciled[medium], "ms", 12)
	return nil
}

func awaitObserved(ctx context.Context, s *site) error {
	return wait.PollUntilContextTimeout(ctx, 3*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		var policy v1alpha1.RuntimeClassPolicy
		err := s.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &policy)
		return policy.Status.ObservedGeneration == policy.Generation, err
	})
}

func runPods(ctx context.Context, s *site) error {
	template := fixture.Overlay(realisticPod(), `metadata: {namespace: winfit, generateName: "", labels: {winfit.io/skip: "true"}}`)
	return inParallel(ctx, 16, runningPods, func(ctx context.Context, i int) error {
		pod := template.DeepCopy()
		pod.Name, pod.Spec.NodeName = fmt.Sprint("running-", i), nodeName(i%largeNodes)
		if err := s.Client.Create(ctx, pod); err != nil {
			return err
		}
		pod.Status.Phase = corev1.PodRunning
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "web", Image: imageName, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
		return s.Client.Status().Update(ctx, pod)
	})
}

// heartbeats times the real webhook, in turn in quiet and while 50 nodes a second report status.
func (b *bench) heartbeats(ctx context.Context, s *site) error {
	const rounds, spell = 5, 2 * time.Second
	writes := func() int {
		all, _ := s.Writes()
		return len(slices.DeleteFunc(all, func(write string) bool { return strings.Contains(write, " leases ") }))
	}
	before, beats, took := writes(), 0, map[bool][]float64{}
	for round := range 2 * (1 + rounds) {
		noisy, end := round%2 == 1, time.Now().Add(spell)
		var reporters errgroup.Group
		var latencies []float64
		for next := time.Now(); time.Now().Before(end); {
			if noisy && time.Now().After(next) {
				node := realisticNode(beats)
				beats, next = beats+1, next.Add(time.Second/50)
				reporters.Go(func() error {
					return s.Client.Status().Patch(ctx, node, client.RawPatch(types.StrategicMergePatchType,
						fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": %q}]}}`, time.Now().UTC().Format(time.RFC3339))))
				})
			}
			began := time.Now()
			if err := b.driver.ask(ctx, winfit, s.manager.WebhookAddress); err != nil {
				return err
			}
			latencies = append(latencies, 1000*millisecondsSince(began))
		}
		if err := reporters.Wait(); err != nil {
			return err
		}
		if isWarm := round >= 2; isWarm {
			took[noisy] = append(took[noisy], median(latencies))
		}
	}
	b.report.ratio("Admission at 5,000 nodes, 50 heartbeats a second / quiet", took[true], took[false], "µs", 1.5)
	b.report.amount("Writes meanwhile, but for the Lease", float64(writes()-before), 0, fmt.Sprint(beats, " heartbeats, after ", before, " earlier writes"))
	return nil
}

func (b *bench) burst(ctx context.Context, s *site) error {
	const admissions, connections = 10_000, 200
	lost := make([]error, admissions)
	began := time.Now()
	err := inParallel(ctx, connections, admissions, func(ctx context.Context, i int) error {
		lost[i] = b.driver.ask(ctx, winfit, s.manager.WebhookAddress)
		return ctx.Err()
	})
	lost = slices.DeleteFunc(lost, func(err error) bool { return err == nil })
	b.report.amount("Admissions lost of 10,000 from 200 connections", float64(len(lost)), 0, fmt.Sprintf("in %.0f ms", millisecondsSince(began)))

	began = time.Now()
	status, _, postErr := b.driver.post(ctx, s.manager.WebhookAddress, make([]byte, 8<<20))
	if postErr == nil && status != http.StatusRequestEntityTooLarge {
		postErr = fmt.Errorf("a review of 8 MiB got the status %d", status)
	}
	b.report.amount("Milliseconds to refuse a review of 8 MiB", millisecondsSince(began), noTarget, http.StatusText(status))
	return errors.Join(err, postErr)
}
