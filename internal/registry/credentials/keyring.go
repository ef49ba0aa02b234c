package credentials

import (
	"cmp"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
)

// DockerHub is the host in the full name of an image that names none.
const DockerHub = "docker.io"

// CanonicalHost folds letter case and the names of Docker Hub.
func CanonicalHost(host string) string {
	host = strings.ToLower(host)
	switch host {
	case "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com":
		return DockerHub
	default:
		return host
	}
}

// keyring holds logins by the patterns of a Docker configuration's "auths".
type keyring map[string]authn.AuthConfig

// loginsFor returns the logins that match, the most specific first.
func (k keyring) loginsFor(repository string) []authn.AuthConfig {
	target := parseLocation(repository)
	patterns := slices.DeleteFunc(slices.Collect(maps.Keys(k)), func(pattern string) bool { return !parsePattern(pattern).covers(target) })
	slices.SortFunc(patterns, func(a, b string) int {
		first := parsePattern(a)
		second := parsePattern(b)
		return cmp.Or(cmp.Compare(second.host, first.host), cmp.Compare(second.path, first.path), cmp.Compare(b, a))
	})
	logins := make([]authn.AuthConfig, len(patterns))
	for i, pattern := range patterns {
		logins[i] = k[pattern]
	}
	return logins
}

type location struct{ host, port, path string }

func parseLocation(text string) location {
	authority, rest, _ := strings.Cut(text, "/")
	host, port, err := net.SplitHostPort(authority)
	if err != nil {
		host = strings.Trim(authority, "[]")
	}
	return location{host: CanonicalHost(host), port: port, path: rest}
}

// parsePattern drops the scheme and the API version that "docker login" records.
func parsePattern(pattern string) location {
	pattern = strings.TrimSpace(pattern)
	if _, rest, hasScheme := strings.Cut(pattern, "://"); hasScheme {
		pattern = rest
	}
	l := parseLocation(pattern)
	if version, rest, _ := strings.Cut(l.path, "/"); version == "v1" || version == "v2" {
		l.path = rest
	}
	return l
}

// covers follows kubelet: a glob for each label of the host, the same port, and a path prefix.
func (l location) covers(target location) bool {
	if l.port != target.port || !strings.HasPrefix(target.path, l.path) {
		return false
	}
	return slices.EqualFunc(strings.Split(l.host, "."), strings.Split(target.host, "."), func(glob, label string) bool {
		// A malformed pattern matches nothing.
		matches, _ := path.Match(glob, label)
		return matches
	})
}
