package cluster

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy/platform"
)

// Wanted holds the images to look up, each with the pull secrets of its users.
type Wanted map[string]credentials.PullSecretRefs

// Add notes that a pod or a template uses some images.
func (w Wanted) Add(pod *corev1.Pod, images []string) {
	const mostPerImage = 8
	merge := func(have, more []types.NamespacedName) []types.NamespacedName {
		for _, name := range more {
			if len(have) < mostPerImage && !slices.Contains(have, name) {
				have = append(have, name)
			}
		}
		return have
	}
	own := credentials.OfTemplate(pod)
	for _, image := range images {
		w[image] = credentials.PullSecretRefs{
			Secrets:         merge(w[image].Secrets, own.Secrets),
			ServiceAccounts: merge(w[image].ServiceAccounts, own.ServiceAccounts),
		}
	}
}

// LookUp fills in the snapshot's answers: each image once, and several at a time.
func (s *Snapshot) LookUp(ctx context.Context, wanted Wanted, timeout time.Duration, progress func(done, all int)) {
	finder := credentials.Finder{Namespace: s.Namespace, Docker: authn.DefaultKeychain}
	if s.IsLive() {
		finder.Secrets = credentials.NewSecrets(s.api.CoreV1(), clock.RealClock{}, "it has your permissions here; docker login does as well")
	}
	resolver := registry.New(registry.Options{
		Network: registry.Network{Proxy: http.ProxyFromEnvironment}, Credentials: finder,
		RefreshAfter: time.Hour, Clock: clock.RealClock{}, UserAgent: "kubectl-winfit/" + version.String(), ChecksEntry: s.ChecksEntry,
	})
	defer resolver.Close()

	var group errgroup.Group
	var mu sync.Mutex
	group.SetLimit(8)
	done := 0
	for _, image := range slices.Sorted(maps.Keys(wanted)) {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			answers := resolver.Lookup(ctx, s.Cluster.Config(), []string{image}, wanted[image])
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(s.Answers, answers)
			done++
			progress(done, len(wanted))
			return nil
		})
	}
	_ = group.Wait() // a failure is an answer too
}

// MayPull reports whether a node or a declared pool might pull an entry of some platform.
func (s *Snapshot) MayPull(entry platform.Platform) bool {
	return slices.ContainsFunc(s.Cluster.Platforms(), func(host platform.Platform) bool { return entry.RunsOn(host.OS, host.Arch) })
}

// ImagesOf returns all the images of some owners, whether or not winfit skips their pods.
func (s *Snapshot) ImagesOf(owners []*Owner) Wanted {
	wanted := Wanted{}
	for _, owner := range owners {
		s.Want(wanted, owner.Next.Pod)
		s.Want(wanted, owner.Pods...)
	}
	return wanted
}

// Want adds the images of some templates or stored pods, and of what would replace those.
func (s *Snapshot) Want(wanted Wanted, pods ...*corev1.Pod) {
	for _, pod := range pods {
		evaluator := s.Evaluator(pod.Namespace)
		wanted.Add(pod, evaluator.Lookups(pod))
		if next := s.nextPods[pod]; next != nil {
			wanted.Add(next, evaluator.Lookups(next))
		}
	}
}

// ImagesOfWorkloads returns all the images of some templates and stored pods.
func (s *Snapshot) ImagesOfWorkloads(workloads []*manifest.Workload) Wanted {
	wanted := Wanted{}
	for _, w := range workloads {
		// Only the stored pod has the status that names the images which its node holds.
		s.Want(wanted, cmp.Or(w.Stored, w.Pod))
	}
	return wanted
}
