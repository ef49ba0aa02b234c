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

func objectsOf(name string, object runtime.Object) ([]*manifest.Object, error) {
	// They are much of an object's size. Those of a class tell whether an earlier release created it.
	if object.GetObjectKind().GroupVersionKind().Group != nodev1.GroupName {
		object.(metav1.Object).SetManagedFields(nil)
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return manifest.FromJSON("the cluster's "+name, text)
}
