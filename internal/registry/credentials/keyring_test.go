package credentials

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
)

func TestPatternsMatchAsInKubelet(t *testing.T) {
	for _, c := range []struct {
		pattern, repository string
		matches             bool
	}{
		{"https://index.docker.io/v1/", "docker.io/library/x", true},
		{"registry-1.docker.io", "docker.io/team/x", true},
		{"REG.example.com/", "reg.example.com/x", true},
		{"*.example.com", "a.example.com/x", true},
		{"*.example.com", "a.b.example.com/x", false},
		{"*.example.com", "a.example.com.evil.test/x", false},
		{"example.com", "example.com:5000/x", false},
		{"http://example.com:5000/v2/team", "example.com:5000/team/x", true},
		{"example.com/team", "example.com/other/x", false},
		{"[::1]:5000", "[::1]:5000/x", true},
		{"[", "example.com/x", false},
	} {
		NewWithT(t).Expect(parsePattern(c.pattern).covers(parseLocation(c.repository))).To(Equal(c.matches), "%+v", c)
	}
}

func TestTheMostSpecificLoginComesFirst(t *testing.T) {
	ring := keyring{"*.example.com": {Username: "glob"}, "https://a.example.com": {Username: "host"}, "a.example.com/team": {Username: "path"}}
	NewWithT(t).Expect(ring.loginsFor("a.example.com/team/x")).To(Equal([]authn.AuthConfig{{Username: "path"}, {Username: "host"}, {Username: "glob"}}))
}

func TestBothTypesOfSecret(t *testing.T) {
	const auths = `{"good": {"auth": "dTpw"}, "bad": {"auth": "%%%"}}`
	for _, secret := range []*corev1.Secret{
		{Type: corev1.SecretTypeDockercfg, Data: map[string][]byte{corev1.DockerConfigKey: []byte(auths)}},
		{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(`{"auths": ` + auths + `}`)}},
	} {
		ring, _ := parseSecret(secret)
		NewWithT(t).Expect(ring).To(And(HaveLen(1), HaveKeyWithValue("good", And(HaveField("Username", "u"), HaveField("Password", "p")))))
	}
}

func TestABadProviderConfigNamesItsFault(t *testing.T) {
	const rest = ", matchImages: [x], apiVersion: credentialprovider.kubelet.k8s.io/v1"
	for config, cause := range map[string]string{
		"":                                      "lists no providers",
		"provider: []":                          `unknown field "provider"`,
		"providers: [{name: p}]":                "matchImages",
		"providers: [{name: ../p" + rest + "}]": "name must be",
		"providers: [{name: gone" + rest + "}]": "no such file",
		"providers: [{name: p" + rest + ", tokenAttributes: {requireServiceAccount: true}}]": "tokenAttributes",
	} {
		file := filepath.Join(t.TempDir(), "config.yaml")
		NewWithT(t).Expect(os.WriteFile(file, []byte(config), 0o600)).To(Succeed())
		NewWithT(t).Expect(LoadProviders(file, t.TempDir(), clock.RealClock{})).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func FuzzSecret(f *testing.F) {
	f.Add(`{"auths": {"https://*.example.com:1/v1/x": {"auth": "dTpw"}}}`, "a.example.com:1/x")
	f.Add(`{"auths": {"": null, "://": {}, "[": 1}}`, "")
	f.Fuzz(func(t *testing.T, config, repository string) {
		ring, ok := parseSecret(&corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(config)}})
		NewWithT(t).Expect(!ok || len(ring) > 0).To(BeTrue())
		NewWithT(t).Expect(len(ring.loginsFor(repository))).To(BeNumerically("<=", len(ring)))
	})
}
