package registry

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/registrytest"
)

func TestMain(m *testing.M) {
	// Distribution has no way to stop its event broadcaster.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/docker/go-events.(*Broadcaster).run"))
}

const (
	refreshAfter = 5 * time.Minute
	password     = "s3cret-password"
)

// rig is a guarded resolver, with a real registry that its policy names and a clock that tests move.
type rig struct {
	*WithT
	*Resolver
	t        *testing.T
	registry *registrytest.Registry
	clock    *clocktesting.FakeClock
	api      *fake.Clientset
	policy   *policy.Config
}

func newRig(t *testing.T, options registrytest.Setup, edits ...func(*Options)) *rig {
	r := &rig{WithT: NewWithT(t), t: t, clock: clocktesting.NewFakeClock(time.Now()), api: fake.NewClientset()}
	r.SetDefaultEventuallyTimeout(time.Minute)
	r.registry = r.start(options)
	settings := Options{
		Network: Network{Guarded: true}, RefreshAfter: refreshAfter, Clock: r.clock,
		Credentials: credentials.Finder{Namespace: "winfit", Secrets: credentials.NewSecrets(r.api.CoreV1(), r.clock, "ask the admin")},
	}
	for _, edit := range edits {
		edit(&settings)
	}
	r.Resolver = New(settings)
	t.Cleanup(r.Close)
	r.use(r.registry.Entry())
	return r
}

func (r *rig) start(options registrytest.Setup) *registrytest.Registry {
	registry := fixture.Must(registrytest.Start(r.t.TempDir(), options))
	r.t.Cleanup(registry.Close)
	return registry
}

func (r *rig) use(registries ...v1alpha1.Registry) {
	r.policy = fixture.Must(policy.Compile(&v1alpha1.PolicySpec{Registries: registries}))
}

// push returns the image's full name.
func (r *rig) push(path string, image remote.Taggable) string {
	r.Expect(r.registry.Push(path, image)).To(Succeed())
	return r.registry.Host + "/" + path
}

// look returns an image's platforms, for a pod with some secrets, each namespace/name.
func (r *rig) look(image string, secrets ...string) (string, error) {
	return r.lookWithin(time.Minute, image, secrets...)
}

func (r *rig) lookWithin(timeout time.Duration, image string, secrets ...string) (string, error) {
	var refs credentials.PullSecretRefs
	for _, secret := range secrets {
		namespace, name, _ := strings.Cut(secret, "/")
		refs.Secrets = append(refs.Secrets, types.NamespacedName{Namespace: namespace, Name: name})
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	answer := r.Lookup(ctx, r.policy, []string{image}, refs)[image]
	var platforms []string
	for _, entry := range answer.Image.Entries {
		platforms = append(platforms, entry.String())
	}
	return strings.Join(platforms, " "), answer.Err
}

func (r *rig) settle() { r.Eventually(r.isIdle).Should(BeTrue()) }

func (r *rig) isIdle() bool { return r.running.Load().Taken == 0 }

func (r *rig) secret(fullName, host, password string) {
	namespace, name, _ := strings.Cut(fullName, "/")
	config := map[string]map[string]map[string]string{"auths": {host: {"username": registrytest.User, "password": password}}}
	r.Expect(r.api.Tracker().Add(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Type:       corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: fixture.Must(json.Marshal(config))},
	})).To(Succeed())
}

// answering makes a registry give one reply to every request whose path holds a word.
func answering(word string, status int, body string, headers ...string) registrytest.Interceptor {
	return func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.Contains(request.URL.Path, word) {
			return false
		}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
		return true
	}
}

// within applies an interceptor to the requests whose URL holds a word.
func within(word string, intercept registrytest.Interceptor) registrytest.Interceptor {
	return func(w http.ResponseWriter, request *http.Request) bool {
		return strings.Contains(request.URL.String(), word) && intercept(w, request)
	}
}

// holding makes a registry hang until a channel is closed.
func holding(release <-chan struct{}) registrytest.Interceptor {
	return func(_ http.ResponseWriter, request *http.Request) bool {
		select {
		case <-release:
			return false
		case <-request.Context().Done():
			return true
		}
	}
}

const (
	ws2019 = "windows/amd64:10.0.17763"
	ws2022 = "windows/amd64:10.0.20348"
)

func failWith(parts ...string) OmegaMatcher {
	matchers := []OmegaMatcher{Not(ContainSubstring(password))}
	for _, part := range parts {
		matchers = append(matchers, ContainSubstring(part))
	}
	return MatchError(And(matchers...))
}
