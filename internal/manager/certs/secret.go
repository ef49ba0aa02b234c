// Package certs makes, shares and renews the webhook's serving certificate.
//
// The Secret holds one CA and one leaf. The webhook configurations hold that CA
// and, for a while, those before it. A replica takes up a new leaf only once
// the API server has had time to trust it, so no rotation drops a request.
package certs

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The Secret's keys, beside tls.crt and tls.key.
const (
	caCertKey = "ca.crt"
	caKeyKey  = "ca.key"
)

const (
	caLifetime   = 5 * 365 * 24 * time.Hour
	leafLifetime = 90 * 24 * time.Hour
	// backdating allows for the API server's clock being behind.
	backdating = time.Hour
	// overlap is how long earlier CAs stay published beside a new one.
	overlap = time.Hour
)

// secretData is the content of the Secret.
type secretData map[string][]byte

func (m secretData) ca() (tls.Certificate, error) { return tls.X509KeyPair(m[caCertKey], m[caKeyKey]) }

func (m secretData) leaf() (tls.Certificate, error) {
	return tls.X509KeyPair(m[corev1.TLSCertKey], m[corev1.TLSPrivateKeyKey])
}

// isIn reports whether a Secret holds all of this already.
func (m secretData) isIn(stored map[string][]byte) bool {
	for key, value := range m {
		if !bytes.Equal(value, stored[key]) {
			return false
		}
	}
	return true
}

func (m secretData) hasCurrentCA(now time.Time) bool {
	ca, err := m.ca()
	if err != nil {
		return false
	}
	return ca.Leaf.IsCA && !isDue(ca.Leaf, now)
}

func (m secretData) hasCurrentLeaf(ca *x509.Certificate, hosts []string, now time.Time) bool {
	leaf, err := m.leaf()
	if err != nil {
		return false
	}
	return !isDue(leaf.Leaf, now) && isValid(leaf.Leaf, []*x509.Certificate{ca}, hosts, now)
}

// isDue reports whether a certificate is in the last third of its life.
func isDue(certificate *x509.Certificate, now time.Time) bool {
	return now.Before(certificate.NotBefore) || certificate.NotAfter.Sub(now) < certificate.NotAfter.Sub(certificate.NotBefore)/3
}

func issuedAt(certificate *x509.Certificate) time.Time { return certificate.NotBefore.Add(backdating) }

// renewed returns the data with whatever is missing, unreadable or due made anew.
func (m secretData) renewed(hosts []string, now time.Time) (next secretData, err error) {
	next = secretData{}
	for _, key := range []string{caCertKey, caKeyKey, corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
		next[key] = m[key]
	}
	if !next.hasCurrentCA(now) {
		next[caCertKey], next[caKeyKey], err = issue(caTemplate(now), nil, now)
		if err != nil {
			return nil, err
		}
	}
	ca, err := next.ca()
	if err != nil {
		return nil, err
	}
	if next.hasCurrentLeaf(ca.Leaf, hosts, now) {
		return next, nil
	}
	next[corev1.TLSCertKey], next[corev1.TLSPrivateKeyKey], err = issue(leafTemplate(hosts, now), &ca, now)
	return next, err
}

func caTemplate(now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: "winfit CA " + now.UTC().Format(time.RFC3339)},
		NotAfter:              now.Add(caLifetime),
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
}

func leafTemplate(hosts []string, now time.Time) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "winfit"},
		NotAfter:    now.Add(leafLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if address, err := netip.ParseAddr(host); err == nil {
			template.IPAddresses = append(template.IPAddresses, address.AsSlice())
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// issue signs a new key with a CA, or with itself if there is none.
func issue(template *x509.Certificate, ca *tls.Certificate, now time.Time) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore = now.Add(-backdating)
	parent := template
	signer := crypto.PrivateKey(key)
	if ca != nil {
		parent = ca.Leaf
		signer = ca.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}), keyPEM, err
}

func isValid(leaf *x509.Certificate, cas []*x509.Certificate, hosts []string, now time.Time) bool {
	roots := x509.NewCertPool()
	for _, ca := range cas {
		roots.AddCert(ca)
	}
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now})
	return err == nil && !slices.ContainsFunc(hosts, func(host string) bool { return leaf.VerifyHostname(host) != nil })
}

// parseBundle returns no CA for a bundle that cannot be read, such as a placeholder.
func parseBundle(bundle []byte) []*x509.Certificate {
	cas, _ := certutil.ParseCertsPEM(bundle)
	return cas
}

// bundleWith returns a published bundle with the CA in it. Older CAs go once
// every replica has long since switched. A newer one always stays: another
// replica has just made it.
func bundleWith(published []byte, ca *x509.Certificate, now time.Time) ([]byte, error) {
	cas := slices.DeleteFunc(parseBundle(published), func(other *x509.Certificate) bool {
		superseded := other.NotBefore.Before(ca.NotBefore) && now.Sub(issuedAt(ca)) > overlap
		return superseded || now.After(other.NotAfter)
	})
	if !slices.ContainsFunc(cas, ca.Equal) {
		cas = append(cas, ca)
	}
	return certutil.EncodeCertificates(cas...)
}
