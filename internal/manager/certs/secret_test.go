package certs

import (
	"crypto/x509"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
)

const day = 24 * time.Hour

func TestWhatIsRenewedWhen(t *testing.T) {
	g := NewWithT(t)
	now, hosts := time.Now(), []string{"winfit.a.svc", "127.0.0.1"}
	first := fixture.Must(secretData{"tls.crt": []byte("damaged")}.renewed(hosts, now))
	g.Expect(first).To(And(HaveLen(4), HaveKey("ca.crt"), HaveKey("ca.key"), HaveKey("tls.crt"), HaveKey("tls.key")), "these keys are a stored format")

	for name, c := range map[string]struct {
		hosts          []string
		later          time.Duration
		newCA, newLeaf bool
	}{
		"young":         {hosts, 50 * day, false, false},
		"an old leaf":   {hosts, 70 * day, false, true},
		"another host":  {[]string{"winfit.b.svc"}, 0, false, true},
		"an old CA":     {hosts, 4 * 365 * day, true, true},
		"all long dead": {hosts, 20 * 365 * day, true, true},
	} {
		next := fixture.Must(first.renewed(c.hosts, now.Add(c.later)))
		ca, leaf := fixture.Must(next.ca()).Leaf, fixture.Must(next.leaf()).Leaf
		g.Expect(!ca.Equal(fixture.Must(first.ca()).Leaf)).To(Equal(c.newCA), name)
		g.Expect(!leaf.Equal(fixture.Must(first.leaf()).Leaf)).To(Equal(c.newLeaf), name)
		g.Expect(isValid(leaf, []*x509.Certificate{ca}, c.hosts, now.Add(c.later))).To(BeTrue(), name)
	}
}

func TestAnOldCAStaysPublishedForAWhile(t *testing.T) {
	g := NewWithT(t)
	now := time.Now()
	caOf := func(made time.Time) *x509.Certificate {
		return fixture.Must(fixture.Must(secretData{}.renewed([]string{"winfit"}, made)).ca()).Leaf
	}
	old, current := caOf(now.Add(-100*day)), caOf(now)
	both := fixture.Must(bundleWith(fixture.Must(bundleWith([]byte("Cg=="), old, now)), current, now))
	g.Expect(parseBundle(both)).To(HaveExactElements(old, current))
	g.Expect(bundleWith(both, old, now)).To(Equal(both), "a replica that is behind must not drop the new CA")
	g.Expect(parseBundle(fixture.Must(bundleWith(both, current, now.Add(2*overlap))))).To(HaveExactElements(current))
}
