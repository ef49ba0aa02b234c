// Command winfit-cloud-login is a kubelet credential provider for ECR, ACR and Artifact
// Registry. It is a module of its own, which keeps the clouds' SDKs out of the manager and the plugin.
//
// Its one line on standard error names the identity that it used, and what that needs. winfit
// shows that line to pods' authors, so it never quotes a cloud's reply, which may hold a token.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	protocol "k8s.io/kubelet/pkg/apis/credentialprovider/v1"
)

const (
	// timeout is below the 30 seconds after which winfit ends a provider, which would lose the reason.
	timeout = 20 * time.Second
	// A login is kept until shortly before it expires, and at most until a revoked one would be a nuisance.
	renewBefore = 5 * time.Minute
	longestKept = time.Hour
)

// registry is a host of some cloud.
type registry interface {
	// identity names the one that the environment gives, and needs says what it must be granted.
	identity() string
	needs() string
	// logIn returns errors in its own words.
	logIn(ctx context.Context) (login, error)
}

type login struct {
	protocol.AuthConfig
	expires time.Time
}

// registryAt returns nil for any other host. Tenants write the image names, so each cloud's match is exact.
func registryAt(host string) registry {
	if r, ok := ecrAt(host); ok {
		return r
	}
	if r, ok := acrAt(host); ok {
		return r
	}
	if r, ok := artifactRegistryAt(host); ok {
		return r
	}
	return nil
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	note, err := run(ctx, os.Stdin, os.Stdout)
	cancel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "winfit-cloud-login:", err)
		os.Exit(1)
	}
	if note != "" {
		fmt.Fprintln(os.Stderr, "winfit-cloud-login:", note)
	}
}

func run(ctx context.Context, in io.Reader, out io.Writer) (note string, _ error) {
	const largestRequest = 1 << 20
	var request protocol.CredentialProviderRequest
	if json.NewDecoder(io.LimitReader(in, largestRequest)).Decode(&request) != nil || request.Image == "" {
		return "", errors.New("standard input must be a CredentialProviderRequest in JSON, with an image")
	}
	response := protocol.CredentialProviderResponse{
		TypeMeta:     metav1.TypeMeta{APIVersion: request.APIVersion, Kind: "CredentialProviderResponse"},
		CacheKeyType: protocol.RegistryPluginCacheKeyType,
	}
	host, _, hasPath := strings.Cut(request.Image, "/")
	if r := registryAt(strings.ToLower(host)); r != nil && hasPath {
		got, err := r.logIn(ctx)
		if err != nil {
			return "", fmt.Errorf("%s could not log in: %w", r.identity(), err)
		}
		response.Auth = map[string]protocol.AuthConfig{host: got.AuthConfig}
		response.CacheDuration = &metav1.Duration{Duration: keptFor(time.Until(got.expires))}
		note = r.identity() + " needs " + r.needs()
	}
	return note, json.NewEncoder(out).Encode(response)
}

// keptFor takes what is left of a login's life. A metadata server may hand out one that is nearly over.
func keptFor(left time.Duration) time.Duration {
	return min(max(left-renewBefore, left/2, 0), longestKept)
}

// unanswered is for a failure that has no code of the cloud's.
func unanswered(ctx context.Context, service string) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s did not answer in time; check the way out of winfit's pods", service)
	}
	return fmt.Errorf("%s could not be reached, or its answer could not be read; check the way out of winfit's pods", service)
}
