package credentials

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/maypok86/otter/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/internal/registry/share"
)

const (
	keepRead   = 30 * time.Second
	keepFailed = 5 * time.Second
	// cachedBytes bounds each cache of this package.
	cachedBytes = 4 << 20
	// readsAtOnce is few, so that a namespace that names many secrets makes no long queue at the client's rate limit.
	readsAtOnce = 8
)

// Secrets reads pull secrets one at a time, and remembers them briefly. It
// never lists or watches them, so "get" is all the permission that it needs.
type Secrets struct {
	api   corev1client.CoreV1Interface
	clock clock.PassiveClock
	// howToAllow ends the note about an object that may not be read.
	howToAllow string
	reads      *share.Pool
	keyrings   *otter.Cache[types.NamespacedName, remembered[keyring]]
	accounts   *otter.Cache[types.NamespacedName, remembered[[]corev1.LocalObjectReference]]
}

type remembered[T any] struct {
	value T
	err   error
	bytes int
	until time.Time
}

func newCache[K comparable, T any]() *otter.Cache[K, remembered[T]] {
	return otter.Must(&otter.Options[K, remembered[T]]{
		MaximumWeight: cachedBytes,
		Weigher:       func(_ K, r remembered[T]) uint32 { return uint32(1024 + r.bytes) },
	})
}

// getOrLoad loads a value unless it is remembered. Concurrent callers share one load.
func getOrLoad[T any](ctx context.Context, now clock.PassiveClock, cache *otter.Cache[types.NamespacedName, remembered[T]],
	name types.NamespacedName, load func() remembered[T],
) (T, error) {
	if old, ok := cache.GetIfPresent(name); ok && !now.Now().Before(old.until) {
		cache.Invalidate(name)
	}
	r, err := cache.Get(ctx, name, otter.LoaderFunc[types.NamespacedName, remembered[T]](
		func(context.Context, types.NamespacedName) (remembered[T], error) {
			r := load()
			r.until = now.Now().Add(keepRead)
			if r.err != nil {
				r.until = now.Now().Add(keepFailed)
			}
			return r, nil
		}))
	return r.value, errors.Join(err, r.err)
}

// NewSecrets returns a reader. howToAllow tells users how to grant it access.
func NewSecrets(api corev1client.CoreV1Interface, now clock.PassiveClock, howToAllow string) *Secrets {
	return &Secrets{
		api: api, clock: now, howToAllow: howToAllow, reads: share.NewPool(readsAtOnce),
		keyrings: newCache[types.NamespacedName, keyring](),
		accounts: newCache[types.NamespacedName, []corev1.LocalObjectReference](),
	}
}

// inTurn reads an object within its namespace's share.
func inTurn[T any](ctx context.Context, reads *share.Pool, name types.NamespacedName, get func(context.Context, string, metav1.GetOptions) (*T, error)) (*T, error) {
	place := reads.Enter(ctx, share.Claim{Namespace: name.Namespace})
	if place == nil {
		return nil, ctx.Err()
	}
	defer place.Leave()
	return get(ctx, name.Name, metav1.GetOptions{})
}

func (s *Secrets) heldBy(ctx context.Context, refs PullSecretRefs) (secrets []types.NamespacedName, notes []string) {
	secrets = slices.Clone(refs.Secrets)
	for _, account := range refs.ServiceAccounts[:min(len(refs.ServiceAccounts), maxSecrets)] {
		references, err := s.secretsOf(ctx, account)
		if err != nil {
			notes = append(notes, err.Error())
		}
		for _, reference := range references {
			secrets = append(secrets, types.NamespacedName{Namespace: account.Namespace, Name: reference.Name})
		}
	}
	secrets = slices.DeleteFunc(secrets, func(name types.NamespacedName) bool { return name.Name == "" })
	if len(secrets) > maxSecrets {
		return secrets[:maxSecrets], append(notes, fmt.Sprintf("only the first %d pull secrets are read", maxSecrets))
	}
	return secrets, notes
}

func (s *Secrets) secretsOf(ctx context.Context, name types.NamespacedName) ([]corev1.LocalObjectReference, error) {
	return getOrLoad(ctx, s.clock, s.accounts, name, func() (r remembered[[]corev1.LocalObjectReference]) {
		account, err := inTurn(ctx, s.reads, name, s.api.ServiceAccounts(name.Namespace).Get)
		if err == nil {
			r.value = account.ImagePullSecrets
			r.bytes = account.Size()
		} else if !apierrors.IsNotFound(err) {
			r.err = s.unreadable("ServiceAccount", name, err)
		}
		return r
	})
}

func (s *Secrets) keyring(ctx context.Context, name types.NamespacedName) (keyring, error) {
	return getOrLoad(ctx, s.clock, s.keyrings, name, func() remembered[keyring] {
		secret, err := inTurn(ctx, s.reads, name, s.api.Secrets(name.Namespace).Get)
		if err != nil {
			return remembered[keyring]{err: s.unreadable("secret", name, err)}
		}
		ring, ok := parseSecret(secret)
		if !ok {
			return remembered[keyring]{err: fmt.Errorf("secret %s is not a valid %s or %s secret", name, corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockercfg)}
		}
		return remembered[keyring]{value: ring, bytes: secret.Size()}
	})
}

func (s *Secrets) unreadable(kind string, name types.NamespacedName, err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s %s does not exist", kind, name)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("winfit may not read %s %s (%s)", kind, name, s.howToAllow)
	default:
		return fmt.Errorf("%s %s could not be read from the API server", kind, name)
	}
}

// parseSecret gives no reason for a failure, since a JSON error may quote the secret.
// An entry that cannot be read is left out.
func parseSecret(secret *corev1.Secret) (keyring, bool) {
	var config struct {
		Auths map[string]json.RawMessage `json:"auths"`
	}
	var err error
	switch secret.Type {
	case corev1.SecretTypeDockerConfigJson:
		err = json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config)
	case corev1.SecretTypeDockercfg:
		err = json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths)
	}
	ring := keyring{}
	for pattern, entry := range config.Auths {
		var login authn.AuthConfig
		if json.Unmarshal(entry, &login) == nil {
			// Kubelet reads no token from a pull secret.
			ring[pattern] = authn.AuthConfig{Username: login.Username, Password: login.Password, Auth: login.Auth}
		}
	}
	return ring, err == nil && len(ring) > 0
}
