package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
)

// replicas stands in for the chart's Deployment and Service. Like kube-proxy it
// sends new connections to the replicas that were ready at the last probe, and
// leaves old connections where they are.
type replicas struct {
	*env
	namespace string
	// bin holds the program that new replicas run.
	bin string

	mu         sync.Mutex
	all, ready []*install.Manager
	turn       int
}

// freeServicePort returns a value of webhook.servicePort that serve can listen on.
func freeServicePort() string {
	_, port, _ := net.SplitHostPort(process.FreeAddress())
	return "--set=webhook.servicePort=" + port
}

// serve listens at the address of an installed chart's Service.
func (e *env) serve(namespace string) *replicas {
	e.must(install.AwaitCRD(e.t.Context(), e.Cluster))
	service := get[corev1.Service](e, namespace, "winfit").Spec
	address := net.JoinHostPort(service.ClusterIP, fmt.Sprint(service.Ports[0].Port))
	r := &replicas{env: e, namespace: namespace, bin: bin}
	listener := fixture.Must((&net.ListenConfig{}).Listen(e.t.Context(), "tcp", address))
	var running sync.WaitGroup
	e.t.Cleanup(func() { e.must(listener.Close()); running.Wait() })
	running.Go(func() { wait.UntilWithContext(e.t.Context(), r.probe, 250*time.Millisecond) })
	running.Go(func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go r.forward(connection)
		}
	})
	return r
}

func (r *replicas) managers() []*install.Manager {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.all)
}

func (r *replicas) probe(ctx context.Context) {
	ready := slices.DeleteFunc(r.managers(), func(m *install.Manager) bool { return m.Ready(ctx) != nil })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ready = ready
}

func (r *replicas) forward(front net.Conn) {
	defer front.Close()
	r.mu.Lock()
	r.turn++
	ready, turn := r.ready, r.turn
	r.mu.Unlock()
	if len(ready) == 0 {
		return
	}
	back, err := (&net.Dialer{}).DialContext(r.t.Context(), "tcp", ready[turn%len(ready)].WebhookAddress)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(back, front); _ = back.Close() }()
	_, _ = io.Copy(front, back)
}

// add starts a replica with the Deployment's arguments, as its ServiceAccount, and waits until it gets traffic.
func (r *replicas) add() { r.addWith(nil) }

// addWith is add with more in its environment, and with arguments that override the Deployment's.
func (r *replicas) addWith(environment []string, args ...string) *install.Manager {
	spec := get[appsv1.Deployment](r.env, r.namespace, "winfit").Spec.Template.Spec
	for _, variable := range spec.Containers[0].Env {
		environment = append(environment, variable.Name+"="+variable.Value)
	}
	m := fixture.Must(install.Launch(filepath.Join(r.bin, "winfit"), r.Dir, fixture.Must(r.KubeconfigOf(r.t.Context(), r.namespace, spec.ServiceAccountName)),
		process.FreeAddress(), environment, append(spec.Containers[0].Args, args...)...))
	r.t.Cleanup(m.Kill)
	r.mu.Lock()
	r.all = append(r.all, m)
	r.mu.Unlock()
	r.Eventually(func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Contains(r.ready, m)
	}).Should(BeTrue())
	return m
}

func (r *replicas) forget(m *install.Manager) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = slices.DeleteFunc(r.all, func(other *install.Manager) bool { return other == m })
}

func (r *replicas) rollingRestart() {
	for _, old := range r.managers() {
		r.add()
		r.must(old.Stop())
		r.forget(old)
	}
}

func (r *replicas) leaders() []*install.Manager {
	return slices.DeleteFunc(r.managers(), func(m *install.Manager) bool {
		series, _ := m.Metrics(r.t.Context())
		return series["winfit_leader"] != 1
	})
}

// served returns the certificate of each replica that gives one.
func (r *replicas) served() (leaves []*x509.Certificate) {
	for _, m := range r.managers() {
		dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}
		if connection, err := dialer.DialContext(r.t.Context(), "tcp", m.WebhookAddress); err == nil {
			leaves = append(leaves, connection.(*tls.Conn).ConnectionState().PeerCertificates[0])
			r.must(connection.Close())
		}
	}
	return leaves
}

// underLoad runs a step while pods are created, and fails if one is refused or left unplaced.
func (r *replicas) underLoad(what string, step func()) {
	r.t.Log("Under a stream of pods:", what)
	var mu sync.Mutex
	var faults []string
	placed := 0
	count := func() int {
		mu.Lock()
		defer mu.Unlock()
		return placed + len(faults)
	}
	ctx, stop := context.WithTimeout(r.t.Context(), 10*time.Minute)
	var streams sync.WaitGroup
	defer streams.Wait()
	defer stop()
	for range 3 {
		streams.Go(func() {
			wait.UntilWithContext(ctx, func(context.Context) {
				pod := fixture.Overlay(barePod("", "", image2022), "metadata: {generateName: stream-}")
				err := r.Client.Create(r.t.Context(), pod)
				mu.Lock()
				defer mu.Unlock()
				if err != nil || pod.Spec.RuntimeClassName == nil {
					faults = append(faults, fmt.Sprint(err, pod.Annotations))
				} else {
					placed++
				}
			}, 100*time.Millisecond)
		})
	}
	r.Eventually(count).Should(BeNumerically(">", 5))
	step()
	r.Eventually(count).Should(BeNumerically(">", count()+10))
	stop()
	streams.Wait()
	r.Expect(faults).To(BeEmpty(), what)
}
