// Package credentials finds the registry credentials that kubelet would try
// for an image, in kubelet's order.
package credentials

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// maxSecrets bounds the reads that one pod can cause.
const maxSecrets = 32

// Credential is one way to log in to a registry.
type Credential struct {
	// Source names the credential in messages.
	Source string
	// Key is equal for credentials that may share answers, and reveals nothing.
	Key string
	// Logins is called only when a registry must be asked, since it may run a plugin.
	Logins func(context.Context) ([]authn.AuthConfig, error)
	// Advice, if set, may say what to do once a registry has refused the logins.
	Advice func() string
}

// Anonymous is the lack of a credential. What it may read, anyone may.
func Anonymous() Credential {
	return Credential{Source: "anonymous access", Logins: func(context.Context) ([]authn.AuthConfig, error) {
		return []authn.AuthConfig{{}}, nil
	}}
}

func fixed(source string, login authn.AuthConfig) Credential {
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{login.Username, login.Password, login.Auth, login.IdentityToken, login.RegistryToken}))
	return Credential{Source: source, Key: string(key[:]), Logins: func(context.Context) ([]authn.AuthConfig, error) {
		return []authn.AuthConfig{login}, nil
	}}
}

// PullSecretRefs is whose pull secrets a look-up may use.
type PullSecretRefs struct {
	// Namespace is the pod's, whose share of the look-ups it takes.
	Namespace       string
	Secrets         []types.NamespacedName
	ServiceAccounts []types.NamespacedName
}

// OfPod returns the pod's own secrets. By the time that a webhook sees a pod,
// the API server has given it its ServiceAccount's.
func OfPod(pod *corev1.Pod) PullSecretRefs {
	refs := PullSecretRefs{Namespace: pod.Namespace}
	for _, secret := range pod.Spec.ImagePullSecrets {
		refs.Secrets = append(refs.Secrets, types.NamespacedName{Namespace: pod.Namespace, Name: secret.Name})
	}
	return refs
}

// OfTemplate returns a template's own secrets, else its ServiceAccount's.
func OfTemplate(pod *corev1.Pod) PullSecretRefs {
	refs := OfPod(pod)
	if len(refs.Secrets) == 0 {
		account := cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount, "default")
		refs.ServiceAccounts = []types.NamespacedName{{Namespace: pod.Namespace, Name: account}}
	}
	return refs
}

// Finder finds credentials. Each of its sources is optional.
type Finder struct {
	Secrets *Secrets
	// Namespace is winfit's own, which holds the policy's pull secrets.
	Namespace string
	Providers []*Provider
	// Docker is the user's own Docker configuration.
	Docker authn.Keychain
}

// Find returns the credentials to try for a repository on the host that will
// be contacted, ending with Anonymous. A source that cannot be used does not
// spoil the others: it leaves a note for the message.
func (f *Finder) Find(ctx context.Context, repository string, refs PullSecretRefs, policySecret string) (found []Credential, notes []string) {
	if f.Secrets != nil {
		var secrets []types.NamespacedName
		secrets, notes = f.Secrets.heldBy(ctx, refs)
		if policySecret != "" {
			secrets = append(secrets, types.NamespacedName{Namespace: f.Namespace, Name: policySecret})
		}
		for _, secret := range secrets {
			ring, err := f.Secrets.keyring(ctx, secret)
			if err != nil {
				notes = append(notes, err.Error())
			}
			for _, login := range ring.loginsFor(repository) {
				found = append(found, fixed("secret "+secret.String(), login))
			}
		}
	}
	for _, provider := range f.Providers {
		if provider.serves(repository) {
			found = append(found, provider.credential(repository))
		}
	}
	if login, err := f.dockerLogin(ctx, repository); err != nil {
		notes = append(notes, "your Docker configuration or its credential helper failed")
	} else if *login != (authn.AuthConfig{}) {
		found = append(found, fixed("your Docker credentials", *login))
	}
	return append(found, Anonymous()), notes
}

func (f *Finder) dockerLogin(ctx context.Context, repository string) (*authn.AuthConfig, error) {
	if f.Docker == nil {
		return &authn.AuthConfig{}, nil
	}
	target, err := name.NewRepository(repository)
	if err != nil {
		return nil, err
	}
	authenticator, err := authn.Resolve(ctx, f.Docker, target)
	if err != nil {
		return nil, err
	}
	return authn.Authorization(ctx, authenticator)
}
