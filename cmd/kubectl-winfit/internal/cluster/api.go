package cluster

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/pager"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/workload"
)

// API is a connection to an API server. What it lists goes through the same reader as a saved file.
type API struct {
	kubernetes.Interface
	dynamic dynamic.Interface
	mapper  meta.RESTMapper
}

// Connect makes no request yet.
func Connect(config *rest.Config) (*API, error) {
	typed, typedErr := kubernetes.NewForConfig(config)
	untyped, untypedErr := dynamic.NewForConfig(config)
	if err := errors.Join(typedErr, untypedErr); err != nil {
		return nil, err
	}
	served := memory.NewMemCacheClient(typed.Discovery())
	return &API{typed, untyped, restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(served), served, nil)}, nil
}

func core(resource string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(resource)
}

func (a *API) get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) ([]*manifest.Object, error) {
	object, err := a.dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return objectsOf(resource.Resource+"/"+name, object)
}

func (a *API) list(ctx context.Context, resource schema.GroupVersionResource, namespace string) (all []*manifest.Object, _ error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return a.dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		objects, err := objectsOf(resource.Resource+"/"+item.(metav1.Object).GetName(), item)
		all = append(all, objects...)
		return err
	})
	return all, err
}

// keepsManagers reports whether an object's managedFields are read. They are much of its size.
func keepsManagers(object runtime.Object) bool {
	// Those of a class tell whether an earlier release created it, and those of a workload who owns its mark.
	kind := object.GetObjectKind().GroupVersionKind()
	return kind.Group == nodev1.GroupName || rollout.CanMark(workload.Kind(kind.Kind))
}

func objectsOf(name string, object runtime.Object) ([]*manifest.Object, error) {
	if !keepsManagers(object) {
		object.(metav1.Object).SetManagedFields(nil)
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return manifest.FromJSON("the cluster's "+name, text)
}

// Resource returns a client for the workloads of a kind of Kubernetes' own, in one namespace.
func (a *API) Resource(kind workload.Kind, namespace string) dynamic.ResourceInterface {
	known, _ := workload.ResourceOf(schema.GroupKind{Kind: string(kind)})
	return a.dynamic.Resource(builtIn(known)).Namespace(namespace)
}

func builtIn(r workload.Resource) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: "v1", Resource: r.Plural}
}
