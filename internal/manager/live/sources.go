package live

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// Sources are the kinds that winfit reads.
type Sources struct{ Nodes, Namespaces, Classes, Policies, Pods Source }

// SourcesOf finds them at the API server that a client talks to.
func SourcesOf(api client.Client, config *rest.Config, httpClient *http.Client) (Sources, error) {
	var errs []error
	codecs := serializer.NewCodecFactory(api.Scheme())
	sourceOf := func(object client.Object) Source {
		kind, kindErr := api.GroupVersionKindFor(object)
		mapping, mappingErr := api.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		restClient, clientErr := apiutil.RESTClientForGVK(kind, false, false, config, codecs, httpClient)
		if err := errors.Join(kindErr, mappingErr, clientErr); err != nil {
			errs = append(errs, fmt.Errorf("watching %T (is winfit's CRD installed, and the API server reachable?): %w", object, err))
			return Source{}
		}
		return Source{Client: restClient, Decoder: codecs.UniversalDeserializer(), Resource: mapping.Resource.Resource}
	}
	sources := Sources{
		Nodes: sourceOf(&corev1.Node{}), Namespaces: sourceOf(&corev1.Namespace{}), Pods: sourceOf(&corev1.Pod{}),
		Classes: sourceOf(&nodev1.RuntimeClass{}), Policies: sourceOf(&v1alpha1.RuntimeClassPolicy{}),
	}
	return sources, cmp.Or(errs...)
}
