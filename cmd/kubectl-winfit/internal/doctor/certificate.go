package doctor

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/winfit/winfit/internal/kube/installed"
)

func (c *Checker) checkCertificate(ctx context.Context, f *findings) string {
	configuration, err := c.API.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, installed.MutatingWebhooks, metav1.GetOptions{})
	if err != nil {
		f.unchecked("read "+installed.MutatingWebhooks, err)
		return ""
	}
	secretName := installed.Secret
	if configuration.Annotations["cert-manager.io/inject-ca-from"] != "" {
		secretName = installed.CertManagerSecret
	}
	fix := "delete the Secret " + c.Namespace + "/" + secretName + " to have it made anew, and see that nothing else writes the caBundle"
	chain, chainErr := c.servedChain(ctx, secretName)
	if chainErr != nil && !apierrors.IsNotFound(chainErr) {
		f.unchecked("read the certificate in the Secret "+secretName, chainErr)
	}
	var soonest *x509.Certificate
	for _, hook := range configuration.Webhooks {
		bundle, err := certutil.ParseCertsPEM(hook.ClientConfig.CABundle)
		if err != nil {
			f.failf("the caBundle of %s holds no certificate; %s", hook.Name, fix)
			return ""
		}
		soonest = slices.MaxFunc(bundle, byEnd)
		if len(chain) == 0 {
			continue
		}
		soonest = slices.MinFunc([]*x509.Certificate{soonest, chain[0]}, byEnd)
		if c.Now.Before(soonest.NotAfter) && !isSignedBy(chain, bundle, c.Now) {
			f.failf("the caBundle of %s does not match the certificate; %s", hook.Name, fix)
			return ""
		}
	}
	if soonest == nil {
		f.failf("%s has no entry; restore it with helm upgrade", installed.MutatingWebhooks)
		return ""
	}
	end := soonest.NotAfter.UTC().Format(time.DateOnly)
	// Renewal is due with a third of its life left.
	switch left := soonest.NotAfter.Sub(c.Now); {
	case left <= 0:
		f.failf("the certificate expired on %s; %s", end, fix)
	case left < soonest.NotAfter.Sub(soonest.NotBefore)/10:
		f.warnf("the certificate expires on %s, and has not been renewed; %s", end, fix)
	}
	if len(chain) == 0 {
		return "the CA is valid until " + end + ", and no Secret of winfit's holds a certificate"
	}
	return "it matches the caBundle, and is valid until " + end
}

func (c *Checker) servedChain(ctx context.Context, name string) ([]*x509.Certificate, error) {
	secret, err := c.API.CoreV1().Secrets(c.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return certutil.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
}

func byEnd(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

func isSignedBy(chain, bundle []*x509.Certificate, now time.Time) bool {
	poolOf := func(certificates []*x509.Certificate) *x509.CertPool {
		pool := x509.NewCertPool()
		for _, certificate := range certificates {
			pool.AddCert(certificate)
		}
		return pool
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: poolOf(bundle), Intermediates: poolOf(chain[1:]), CurrentTime: now})
	return err == nil
}
