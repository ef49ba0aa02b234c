package registry

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

// Only the function is asked about these addresses. Nothing connects to them.
func TestWhichAddressesAreOffLimits(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1": true, "127.9.9.9": true, "::1": true, "::ffff:127.0.0.1": true, "0.0.0.0": true, "0.1.2.3": true, "::": true,
		"169.254.0.7": true, "fe80::1%eth0": true, "fd00:ec2::7": true,
		"10.1.2.3": false, "192.0.2.1": false, "fd12::1": false, "2001:db8::1": false,
	} {
		NewWithT(t).Expect(isOffLimits(netip.MustParseAddr(address))).To(Equal(want), address)
	}
}

func TestALoopbackServerIsReachedOnlyIfThePolicyNamesIt(t *testing.T) {
	r := newRig(t, Setup{})
	unnamed := r.start(Setup{})
	r.Expect(unnamed.Push("app:1", Index(Linux))).To(Succeed())
	byName := strings.Replace(unnamed.Host, "127.0.0.1", "localhost", 1)
	r.use(r.registry.Entry(), v1alpha1.Registry{Host: "*", PlainHTTP: true})
	refused := failWith("loopback", "name the host in the policy")

	r.Expect(r.look(unnamed.Host + "/app:1")).Error().To(refused)
	r.Expect(r.look(byName + "/app:1")).Error().To(refused)
	r.registry.Intercept(answering("/manifests/", http.StatusFound, "", "Location", "http://"+unnamed.Host+"/v2/app/manifests/1"))
	r.Expect(r.look(r.registry.Host + "/redirected:1")).Error().To(refused)
	r.registry.Intercept(answering("/", http.StatusUnauthorized, "", "WWW-Authenticate", `Bearer realm="http://`+byName+`/token"`))
	r.Expect(r.look(r.registry.Host + "/token:1")).Error().To(refused)
	r.Expect(unnamed.Count("")).To(BeZero())

	r.use(unnamed.Entry())
	r.Expect(r.look(unnamed.Host + "/app:1")).To(Equal(Linux))
}

func TestLookupsGoThroughTheProxy(t *testing.T) {
	var proxy *httptest.Server
	r := newRig(t, Setup{}, func(o *Options) {
		o.Network.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
		o.Network.Resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host == "inward.example.com" {
				return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
			}
			return nil, errors.New("no such host")
		}
	})
	r.push("app:1", Index(WS2019))
	forward := httputil.NewSingleHostReverseProxy(fixture.Must(url.Parse("http://" + r.registry.Host)))
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	proxy = httptest.NewServer(forward)
	defer proxy.Close()
	r.use(v1alpha1.Registry{Host: "*", PlainHTTP: true})

	r.Expect(r.look("inward.example.com/app:1")).Error().To(failWith("loopback"))
	r.Expect(r.registry.Count("")).To(BeZero())
	r.Expect(r.look("registry.example.com/app:1")).To(Equal(ws2019))
}
