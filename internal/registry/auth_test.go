package registry

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

func private() Setup { return Setup{TLS: true, Password: password} }

func TestSecretsAreTriedInTurnAndNeverShared(t *testing.T) {
	r := newRig(t, private())
	image := r.push("app:1", Index(WS2019))
	r.secret("a/wrong", r.registry.Host, "wrong")
	r.secret("a/right", "https://"+r.registry.Host+"/v2/", password)
	r.Expect(r.api.Tracker().Add(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "broken"}, Type: corev1.SecretTypeDockercfg, Data: map[string][]byte{corev1.DockerConfigKey: []byte(password)},
	})).To(Succeed())
	r.api.PrependReactor("get", "secrets", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetNamespace() == "closed", nil, apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("no"))
	})
	bad := []string{"a/absent", "closed/secret", "a/broken", "a/wrong"}

	r.Expect(r.look(image, append(bad, "a/right")...)).To(Equal(ws2019))
	r.Expect(r.look(image, bad...)).Error().To(failWith("not authorised", "tried secret a/wrong, anonymous access",
		"secret a/absent does not exist", "may not read secret closed/secret (ask the admin)", "secret a/broken is not a valid"))
	r.Expect(r.look(image, "b/right")).Error().To(failWith("not authorised"))
	r.Expect(r.look(image)).Error().To(failWith("not authorised"))
	r.Expect(r.look(image+"0", "a/wrong", "a/right")).Error().To(failWith("no such tag"))
	for _, action := range r.api.Actions() {
		r.Expect(action.GetVerb()).To(Equal("get"))
	}
	r.Expect(r.api.Actions()).To(HaveLen(6), "each secret is read once")
}

func TestAMirrorGetsOnlyItsOwnPassword(t *testing.T) {
	r := newRig(t, private())
	r.push("hub/library/app:1", Index(WS2019))
	r.secret("a/hub", "https://index.docker.io/v1/", password)
	r.secret("winfit/mirror", r.registry.Host, password)
	mirror := r.registry.Entry()
	mirror.Host, mirror.Mirror = "Index.Docker.io", r.registry.Host+"/hub/"

	r.use(r.registry.Mirror(), mirror)
	r.Expect(r.look("app:1", "a/hub")).Error().To(failWith("(tried anonymous access)"))
	mirror.PullSecret = "mirror"
	r.use(r.registry.Mirror(), mirror)
	r.Expect(r.look("app:1")).To(Equal(ws2019))
}

// withTokens challenges any request but a ping, and answers a wrong password with a status.
func (r *rig) withTokens(refusal int) {
	r.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		_, given, _ := request.BasicAuth()
		switch {
		case request.Header.Get("Authorization") == "Bearer granted":
			return false
		case request.URL.Path != "/token":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.registry.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case given == password && request.FormValue("scope") == "repository:team/app:pull":
			fmt.Fprintln(w, `{"token": "granted"}`)
		default:
			http.Error(w, password, refusal)
		}
		return true
	})
}

func TestATokenIsReusedByItsOwnLoginAlone(t *testing.T) {
	r := newRig(t, Setup{TLS: true})
	r.secret("a/right", r.registry.Host, password)
	r.withTokens(http.StatusForbidden)
	requestsFor := func(tag string) int {
		before := r.registry.Count("")
		r.Expect(r.look(r.push("team/app:"+tag, Index(WS2019)), "a/right")).To(Equal(ws2019))
		return r.registry.Count("") - before
	}
	r.Expect(requestsFor("1")).To(Equal(3), "a challenge, a token and the index")
	r.Expect(requestsFor("2")).To(Equal(1))
	r.Expect(r.look(r.registry.Host + "/team/app:1")).Error().To(failWith("not authorised"))
	r.clock.Step(tokenLifetime)
	r.Expect(requestsFor("3")).To(Equal(3))
}

func TestALoginThatGetsAnyStatusDoesNotStopTheNext(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusNotFound, http.StatusInternalServerError, http.StatusOK} {
		r := newRig(t, Setup{TLS: true})
		r.secret("a/wrong", r.registry.Host, "wrong")
		r.secret("a/right", r.registry.Host, password)
		r.withTokens(status)
		r.Expect(r.look(r.push("team/app:1", Index(WS2019)), "a/wrong", "a/right")).To(Equal(ws2019), "a token server's %d", status)
	}

	r := newRig(t, private())
	r.secret("a/wrong", r.registry.Host, "wrong")
	r.secret("a/right", r.registry.Host, password)
	r.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		_, given, _ := request.BasicAuth()
		return given == "wrong" && answering("/", http.StatusBadRequest, "")(w, request)
	})
	r.Expect(r.look(r.push("team/app:1", Index(WS2019)), "a/wrong", "a/right")).To(Equal(ws2019), "a registry's 400")
}

