package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
)

const home = "platform"

// installChart uses real helm, and follows its notes to create the policy.
func installChart(t *testing.T) *replicas {
	e := newCluster(t, apiOnly(), linuxNode(), node2022())
	notes := e.mustHelm("install", "winfit", chart, "-n", home, "--create-namespace", "--set=webhook.failurePolicy=Fail", freeServicePort())
	r := e.serve(home)

	t.Log("With Fail and no replica, winfit's own pods are still admitted.")
	e.must(e.CreateNamespace(t.Context(), home, nil))
	e.Eventually(func() error { _, err := e.admitted(barePod("p", "", linuxImage)); return err }).Should(MatchError(ContainSubstring("failed calling webhook")))
	e.Expect(e.admitted(barePod("p", "metadata: {namespace: "+home+"}", linuxImage))).Error().NotTo(HaveOccurred())

	r.add()
	r.add()
	commands := commandsIn(notes, "helm")
	e.Expect(commands).To(HaveLen(2))
	for i, mode := range []string{"Audit", "Enforce"} {
		e.follow(commands[i])
		table, _ := e.kubectl("get", "runtimeclasspolicy")
		e.Expect(table).To(ContainSubstring(mode))
	}
	e.mustHelm("upgrade", "winfit", chart, "-n", home, "--reuse-values", e.mirrorValue())
	e.must(install.AwaitPolicy(t.Context(), e.Cluster))
	r.awaitHealth()
	return r
}

func (r *replicas) awaitHealth() {
	r.Eventually(r.classOf(barePod("p", "", image2022))).MustPassRepeatedly(10).Should(Equal("windows"))
	r.Eventually(r.leaders).Should(HaveLen(1))
}

func (r *replicas) secret() *corev1.Secret {
	return get[corev1.Secret](r.env, r.namespace, "winfit-tls")
}

// age re-issues one of the Secret's certificates with another end.
func (r *replicas) age(certKey string, remaining time.Duration) *x509.Certificate {
	secret := r.secret()
	ca := fixture.Must(tls.X509KeyPair(secret.Data["ca.crt"], secret.Data["ca.key"]))
	old := fixture.Must(certutil.ParseCertsPEM(secret.Data[certKey]))[0]
	old.NotBefore, old.NotAfter = time.Now().Add(-1000*time.Hour), time.Now().Add(remaining)
	aged := fixture.Must(x509.ParseCertificate(fixture.Must(x509.CreateCertificate(rand.Reader, old, ca.Leaf, old.PublicKey, ca.PrivateKey))))
	secret.Data[certKey] = fixture.Must(certutil.EncodeCertificates(aged))
	r.must(r.Client.Update(r.t.Context(), secret))
	return aged
}

// awaitNewLeaf waits until both replicas serve the Secret's leaf, with a new key.
func (r *replicas) awaitNewLeaf(old *x509.Certificate) {
	r.Eventually(func(g Gomega) {
		stored, err := certutil.ParseCertsPEM(r.secret().Data[corev1.TLSCertKey])
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(stored[0].RawSubjectPublicKeyInfo).NotTo(Equal(old.RawSubjectPublicKeyInfo))
		g.Expect(r.served()).To(And(HaveLen(2), HaveEach(HaveField("Raw", stored[0].Raw))))
	}).Should(Succeed())
}

func (r *replicas) bundle() []*x509.Certificate {
	cas, _ := certutil.ParseCertsPEM(get[registrationv1.MutatingWebhookConfiguration](r.env, "", "00-winfit").Webhooks[0].ClientConfig.CABundle)
	return cas
}

func TestNoPodIsLostToRoutineChanges(t *testing.T) {
	r := installChart(t)
	r.underLoad("a leaf renewal", func() {
		r.awaitNewLeaf(r.age(corev1.TLSCertKey, time.Hour))
		r.Expect(r.bundle()).To(HaveLen(1))
	})
	// The restart after each makes the API server shake hands anew.
	r.underLoad("a CA rotation and a rolling restart", func() {
		leaf := r.served()[0]
		r.age("ca.crt", time.Hour)
		r.awaitNewLeaf(leaf)
		r.Expect(len(r.bundle())).To(BeNumerically(">=", 2))
		r.rollingRestart()
	})
	r.underLoad("a chart upgrade", func() {
		r.Expect(r.helm("upgrade", "winfit", chart, "-n", home, "--reuse-values", "--set", "lookupTimeout=8s,webhook.timeoutSeconds=10")).Error().NotTo(HaveOccurred())
		r.rollingRestart()
	})

	t.Log("A leader that is stopped gives up its lease.")
	r.awaitHealth()
	for _, m := range r.managers() {
		r.must(m.Stop())
	}
	r.Expect(get[coordinationv1.Lease](r.env, home, "winfit").Spec.HolderIdentity).To(HaveValue(BeEmpty()))

	t.Log("With Ignore and no replica, pods are admitted. Uninstalling leaves the classes and the policy, and nothing that blocks pods.")
	r.Expect(r.helm("upgrade", "winfit", chart, "-n", home, "--reuse-values", "--set", "webhook.failurePolicy=Ignore")).Error().NotTo(HaveOccurred())
	r.Eventually(r.classOf(barePod("p", "", image2022))).Should(BeEmpty())
	r.Expect(r.helm("uninstall", "winfit", "-n", home)).Error().NotTo(HaveOccurred())
	left, _ := r.kubectl("get", "-o", "name", "runtimeclasses,runtimeclasspolicies,mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies")
	r.Expect(left).To(Equal("runtimeclass.node.k8s.io/windows\nruntimeclass.node.k8s.io/windows-2022\nruntimeclasspolicy.winfit.io/default\n"))
}

func TestWinfitRecoversByItself(t *testing.T) {
	r := installChart(t)
	r.underLoad("a deleted Secret", func() {
		leaf := r.served()[0]
		r.must(r.Client.Delete(t.Context(), r.secret()))
		r.awaitNewLeaf(leaf)
	})

	t.Log("An expired certificate, as after a long outage.")
	for _, m := range r.managers() {
		m.Kill()
		r.forget(m)
	}
	expired := r.age(corev1.TLSCertKey, -time.Hour)
	r.age("ca.crt", -time.Hour)
	r.add()
	r.add()
	r.awaitNewLeaf(expired)
	r.awaitHealth()

	t.Log("A wiped caBundle.")
	r.kubectl("patch", "mutatingwebhookconfiguration", "00-winfit", "--type=json", "-p", `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`)
	r.Eventually(r.bundle).Should(HaveLen(1))
	r.awaitHealth()

	t.Log("A killed leader, and a class deleted while there is none.")
	leader := r.leaders()[0]
	leader.Kill()
	r.forget(leader)
	r.kubectl("delete", "runtimeclass", "windows-2022")
	r.awaitHealth()
	r.add()

	t.Log("An API server that is away for longer than the lease.")
	r.faultsExpected = true // it refuses everyone until it has loaded RBAC
	r.must(r.RestartAPIServer(t.Context(), func() { r.Eventually(r.leaders).Should(BeEmpty()) }))
	r.awaitHealth()
	r.join(node2019())
	r.Eventually(r.classOf(barePod("p", "", image2019))).Should(Equal("windows-2019"))
	r.Expect(r.served()).To(HaveLen(2), "no replica may exit")
}
