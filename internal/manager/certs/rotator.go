package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/winfit/winfit/internal/kube/installed"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	// The Secret is polled, so that winfit needs no right to list or watch Secrets.
	pollInterval = 5 * time.Second
	// settling is the time allowed for API servers to see a new caBundle.
	settling = 3 * time.Second
)

// Rotator runs on every replica. Each write names the version that was read,
// so replicas that race converge, and no certificate waits for a leader.
type Rotator struct {
	API       kubernetes.Interface
	Namespace string
	Metrics   *metrics.Metrics
	Log       logr.Logger

	serving atomic.Pointer[tls.Certificate]
	// published is the CA last seen in every bundle, and since when.
	published      []byte
	publishedSince time.Time
}

// GetCertificate serves from memory, for a tls.Config.
func (r *Rotator) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := r.serving.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("there is no certificate that the API server trusts yet")
}

// Start keeps the certificate current, until the context ends.
func (r *Rotator) Start(ctx context.Context) error {
	hooks, err := watchWebhooks(ctx, r.API)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		next, err := r.sync(ctx, hooks, time.Now())
		switch {
		case err == nil, ctx.Err() != nil:
		case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
			// Another replica wrote first.
			next = time.Second / 2
		default:
			r.Metrics.Fault(metrics.Certificates)
			r.Log.Error(err, "keeping the certificate current")
			next = 2 * time.Second
		}
		select {
		case <-hooks.changed:
		case <-time.After(next):
		case <-ctx.Done():
		}
	}
	return nil
}

// sync returns how soon it should run again.
func (r *Rotator) sync(ctx context.Context, hooks *webhooks, now time.Time) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	hosts := hooks.hosts(r.Namespace)
	current, err := r.ensureSecret(ctx, hosts, now)
	if err != nil {
		return 0, fmt.Errorf("the Secret %s: %w", installed.Secret, err)
	}
	ca, caErr := current.ca()
	leaf, leafErr := current.leaf()
	if err := errors.Join(caErr, leafErr); err != nil {
		return 0, err
	}
	if err := hooks.publish(ctx, ca.Leaf, now); err != nil {
		return 0, fmt.Errorf("publishing the CA: %w", err)
	}
	if !hooks.trust(leaf.Leaf, nil, now) {
		r.published = nil
		return pollInterval, nil
	}
	if !bytes.Equal(r.published, ca.Leaf.Raw) {
		r.published = ca.Leaf.Raw
		r.publishedSince = now
	}

	if serving := r.serving.Load(); serving != nil && serving.Leaf.Equal(leaf.Leaf) {
		return pollInterval, nil
	}
	wait := r.publishedSince.Add(settling).Sub(now)
	if wait > 0 && r.gainsByWaiting(hooks, ca.Leaf, hosts, now) {
		return wait, nil
	}
	r.serving.Store(&leaf)
	r.Log.Info("serving a certificate", "hosts", hosts, "expires", leaf.Leaf.NotAfter)
	return pollInterval, nil
}

// gainsByWaiting reports whether a new certificate should wait for the API servers to see its CA.
func (r *Rotator) gainsByWaiting(hooks *webhooks, ca *x509.Certificate, hosts []string, now time.Time) bool {
	serving := r.serving.Load()
	if serving == nil {
		// A replica that starts long after the last rotation has nothing to wait for.
		return now.Sub(issuedAt(ca)) <= time.Minute
	}
	return hooks.trust(serving.Leaf, hosts, now)
}

func (r *Rotator) ensureSecret(ctx context.Context, hosts []string, now time.Time) (secretData, error) {
	secrets := r.API.CoreV1().Secrets(r.Namespace)
	secret, err := secrets.Get(ctx, installed.Secret, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: installed.Secret, Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy}},
			Type:       corev1.SecretTypeTLS,
		}
	} else if err != nil {
		return nil, err
	}
	renewed, err := secretData(secret.Data).renewed(hosts, now)
	if err != nil {
		return nil, err
	}
	if renewed.isIn(secret.Data) {
		return renewed, nil
	}
	secret.Data = renewed
	if missing {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return renewed, err
}
