package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/internal/manager/certs"
)

type certificateSource func(*tls.ClientHelloInfo) (*tls.Certificate, error)

func (s *server) serveWebhooks(terminating context.Context, hooks *admission.Webhooks) error {
	certificate, err := s.certificates()
	if err != nil {
		return err
	}
	// Closing connections while draining moves the API server to another replica in good time.
	draining := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if terminating.Err() != nil {
				w.Header().Set("Connection", "close")
			}
			next.ServeHTTP(w, r)
		})
	}
	mux := http.NewServeMux()
	mux.Handle("/mutate-pods", draining(hooks.MutatePods()))
	mux.Handle("/check-workloads", draining(hooks.CheckWorkloads()))
	mux.Handle("/check-debug", draining(hooks.CheckDebugContainers()))
	webhooks := webhook.NewServer(webhook.Options{Host: s.webhookHost, Port: s.webhookPort, WebhookMux: mux, TLSOpts: []func(*tls.Config){
		// API servers call Services over HTTP/1.1, so HTTP/2 would only be more to attack.
		func(c *tls.Config) {
			c.GetCertificate = certificate
			c.NextProtos = []string{"http/1.1"}
		},
	}})

	listening := webhooks.StartedChecker()
	ready := func(request *http.Request) error {
		if _, err := certificate(nil); err != nil {
			return err
		}
		switch {
		case terminating.Err() != nil:
			return errors.New("shutting down")
		case s.store.Snapshot() == nil:
			return errors.New("the caches have not synced")
		default:
			return listening(request)
		}
	}
	return errors.Join(
		s.manager.Add(webhooks),
		s.manager.Add(everyReplica(func(ctx context.Context) error { s.followExpiry(ctx, certificate); return nil })),
		s.manager.AddHealthzCheck("ping", healthz.Ping),
		s.manager.AddReadyzCheck("webhook", ready),
	)
}

func (s *server) certificates() (certificateSource, error) {
	if s.certDir == "" {
		rotator := &certs.Rotator{API: s.clientset, Namespace: s.namespace, Metrics: s.metrics, Log: s.log.WithName("certificates")}
		return rotator.GetCertificate, s.manager.Add(everyReplica(rotator.Start))
	}
	watcher, err := certwatcher.New(filepath.Join(s.certDir, corev1.TLSCertKey), filepath.Join(s.certDir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("--cert-dir must hold tls.crt and tls.key: %w", err)
	}
	return watcher.GetCertificate, s.manager.Add(everyReplica(watcher.Start))
}

// followExpiry measures the certificate that is served, whoever made it.
func (s *server) followExpiry(ctx context.Context, certificate certificateSource) {
	wait.UntilWithContext(ctx, func(context.Context) {
		if served, err := certificate(nil); err == nil {
			s.metrics.CertificateExpiry.Set(float64(served.Leaf.NotAfter.Unix()))
		}
	}, time.Second)
}
