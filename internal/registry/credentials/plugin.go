package credentials

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	protocol "k8s.io/kubelet/pkg/apis/credentialprovider/v1"

	"github.com/winfit/winfit/policy/text"
)

// credential is keyed by the plugin and not by its tokens, which rotate: like a
// node's, its identity serves every pod.
func (p *Provider) credential(repository string) Credential {
	source := "credential provider " + p.config.Name
	return Credential{
		Source: source, Key: source,
		Logins: func(ctx context.Context) ([]authn.AuthConfig, error) {
			answer := p.answerFor(ctx, repository)
			return answer.value.loginsFor(repository), answer.err
		},
		Advice: func() string { answer, _ := p.remembered(repository); return answer.value.advice },
	}
}

// answerFor shares a run that is under way for the host, and makes its own if that was for another repository alone.
func (p *Provider) answerFor(ctx context.Context, repository string) remembered[logins] {
	type scoped struct {
		scope string
		remembered[logins]
	}
	timedOut := remembered[logins]{err: fmt.Errorf("credential provider %s timed out", p.config.Name)}
	host, _, _ := strings.Cut(repository, "/")
	for ctx.Err() == nil {
		if answer, ok := p.remembered(repository); ok {
			return answer
		}
		shared, _, _ := p.underWay.Do(host, func() (any, error) {
			if p.runs.Acquire(ctx, 1) != nil {
				return scoped{repository, timedOut}, nil
			}
			defer p.runs.Release(1)
			if answer, ok := p.remembered(repository); ok {
				return scoped{repository, answer}, nil
			}
			scope, answer := p.run(ctx, repository)
			p.answers.Set(scope, answer)
			return scoped{scope, answer}, nil
		})
		if answer := shared.(scoped); slices.Contains([]string{repository, host, ""}, answer.scope) {
			return answer.remembered
		}
	}
	return timedOut
}

func (p *Provider) remembered(repository string) (remembered[logins], bool) {
	host, _, _ := strings.Cut(repository, "/")
	for _, scope := range []string{repository, host, ""} {
		if answer, ok := p.answers.GetIfPresent(scope); ok && p.clock.Now().Before(answer.until) {
			return answer, true
		}
	}
	return remembered[logins]{}, false
}

// run keeps the plugin's output out of its errors, since that may hold credentials.
func (p *Provider) run(ctx context.Context, repository string) (scope string, answer remembered[logins]) {
	host, _, _ := strings.Cut(repository, "/")
	failed := func(cause string) (string, remembered[logins]) {
		return repository, remembered[logins]{err: fmt.Errorf("credential provider %s %s", p.config.Name, cause), until: p.clock.Now().Add(keepFailed)}
	}
	output, said, err := p.exec(ctx, repository)
	if err != nil && said != "" {
		// Its logins are by host, and so are its failures.
		_, answer = failed("says: " + said)
		return host, answer
	} else if err != nil {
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
		scope = host
	case protocol.GlobalPluginCacheKeyType:
	default:
		return failed("answered with an unknown cacheKeyType")
	}
	lifetime := cmp.Or(response.CacheDuration, p.config.DefaultCacheDuration, &metav1.Duration{})
	answer = remembered[logins]{value: logins{keyring{}, said}, bytes: len(output) + len(said), until: p.clock.Now().Add(lifetime.Duration)}
	for pattern, login := range response.Auth {
		answer.value.keyring[pattern] = authn.AuthConfig{Username: login.Username, Password: login.Password}
	}
	return scope, answer
}

// exec also returns what the plugin said, if it is cloudLogin.
func (p *Provider) exec(ctx context.Context, repository string) (output []byte, said string, _ error) {
	request, err := json.Marshal(protocol.CredentialProviderRequest{
		TypeMeta: metav1.TypeMeta{APIVersion: p.config.APIVersion, Kind: "CredentialProviderRequest"},
		Image:    repository,
	})
	if err != nil {
		return nil, "", err
	}
	command := exec.CommandContext(ctx, p.binary, p.config.Args...)
	command.Stdin = bytes.NewReader(request)
	command.WaitDelay = time.Second
	command.Env = os.Environ()
	for _, variable := range p.config.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	var diagnostics strings.Builder
	if p.config.Name == cloudLogin {
		command.Stderr = &diagnostics
	}
	output, err = command.Output()
	_, said, _ = strings.Cut(diagnostics.String(), cloudLogin+": ")
	said, _, _ = strings.Cut(said, "\n")
	return output, text.Truncate(text.Printable(said), 400), err
}
