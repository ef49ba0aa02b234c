package registry

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/winfit/winfit/test/support/registrytest"
)

// challenging grants a token to anyone, and sends some challenges to a request that lacks it. %s is the token server.
func challenging(challenges ...string) Interceptor {
	return func(w http.ResponseWriter, request *http.Request) bool {
		switch {
		case request.Header.Get("Authorization") == "Bearer granted":
			return false
		case request.URL.Path == "/token":
			fmt.Fprintln(w, `{"token": "granted"}`)
		default:
			for _, challenge := range challenges {
				w.Header().Add("WWW-Authenticate", fmt.Sprintf(challenge, "http://"+request.Host+"/token"))
			}
			w.WriteHeader(http.StatusUnauthorized)
		}
		return true
	}
}

func TestChallengesAreReadAsContainerdReadsThem(t *testing.T) {
	for name, challenges := range map[string][]string{
		"in a second header": {`Negotiate realm="%s"`, `Bearer realm="%s"`},
		"in capitals":        {`BEARER Realm="%s",SERVICE="s"`},
		"Basic first":        {`Basic realm="%s"`, `Bearer realm="%s"`},
	} {
		r := newRig(t, Setup{})
		r.registry.Intercept(challenging(challenges...))
		r.Expect(r.look(r.push("team/app:1", Index(WS2019)))).To(Equal(ws2019), name)
	}
}

func TestTheHostThatARedirectLeadsToGetsATokenAndNoPassword(t *testing.T) {
	r := newRig(t, Setup{})
	origin := r.start(Setup{})
	r.Expect(origin.Push("team/app:1", Single(WS2019))).To(Succeed())
	r.use(r.registry.Entry(), origin.Entry())
	r.secret("a/login", r.registry.Host, password)
	r.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if _, _, hasLogin := request.BasicAuth(); !hasLogin {
			return challenging(`Basic realm="%s"`)(w, request)
		}
		http.Redirect(w, request, "http://"+origin.Host+request.URL.Path, http.StatusTemporaryRedirect)
		return true
	})
	origin.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if _, _, hasLogin := request.BasicAuth(); hasLogin {
			t.Error("the password followed the redirect")
		}
		return challenging(`Bearer realm="%s"`)(w, request)
	})
	r.Expect(r.look(r.registry.Host+"/team/app:1", "a/login")).To(Equal(ws2019))
}

func TestAPullSecretsIdentityTokenIsIgnored(t *testing.T) {
	r := newRig(t, Setup{TLS: true})
	r.withTokens(http.StatusForbidden)
	config := fmt.Sprintf(`{"auths": {%q: {"username": "u", "password": %q, "identitytoken": "stale"}}}`, r.registry.Host, password)
	r.Expect(r.api.Tracker().Add(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "both"},
		Type:       corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(config)},
	})).To(Succeed())
	r.Expect(r.look(r.push("team/app:1", Index(WS2019)), "a/both")).To(Equal(ws2019))
}
