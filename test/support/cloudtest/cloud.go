// Package cloudtest stands in, on loopback, for the identity services and the registries of three clouds.
//
// Their real host names reach it through its proxy. Its answers follow the sources of the SDKs that read them.
package cloudtest

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// SecretPrefix begins every token, so that a test can look for a leak.
const SecretPrefix = "secret-"

// accountToken is that of winfit's ServiceAccount.
const accountToken = SecretPrefix + "account"

// Behaviour is what a test may change.
type Behaviour struct {
	// Lifetime is that of a login.
	Lifetime time.Duration
	// RefusesIdentity is as for an expired ServiceAccount token, and RefusesReads as for a missing role.
	RefusesIdentity, RefusesReads bool
}

// Cloud is a running stand-in.
type Cloud struct {
	folder        string
	secure, plain *httptest.Server

	mu        sync.Mutex
	behaviour Behaviour
	// logins holds the end of each user:password.
	logins map[string]time.Time
	// credentialsSentTo holds the hosts that got a login.
	credentialsSentTo []string
}

// Start serves the images of a registry under some hosts, to those who have logged in. It keeps its files in a folder.
func Start(folder, registryHost string, hosts ...string) (*Cloud, error) {
	c := &Cloud{folder: folder, behaviour: Behaviour{Lifetime: time.Hour}, logins: map[string]time.Time{}}
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, append(azureAuthorities(), hosts...))
	pair, pairErr := tls.X509KeyPair(certificate, key)
	if err := errors.Join(err, pairErr, os.WriteFile(c.path("ca"), certificate, 0o600), os.WriteFile(c.path("token"), []byte(accountToken), 0o600)); err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /v2/", c.guarded(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registryHost})))
	c.serveAWS(routes)
	c.serveAzure(routes)
	c.serveGoogle(routes)
	c.secure = httptest.NewUnstartedServer(routes)
	c.secure.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	c.secure.StartTLS()
	c.plain = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			c.tunnel(w, r)
		} else {
			routes.ServeHTTP(w, r)
		}
	}))
	return c, nil
}

// Close stops it.
func (c *Cloud) Close() {
	c.secure.CloseClientConnections()
	c.secure.Close()
	c.plain.Close()
}

func (c *Cloud) path(name string) string { return filepath.Join(c.folder, "cloud-"+name) }

// tunnel leads every host to the stand-in.
func (c *Cloud) tunnel(w http.ResponseWriter, r *http.Request) {
	back, err := (&net.Dialer{}).DialContext(r.Context(), "tcp", c.secure.Listener.Addr().String())
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer back.Close()
	front, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer front.Close()
	_, _ = io.WriteString(front, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(back, front); _ = back.Close() }()
	_, _ = io.Copy(front, back)
}

// environment sends every request here, turns each fallback off, and clears what this machine may have set.
func (c *Cloud) environment(more ...string) []string {
	return append([]string{
		"HTTPS_PROXY=" + c.plain.URL, "HTTP_PROXY=" + c.plain.URL, "NO_PROXY=", "no_proxy=", "SSL_CERT_FILE=" + c.path("ca"), "HOME=" + c.folder,
		"AWS_ENDPOINT_URL_STS=" + c.plain.URL, "AWS_ENDPOINT_URL_ECR=" + c.plain.URL,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CA_BUNDLE=", "AWS_PROFILE=", "AWS_ACCESS_KEY_ID=", "AWS_ROLE_ARN=", "AWS_WEB_IDENTITY_TOKEN_FILE=",
		"IDENTITY_ENDPOINT=" + c.plain.URL + "/msi/token", "IDENTITY_HEADER=" + accountToken, "AZURE_FEDERATED_TOKEN_FILE=", "AZURE_AUTHORITY_HOST=",
		"GCE_METADATA_HOST=" + c.plain.Listener.Addr().String(), "GOOGLE_APPLICATION_CREDENTIALS=",
	}, more...)
}

// Behave applies from the next request on.
func (c *Cloud) Behave(b Behaviour) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behaviour = b
}

func (c *Cloud) now() Behaviour {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.behaviour
}

// Logins returns how many it has given, and how many of those have not expired.
func (c *Cloud) Logins() (given, valid int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, end := range c.logins {
		if time.Now().Before(end) {
			valid++
		}
	}
	return len(c.logins), valid
}

// CredentialsSentTo returns the registries that were sent a login.
func (c *Cloud) CredentialsSentTo() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(c.credentialsSentTo)))
}

func (c *Cloud) issue(user string) (password string, end time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	password, end = SecretPrefix+rand.Text(), time.Now().Add(c.behaviour.Lifetime)
	c.logins[user+":"+password] = end
	return password, end
}

// guarded asks for Basic, as ECR does. ACR and Artifact Registry take the same login through a token server.
func (c *Cloud) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, hasLogin := r.BasicAuth()
		c.mu.Lock()
		isAllowed := time.Now().Before(c.logins[user+":"+password]) && !c.behaviour.RefusesReads
		if hasLogin {
			c.credentialsSentTo = append(c.credentialsSentTo, r.Host)
		}
		c.mu.Unlock()
		if isAllowed {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="cloud"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
}
