// Package registrytest runs the CNCF Distribution registry on loopback, for tests and the demo.
package registrytest

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/distribution/distribution/v3/configuration"
	_ "github.com/distribution/distribution/v3/registry/auth/htpasswd" // for Setup.Password
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/filesystem" // for its storage
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/sirupsen/logrus"
	"golang.org/x/crypto/bcrypt"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// User is the one user of a registry that has a password.
const User = "reader"

// Setup configures a Registry.
type Setup struct {
	// TLS serves HTTPS, with a certificate that no system trusts.
	TLS bool
	// Password is then needed for every read.
	Password string
}

// Interceptor sees a request before the registry, and reports whether it has answered it.
type Interceptor func(http.ResponseWriter, *http.Request) bool

// Registry is a running registry.
type Registry struct {
	// Host is the one that reads go to. They are counted, and can be intercepted.
	Host string
	// OpenHost serves the same images over HTTP, to anyone and uncounted.
	OpenHost string

	front, open *httptest.Server

	mu        sync.Mutex
	requests  []string
	intercept Interceptor
}

// Start runs a registry that stores its images in a folder.
func Start(folder string, setup Setup) (*Registry, error) {
	logrus.SetOutput(io.Discard)
	app := func(auth configuration.Auth) http.Handler {
		return handlers.NewApp(context.Background(), &configuration.Configuration{Auth: auth, Storage: configuration.Storage{
			"filesystem":  {"rootdirectory": filepath.Join(folder, "images")},
			"maintenance": {"uploadpurging": map[any]any{"enabled": false}},
		}})
	}
	var auth configuration.Auth
	if setup.Password != "" {
		passwords := filepath.Join(folder, "htpasswd")
		hash := must(bcrypt.GenerateFromPassword([]byte(setup.Password), bcrypt.MinCost))
		if err := os.WriteFile(passwords, append([]byte(User+":"), hash...), 0o600); err != nil {
			return nil, err
		}
		auth = configuration.Auth{"htpasswd": {"realm": "test", "path": passwords}}
	}
	r, guarded := &Registry{open: httptest.NewServer(app(nil))}, app(auth)
	r.front = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, request.Method+" "+request.URL.Path)
		intercept := r.intercept
		r.mu.Unlock()
		if intercept == nil || !intercept(w, request) {
			guarded.ServeHTTP(w, request)
		}
	}))
	r.front.Config.ErrorLog = log.New(io.Discard, "", 0)
	if setup.TLS {
		r.front.StartTLS()
	} else {
		r.front.Start()
	}
	r.Host, r.OpenHost = r.front.Listener.Addr().String(), r.open.Listener.Addr().String()
	return r, nil
}

// Close stops the registry.
func (r *Registry) Close() {
	r.front.CloseClientConnections()
	r.front.Close()
	r.open.Close()
}

// Push stores an image under a name such as team/app:1.
func (r *Registry) Push(path string, image remote.Taggable) error {
	reference, err := name.ParseReference(r.OpenHost+"/"+path, name.Insecure)
	if err != nil {
		return err
	}
	return remote.Push(reference, image, remote.WithTransport(r.open.Client().Transport))
}

// Mirror returns the policy entry that sends every image name to this registry.
func (r *Registry) Mirror() v1alpha1.Registry {
	entry := r.Entry()
	entry.Host, entry.Mirror = "*", r.Host
	return entry
}

// Entry returns the policy entry for this registry's own host.
func (r *Registry) Entry() v1alpha1.Registry {
	if r.front.TLS == nil {
		return v1alpha1.Registry{Host: r.Host, PlainHTTP: true}
	}
	return v1alpha1.Registry{Host: r.Host, CABundle: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.front.Certificate().Raw}))}
}

// Intercept replaces the interceptor. nil removes it.
func (r *Registry) Intercept(intercept Interceptor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// Count returns how many requests had a prefix, such as "GET /v2/team/app/manifests/".
func (r *Registry) Count(prefix string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	for _, request := range r.requests {
		if strings.HasPrefix(request, prefix) {
			count++
		}
	}
	return count
}
