// Command karpenter runs the real Karpenter's controllers for tests, over a cloud of simulated machines.
// It creates its own CRDs, and listens on no port.
package main

import (
	"context"
	"errors"
	"log"
	"slices"

	"github.com/go-logr/zapr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/operator/logging"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

func main() {
	if err := run(injection.WithOptionsOrDie(context.Background(), options.Injectables...)); err != nil {
		log.Fatal(err)
	}
}

// run does what Karpenter's operator package does, which binds its ports on every address.
func run(ctx context.Context) error {
	ctrl.SetLogger(zapr.NewLogger(logging.NewLogger(ctx, "controller")))
	config := ctrl.GetConfigOrDie()
	if err := apiextensionsv1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if _, err := envtest.InstallCRDs(config, envtest.CRDInstallOptions{CRDs: slices.Concat(apis.CRDs, kwokapis.CRDs)}); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}, BaseContext: func() context.Context { return ctx }})
	if err != nil {
		return err
	}
	if err := addIndexes(ctx, manager.GetFieldIndexer()); err != nil {
		return err
	}
	api, now := manager.GetClient(), clock.RealClock{}
	machines := newCloud(ctx, api)
	recorder := events.NewRecorder(manager.GetEventRecorderFor("karpenter")) //nolint:staticcheck // Karpenter takes the old kind
	for _, controller := range controllers.NewControllers(ctx, manager, now, api, recorder, machines, machines, state.NewCluster(now, api, machines), nodeoverlay.NewInstanceTypeStore()) {
		if err := controller.Register(ctx, manager); err != nil {
			return err
		}
	}
	return manager.Start(ctx)
}

func index[T client.Object](ctx context.Context, indexer client.FieldIndexer, example T, field string, value func(T) string) error {
	return indexer.IndexField(ctx, example, field, func(object client.Object) []string { return []string{value(object.(T))} })
}

// addIndexes adds those that the controllers list by.
func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	errs := []error{
		index(ctx, indexer, &corev1.Pod{}, "spec.nodeName", func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
		index(ctx, indexer, &corev1.Node{}, "spec.providerID", func(node *corev1.Node) string { return node.Spec.ProviderID }),
		index(ctx, indexer, &storagev1.VolumeAttachment{}, "spec.nodeName", func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName }),
		index(ctx, indexer, &v1.NodeClaim{}, "status.providerID", func(claim *v1.NodeClaim) string { return claim.Status.ProviderID }),
	}
	for field, of := range map[string]func(*v1.NodeClassReference) string{
		"group": func(r *v1.NodeClassReference) string { return r.Group },
		"kind":  func(r *v1.NodeClassReference) string { return r.Kind },
		"name":  func(r *v1.NodeClassReference) string { return r.Name },
	} {
		errs = append(errs,
			index(ctx, indexer, &v1.NodeClaim{}, "spec.nodeClassRef."+field, func(claim *v1.NodeClaim) string { return of(claim.Spec.NodeClassRef) }),
			index(ctx, indexer, &v1.NodePool{}, "spec.template.spec.nodeClassRef."+field, func(pool *v1.NodePool) string { return of(pool.Spec.Template.Spec.NodeClassRef) }))
	}
	return errors.Join(errs...)
}
