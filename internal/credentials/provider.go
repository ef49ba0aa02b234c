package credentials

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletconfig "k8s.io/kubelet/config/v1"
	protocol "k8s.io/kubelet/pkg/apis/credentialprovider/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/yaml"
)

// maxPluginRuns bounds the processes that tenants' image names can start at once.
const maxPluginRuns = 2

// Provider is one of kubelet's credential-provider plugins.
type Provider struct {
	config kubeletconfig.CredentialProvider
	binary string
	clock  clock.PassiveClock
	runs   *semaphore.Weighted
	// answers is by repository, by host, or under "" for all, as the plugin asks.
	answers *otter.Cache[string, remembered[keyring]]
}

// LoadProviders reads kubelet's CredentialProviderConfig from a file, or from
// each file of a folder.
func LoadProviders(configPath, binDir string, now clock.PassiveClock) ([]*Provider, error) {
	files := []string{configPath}
	if entries, err := os.ReadDir(configPath); err == nil {
		files = nil
		for _, entry := range entries {
			if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
				files = append(files, filepath.Join(configPath, entry.Name()))
			}
		}
	}
	var providers []*Provider
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var config kubeletconfig.CredentialProviderConfig
		if err := yaml.UnmarshalStrict(text, &config); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, entry := range config.Providers {
			provider, err := newProvider(entry, binDir, now)
			if err != nil {
				return nil, fmt.Errorf("%s: provider %q: %w", file, entry.Name, err)
			}
			providers = append(providers, provider)
		}
	}
	if len(providers) == 0 {
		return nil, fmt.Errorf("%s lists no providers; it should hold a CredentialProviderConfig", configPath)
	}
	return providers, nil
}

func newProvider(config kubeletconfig.CredentialProvider, binDir string, now clock.PassiveClock) (*Provider, error) {
	switch token := config.TokenAttributes; {
	case filepath.Base(config.Name) != config.Name:
		return nil, fmt.Errorf("name must be that of a file in %s", binDir)
	case len(config.MatchImages) == 0:
		return nil, fmt.Errorf("matchImages is empty; list the hosts that it serves")
	case !strings.HasPrefix(config.APIVersion, protocol.GroupName+"/"):
		return nil, fmt.Errorf("apiVersion is %q; write %s", config.APIVersion, protocol.SchemeGroupVersion)
	case token != nil && token.RequireServiceAccount != nil && *token.RequireServiceAccount:
		return nil, fmt.Errorf("winfit cannot pass a pod's ServiceAccount token; remove tokenAttributes, and give winfit's own account access")
	}
	binary, err := filepath.Abs(filepath.Join(binDir, config.Name))
	if err == nil {
		binary, err = exec.LookPath(binary)
	}
	if err != nil {
		return nil, err
	}
	return &Provider{config: config, binary: binary, clock: now, runs: semaphore.NewWeighted(maxPluginRuns), answers: newCache[string, keyring]()}, nil
}

func (p *Provider) serves(repository string) bool {
	target := parseLocation(repository)
	return slices.ContainsFunc(p.config.MatchImages, func(pattern string) bool { return parsePattern(pattern).covers(target) })
}

// credential is keyed by the plugin and not by its tokens, which rotate: like a
// node's, its identity serves every pod.
func (p *Provider) credential(repository string) Credential {
	source := "credential provider " + p.config.Name
	return Credential{Source: source, Key: source, Logins: func(ctx context.Context) ([]authn.AuthConfig, error) {
		ring, err := p.keyring(ctx, repository)
		return ring.loginsFor(repository), err
	}}
}

func (p *Provider) keyring(ctx context.Context, repository string) (keyring, error) {
	if answer, ok := p.remembered(repository); ok {
		return answer.value, answer.err
	}
	if err := p.runs.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("credential provider %s timed out", p.config.Name)
	}
	defer p.runs.Release(1)
	if answer, ok := p.remembered(repository); ok {
		return answer.value, answer.err
	}
	scope, answer := p.run(ctx, repository)
	p.answers.Set(scope, answer)
	return answer.value, answer.err
}

func (p *Provider) remembered(repository string) (remembered[keyring], bool) {
	host, _, _ := strings.Cut(repository, "/")
	for _, scope := range []string{repository, host, ""} {
		if answer, ok := p.answers.GetIfPresent(scope); ok && p.clock.Now().Before(answer.until) {
			return answer, true
		}
	}
	return remembered[keyring]{}, false
}

// run keeps the plugin's output out of its errors, since that may hold credentials.
func (p *Provider) run(ctx context.Context, repository string) (scope string, answer remembered[keyring]) {
	failed := func(cause string) (string, remembered[keyring]) {
		return repository, remembered[keyring]{err: fmt.Errorf("credential provider %s %s", p.config.Name, cause), until: p.clock.Now().Add(keepFailed)}
	}
	output, err := p.exec(ctx, repository)
	if err != nil {
		return failed("failed (" + err.Error() + ")")
	}
	var response protocol.CredentialProviderResponse
	if json.Unmarshal(output, &response) != nil || response.APIVersion != p.config.APIVersion {
		return failed("did not answer with a " + p.config.APIVersion + " CredentialProviderResponse")
	}
	switch response.CacheKeyType {
	case protocol.ImagePluginCacheKeyType:
		scope = repository
	case protocol.RegistryPluginCacheKeyType:
		scope, _, _ = strings.Cut(repository, "/")
	case protocol.GlobalPluginCacheKeyType:
	default:
		return failed("answered with an unknown cacheKeyType")
	}
	lifetime := cmp.Or(response.CacheDuration, p.config.DefaultCacheDuration, &metav1.Duration{})
	answer = remembered[keyring]{value: keyring{}, bytes: len(output), until: p.clock.Now().Add(lifetime.Duration)}
	for pattern, login := range response.Auth {
		answer.value[pattern] = authn.AuthConfig{Username: login.Username, Password: login.Password}
	}
	return scope, answer
}

func (p *Provider) exec(ctx context.Context, repository string) ([]byte, error) {
	request, err := json.Marshal(protocol.CredentialProviderRequest{
		TypeMeta: metav1.TypeMeta{APIVersion: p.config.APIVersion, Kind: "CredentialProviderRequest"},
		Image:    repository,
	})
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, p.binary, p.config.Args...)
	command.Stdin, command.WaitDelay, command.Env = bytes.NewReader(request), time.Second, os.Environ()
	for _, variable := range p.config.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	return command.Output()
}
