package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/install"
)

const (
	pendingPods   = 50_000
	pendingOwners = 1000
)

// backlog measures the leader beside pods that winfit placed, that no scheduler binds, and that repair must judge.
func (b *bench) backlog(ctx context.Context) error {
	s, err := b.newSite(ctx, 500)
	if err != nil {
		return err
	}
	defer s.Stop()
	spec := b.policy()
	spec.Repair.After = &metav1.Duration{Duration: time.Second}
	if err := errors.Join(install.SetPolicy(ctx, s.Cluster, spec), b.start(ctx, s), install.AwaitPolicy(ctx, s.Cluster)); err != nil {
		return err
	}
	defer s.manager.Kill()
	if err := createPendingPods(ctx, s); err != nil {
		return err
	}
	if err := errors.Join(b.changeNodes(ctx, s), relist(ctx, s)); err != nil {
		return err
	}
	now, peak, err := residentMiB(s.manager.PID())
	b.report.amount("Resident MiB at its peak, 50,000 Pending pods and a relist", peak, 192, fmt.Sprintf("%.0f at the end", now))
	return err
}

func createPendingPods(ctx context.Context, s *site) error {
	template := realisticPod()
	return inParallel(ctx, 16, pendingPods, func(ctx context.Context, i int) error {
		pod, owner := template.DeepCopy(), fmt.Sprint("shop-", i%pendingOwners)
		pod.Namespace, pod.GenerateName, pod.Labels["app.kubernetes.io/name"] = winfit, owner+"-", owner
		if err := s.Client.Create(ctx, pod); err != nil {
			return err
		}
		return checkPlaced(pod)
	})
}

func (b *bench) changeNodes(ctx context.Context, s *site) error {
	const seconds = 30
	changes := []string{`{"metadata": {"labels": {"changed": "true"}}}`, `{"spec": {"unschedulable": true}}`, `{"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}}`}
	before, beforeErr := cpuMicroseconds(s.manager.PID())
	began := time.Now()
	for i := range seconds {
		if err := s.Client.Patch(ctx, realisticNode(i), client.RawPatch(types.MergePatchType, []byte(changes[i%len(changes)]))); err != nil {
			return err
		}
		time.Sleep(time.Until(began.Add(time.Duration(i+1) * time.Second)))
	}
	after, afterErr := cpuMicroseconds(s.manager.PID())
	b.report.amount("Millicores, 50,000 Pending pods and a node change a second", (after-before)/millisecondsSince(began), 100, "labels, cordons and taints, on 500 nodes")
	return errors.Join(beforeErr, afterErr)
}

// relist restarts the API server, which forgets what a watch would resume from, and waits until every page is read again.
func relist(ctx context.Context, s *site) error {
	const podsPerPage = 250
	reads := func(ctx context.Context) (total float64, err error) {
		series, err := s.manager.Metrics(ctx)
		for name, count := range series {
			if strings.HasPrefix(name, `rest_client_requests_total{code="200"`) && strings.Contains(name, `method="GET"`) {
				total += count
			}
		}
		return total, err
	}
	before, err := reads(ctx)
	if err := errors.Join(err, s.RestartAPIServer(ctx, func() {})); err != nil {
		return err
	}
	// The list is over when a second passes with no new page.
	last := before
	return wait.PollUntilContextTimeout(ctx, time.Second, 3*time.Minute, false, func(ctx context.Context) (bool, error) {
		now, err := reads(ctx)
		isOver := now-before >= pendingPods/podsPerPage && now == last
		last = now
		return isOver, err
	})
}
