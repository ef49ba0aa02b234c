package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/workload"
)

func matches(wanted, got string) bool { return wanted == "" || wanted == got }

// Workloads returns those of a kind in a namespace, or in all for "". With a name, it returns that one or fails.
func (s *State) Workloads(ctx context.Context, r workload.Resource, namespace, name string) (*manifest.Found, error) {
	if s.IsLive() {
		objects, err := s.read(ctx, r, namespace, name)
		if err != nil {
			return nil, err
		}
		return s.Finder(ctx, namespace).Find(objects)
	}
	found := s.saved.Where(func(saved manifest.Reference, _ labels.Set) bool {
		if saved.Kind.Kind != string(r.Kind) || !r.IsInGroup(saved.Kind.Group) {
			return false
		}
		return matches(namespace, saved.Namespace) && matches(name, saved.Name)
	})
	if name != "" && found.IsEmpty() {
		return nil, fmt.Errorf("the --cluster files hold no %s %q in the namespace %q", NameOf(r.GroupKind()), name, namespace)
	}
	return found, nil
}

// AllPods returns the pods of every namespace.
func (s *State) AllPods(ctx context.Context) (*manifest.Found, error) {
	pods, _ := workload.ResourceOf(schema.GroupKind{Kind: string(workload.Pod)})
	return s.Workloads(ctx, pods, metav1.NamespaceAll, "")
}

// AllWorkloads returns those of every known kind that the cluster serves, or all that the files hold.
func (s *State) AllWorkloads(ctx context.Context, namespace string) (*manifest.Found, error) {
	if !s.IsLive() {
		return s.saved.Where(func(saved manifest.Reference, _ labels.Set) bool { return matches(namespace, saved.Namespace) }), nil
	}
	var all []*manifest.Object
	for _, r := range workload.Known() {
		objects, err := s.read(ctx, r, namespace, "")
		all = append(all, objects...)
		switch {
		case err == nil:
		case r.IsBuiltIn():
			return nil, err
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
		default:
			s.Notes = append(s.Notes, fmt.Sprintf("%s.%s could not be listed, so only those that have pods are covered: %v", r.Plural, r.Group, err))
		}
	}
	return s.Finder(ctx, namespace).Find(all)
}

func (s *State) read(ctx context.Context, r workload.Resource, namespace, name string) ([]*manifest.Object, error) {
	resource, err := s.api.served(r)
	switch {
	case err != nil:
		return nil, err
	case name == "":
		return s.api.list(ctx, resource, namespace)
	default:
		return s.api.get(ctx, resource, namespace, name)
	}
}

// Finder returns one that looks in the cluster for what a Rollout refers to.
func (s *State) Finder(ctx context.Context, namespace string) manifest.Finder {
	return manifest.Finder{Namespace: namespace, Elsewhere: func(ref manifest.Reference) *manifest.Object {
		if w := s.lookUpWorkload(ctx, ref); w != nil {
			return w.Object
		}
		return nil
	}}
}

// lookUpWorkload returns one of a kind of Kubernetes' own, or nil if it cannot be read.
func (s *State) lookUpWorkload(ctx context.Context, ref manifest.Reference) *manifest.Workload {
	r, isKnown := workload.ResourceOf(ref.Kind)
	if !isKnown || !r.IsBuiltIn() {
		return nil
	}
	if found, err := s.Workloads(ctx, r, ref.Namespace, ref.Name); err == nil && len(found.Workloads) > 0 {
		return found.Workloads[0]
	}
	return nil
}

// IsSavedWithoutWorkloads reports whether the cluster comes from files that hold no workload or pod.
func (s *State) IsSavedWithoutWorkloads() bool { return !s.IsLive() && len(s.saved.Workloads) == 0 }
