package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	connectTimeout = 5 * time.Second
	replyTimeout   = 10 * time.Second
)

// Network says how registries are reached.
type Network struct {
	// Guarded keeps look-ups off loopback, link-local and unspecified addresses
	// that the policy does not name. Set it where tenants write the image names.
	Guarded bool
	// Proxy returns the proxy for a request, or nil.
	Proxy func(*http.Request) (*url.URL, error)
	// Resolve is used to check the hosts that a proxy will connect to.
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// isOffLimits reports whether an address leads to winfit's own pod, its node or
// a cloud's metadata service.
func isOffLimits(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	offLimits := []string{
		"127.0.0.0/8", "::1/128", // loopback
		"0.0.0.0/8", "::/128", // this host
		"169.254.0.0/16", "fe80::/10", // link-local, which holds the clouds' metadata services
		"fd00:ec2::/64", // EC2's metadata service, whose IPv6 address is not link-local
	}
	holdsIt := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	return address.IsLinkLocalMulticast() || slices.ContainsFunc(offLimits, holdsIt)
}

func offLimits() *failure {
	return failf(Refused, "its registry leads to a loopback, link-local or unspecified address; "+
		"to allow that, name the host in the policy's registries")
}

// transports has one connection pool that checks addresses and one that does
// not, so that no connection made for a named host or a proxy serves another.
type transports struct {
	Network
	named             []string
	trusting, guarded *http.Transport
}

func newTransports(roots *x509.CertPool, named []string, network Network) transports {
	pool := func(dialer *net.Dialer) *http.Transport {
		return &http.Transport{
			DialContext:            dialer.DialContext,
			TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:    replyTimeout,
			ResponseHeaderTimeout:  replyTimeout,
			MaxResponseHeaderBytes: 64 << 10,
			MaxIdleConns:           64,
			MaxIdleConnsPerHost:    firstInFlight,
			IdleConnTimeout:        time.Minute,
		}
	}
	t := transports{Network: network, named: named, trusting: pool(&net.Dialer{Timeout: connectTimeout})}
	t.trusting.Proxy = network.Proxy
	// Control sees the address after DNS, so a name cannot smuggle one in.
	t.guarded = pool(&net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if resolved, err := netip.ParseAddrPort(address); err != nil || isOffLimits(resolved.Addr()) {
			return offLimits()
		}
		return nil
	}})
	return t
}

// RoundTrip sees every request of a look-up: redirects and token servers too.
func (t transports) RoundTrip(request *http.Request) (*http.Response, error) {
	if !t.Guarded || slices.Contains(t.named, hostPort(request.URL)) {
		return t.trusting.RoundTrip(request)
	}
	if t.Proxy == nil {
		return t.guarded.RoundTrip(request)
	}
	if proxy, err := t.Proxy(request); err == nil && proxy == nil {
		return t.guarded.RoundTrip(request)
	}
	// The proxy makes the connection. Behind one, public names often do not
	// resolve here, so only an answer that is off limits stops the request.
	ctx, cancel := context.WithTimeout(request.Context(), time.Second/4)
	defer cancel()
	if addresses, _ := t.Resolve(ctx, "ip", request.URL.Hostname()); slices.ContainsFunc(addresses, isOffLimits) {
		return nil, offLimits()
	}
	return t.trusting.RoundTrip(request)
}

func (t transports) close() {
	t.trusting.CloseIdleConnections()
	t.guarded.CloseIdleConnections()
}

func hostPort(u *url.URL) string {
	port := u.Port()
	if port == "" && u.Scheme == "http" {
		port = "80"
	} else if port == "" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}