func TestAMirrorIsToldTheOrigin(t *testing.T) {
	r := newRig(t, Setup{})
	r.push("library/app:1", Single(WS2019))
	r.use(r.registry.Mirror())
	r.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		return request.FormValue("ns") != "docker.io" && answering("/", http.StatusNotFound, "")(w, request)
	})
	r.Expect(r.look("app:1")).To(Equal(ws2019))
	r.Expect(r.look("quay.example/library/app:1")).Error().To(failWith("no such tag"), "one origin's answer does not serve another")
}

func TestCredentialProviderPlugins(t *testing.T) {
	r, dir := newRig(t, private()), t.TempDir()
	write := func(name, content string) {
		r.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700)).To(Succeed())
	}
	write("failing", "#!/bin/sh\necho "+password+"; echo "+password+" >&2; exit 3\n")
	write("cloud", `#!/bin/sh
{ cat; echo; } >> "$1"
echo '{"apiVersion": "credentialprovider.kubelet.k8s.io/v1", "kind": "CredentialProviderResponse", "cacheKeyType": "Registry",
  "auth": {"`+r.registry.Host+`/team": {"username": "`+User+`", "password": "'$TOKEN'"}}}'`)
	common := `, apiVersion: credentialprovider.kubelet.k8s.io/v1, defaultCacheDuration: 1h, matchImages: ["*.0.0.1` + strings.TrimPrefix(r.registry.Host, "127.0.0.1") + `"]}`
	write("config.yaml", `{apiVersion: kubelet.config.k8s.io/v1, kind: CredentialProviderConfig, providers: [{name: failing`+common+
		`, {name: cloud, args: [`+filepath.Join(dir, "requests")+`], env: [{name: TOKEN, value: `+password+`}]`+common+`]}`)
	r.Credentials.Providers = fixture.Must(credentials.LoadProviders(dir, dir, r.clock))

	r.Expect(r.look(r.push("team/a:1", Index(WS2019)))).To(Equal(ws2019))
	r.Expect(r.look(r.push("team/b:1", Index(WS2022)))).To(Equal(ws2022))
	r.Expect(r.look(r.push("other:1", Index(WS2022)))).Error().To(failWith("not authorised", "provider failing failed (exit status 3)", "provider cloud has no login"))
	r.Expect(os.ReadFile(filepath.Join(dir, "requests"))).To(MatchJSON(
		`{"kind": "CredentialProviderRequest", "apiVersion": "credentialprovider.kubelet.k8s.io/v1", "image": "`+r.registry.Host+`/team/a"}`), "one run serves the registry")
}

func TestTrustAndSchemesFollowThePolicy(t *testing.T) {
	r := newRig(t, Setup{TLS: true})
	plain, image := r.start(Setup{}), r.push("app:1", Index(WS2019))
	entry := r.registry.Entry()
	bundle := entry.CABundle
	for cause, text := range map[string]string{"untrusted certificate": "", "holds no certificate": "nonsense"} {
		entry.CABundle = text
		r.use(entry)
		r.Expect(r.look(image)).Error().To(failWith(cause))
	}
	for _, entry.CABundle = range []string{base64.StdEncoding.EncodeToString([]byte(bundle)), strings.ReplaceAll(bundle, "\n", "\r\n")} {
		r.use(entry)
		r.Expect(r.look(image)).To(Equal(ws2019))
	}

	unsaid := plain.Entry()
	unsaid.PlainHTTP = false
	r.use(entry, unsaid)
	r.Expect(r.look(plain.Host + "/app:1")).Error().To(failWith("plainHTTP"))
	r.registry.Intercept(answering("/manifests/", http.StatusFound, "", "Location", "http://"+plain.Host+"/v2/app/manifests/1"))
	r.Expect(r.look(image + "0")).Error().To(failWith("redirects to plain HTTP"))
	r.registry.Intercept(answering("/", http.StatusUnauthorized, "", "WWW-Authenticate", `Bearer realm="http://`+plain.Host+`/token"`))
	r.Expect(r.look(image + "1")).Error().To(failWith("token server that is not on HTTPS"))
	r.Expect(plain.Count("")).To(BeZero())
}
