package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/registrytest"
)

const neighbour = "neighbour"

// tenants measures what one tenant can do to the others.
func (b *bench) tenants(ctx context.Context) error {
	s, err := b.newSite(ctx, heavyNodes)
	if err != nil {
		return err
	}
	if err := errors.Join(s.CreateNamespace(ctx, neighbour, nil), b.start(ctx, s), install.AwaitPolicy(ctx, s.Cluster)); err != nil {
		return err
	}
	if err := b.heavyObjects(ctx, s); err != nil {
		return err
	}
	defer b.registry.Intercept(nil)
	b.registry.Intercept(misbehave)
	for _, n := range nuisances() {
		// The look-ups of one nuisance would outlast it.
		s.manager.Kill()
		if err := errors.Join(b.start(ctx, s), install.AwaitPolicy(ctx, s.Cluster), b.besideNuisance(ctx, s, n)); err != nil {
			return fmt.Errorf("%s: %w", n.name, err)
		}
	}
	s.manager.Kill()
	return b.cutOff(ctx, s)
}

// misbehave makes the registry's projects do as they are named.
func misbehave(w http.ResponseWriter, r *http.Request) bool {
	switch project, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v2/"), "/"); {
	case project == "fails":
		w.WriteHeader(http.StatusBadGateway)
	case project == "stalls":
		fmt.Fprintln(w, strings.Repeat(" ", 64<<10))
		<-r.Context().Done()
	case strings.HasPrefix(project, "hangs"):
		<-r.Context().Done()
	default:
		return false
	}
	return true
}

// nuisance is a stream of pods, each with many new images.
type nuisance struct {
	name, namespace string
	imageOf         func(i int64) string
	secrets         int
}

func nuisances() []nuisance {
	in := func(project string) func(int64) string {
		return func(i int64) string { return fmt.Sprintf("%s/app-%d:1", project, i) }
	}
	return []nuisance{
		{name: "a project that fails", namespace: winfit, imageOf: in("fails")},
		{name: "a project that hangs", namespace: winfit, imageOf: in("hangs")},
		{name: "a project that stalls", namespace: winfit, imageOf: in("stalls")},
		{name: "a namespace that floods", namespace: neighbour, secrets: 32, imageOf: func(i int64) string { return fmt.Sprintf("hangs-%d/app:1", i) }},
	}
}

func (n nuisance) pod(serial *atomic.Int64) *corev1.Pod {
	pod := &corev1.Pod{}
	pod.Namespace = n.namespace
	pod.Name = "nuisance"
	for i := range 128 {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: "registry.example.com/" + n.imageOf(serial.Add(1))})
	}
	for range n.secrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: fmt.Sprint("secret-", serial.Add(1))})
	}
	return pod
}

// besideNuisance counts the new images of a healthy project, on the same host, that are placed meanwhile. Every other one has a large manifest.
func (b *bench) besideNuisance(ctx context.Context, s *site, n nuisance) error {
	const images, senders = 200, 40
	pathOf := func(i int) string { return fmt.Sprintf("healthy/%s-%d:1", strings.ReplaceAll(n.name, " ", "-"), i) }
	err := inParallel(ctx, 4, images, func(_ context.Context, i int) error {
		return b.registry.Push(pathOf(i), registrytest.Padded(registrytest.Index(registrytest.WS2022), i%2*(40<<10)))
	})
	if err != nil {
		return err
	}
	flooding, stop := context.WithCancel(ctx)
	var serial atomic.Int64
	var firstRound, flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	firstRound.Add(senders)
	for range senders {
		flood.Go(func() {
			for sent := 0; flooding.Err() == nil; sent++ {
				_ = s.Client.Create(flooding, n.pod(&serial), client.DryRunAll) // what becomes of these is not measured
				if sent == 0 {
					firstRound.Done()
				}
				time.Sleep(time.Second)
			}
		})
	}
	firstRound.Wait()
	var unplaced atomic.Int64
	err = inParallel(ctx, 4, images, func(ctx context.Context, i int) error {
		pod := realisticPod()
		pod.Namespace = winfit
		pod.Spec.Containers[0].Image = "registry.example.com/" + pathOf(i)
		err := s.Client.Create(ctx, pod, client.DryRunAll)
		if pod.Annotations[v1alpha1.OutcomeAnnotation] != string(v1alpha1.Placed) {
			unplaced.Add(1)
		}
		return err
	})
	b.report.amount("Not placed, of 200 new images beside "+n.name, float64(unplaced.Load()), images/100, fmt.Sprint(serial.Load(), " names of the nuisance"))
	return err
}
