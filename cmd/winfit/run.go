package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/internal/credentials"
	"github.com/winfit/winfit/internal/leader"
	"github.com/winfit/winfit/internal/live"
	"github.com/winfit/winfit/internal/metrics"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/repair"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses/reconciler"
)

// parts are what the webhooks and the controllers share.
type parts struct {
	*flags
	log       logr.Logger
	manager   manager.Manager
	api       client.Client
	clientset kubernetes.Interface
	metrics   *metrics.Metrics
	store     *live.Store
	resolver  *registry.Resolver
}

// everyReplica is work that controller-runtime starts without waiting for a lease.
type everyReplica func(context.Context) error

func (f everyReplica) Start(ctx context.Context) error { return f(ctx) }
func (everyReplica) NeedLeaderElection() bool          { return false }

// run serves until a while after terminating ends.
func run(terminating context.Context, f *flags, log logr.Logger) error {
	p := &parts{flags: f, log: log, metrics: metrics.New(ctrlmetrics.Registry)}
	if err := p.connect(terminating); err != nil {
		return err
	}
	defer p.resolver.Close()

	hooks := &admission.Webhooks{Store: p.store, Resolver: p.resolver, Timeout: f.lookupTimeout, Metrics: p.metrics, Log: log.WithName("admission")}
	err := errors.Join(
		p.serveWebhooks(terminating, hooks),
		p.manager.Add(everyReplica(p.store.Start)),
		// The lease is given up at once, so that another replica leads while this one drains.
		p.manager.Add(everyReplica(func(ctx context.Context) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(terminating, cancel)()
			return p.lead(ctx)
		})),
	)
	if err != nil {
		return err
	}
	// The API server goes on calling a replica until it hears that it is unready.
	serving, stop := context.WithCancel(context.WithoutCancel(terminating))
	defer stop()
	context.AfterFunc(terminating, func() { time.AfterFunc(f.shutdownDelay, stop) })
	return p.manager.Start(serving)
}

func (p *parts) connect(ctx context.Context) error {
	loader := clientcmd.NewDefaultClientConfigLoadingRules()
	loader.ExplicitPath = p.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loader, nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster (outside one, give --kubeconfig): %w", err)
	}
	// The API server's priority and fairness does the limiting.
	config.QPS, config.UserAgent = -1, userAgent()
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	p.manager, err = manager.New(config, manager.Options{
		Scheme:                 scheme,
		Cache:                  live.CacheOptions(),
		Metrics:                metricsserver.Options{BindAddress: p.metricsAddress},
		HealthProbeBindAddress: p.healthAddress,
		PprofBindAddress:       p.profilerAddress,
	})
	if err != nil {
		return err
	}
	if p.api, err = client.New(config, client.Options{Scheme: scheme, HTTPClient: p.manager.GetHTTPClient(), Mapper: p.manager.GetRESTMapper()}); err != nil {
		return err
	}
	if p.clientset, err = kubernetes.NewForConfigAndClient(rest.CopyConfig(config), p.manager.GetHTTPClient()); err != nil {
		return err
	}
	if p.store, err = live.NewStore(ctx, p.manager.GetCache(), p.api, p.namespace, p.metrics); err != nil {
		return err
	}
	return p.makeResolver()
}

func userAgent() string { return "winfit/" + version.String() }

func (p *parts) makeResolver() (err error) {
	now := clock.RealClock{}
	finder := credentials.Finder{
		Namespace: p.namespace,
		Secrets:   credentials.NewSecrets(p.clientset.CoreV1(), now, "the chart's pullSecrets.namespaces or pullSecrets.clusterWide allows it"),
	}
	if p.providerConfig != "" {
		if finder.Providers, err = credentials.LoadProviders(p.providerConfig, p.providerDir, now); err != nil {
			return fmt.Errorf("reading the credential providers: %w", err)
		}
	}
	p.resolver = registry.New(registry.Options{
		Network:      registry.Network{Guarded: true, Proxy: http.ProxyFromEnvironment, Resolve: net.DefaultResolver.LookupNetIP},
		Credentials:  finder,
		RefreshAfter: p.refreshAfter,
		Clock:        now,
		UserAgent:    userAgent(),
		Observer: registry.Observer{CacheHit: p.metrics.CacheHits.Inc, Asked: p.metrics.Asked, Fault: func(err error) {
			p.metrics.Fault(metrics.Lookup)
			p.log.Error(err, "looking up an image")
		}},
	})
	return nil
}

func (p *parts) lead(ctx context.Context) error {
	classes := &reconciler.Reconciler{
		Store: p.store, API: p.api, Recorder: p.manager.GetEventRecorder("winfit"), Metrics: p.metrics, Log: p.log.WithName("matrix"),
	}
	stranded := &repair.Controller{
		Store: p.store, Resolver: p.resolver, API: p.api, Clientset: p.clientset,
		LookupTimeout: p.lookupTimeout, Metrics: p.metrics, Log: p.log.WithName("repair"),
	}
	work := func(ctx context.Context) {
		p.metrics.Leader.Set(1)
		defer p.metrics.Leader.Set(0)
		var running sync.WaitGroup
		running.Go(func() { classes.Run(ctx) })
		running.Go(func() { stranded.Run(ctx) })
		running.Wait()
	}
	synced := func(context.Context) (bool, error) { return p.store.View() != nil, nil }
	if err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, synced); err != nil {
		return nil //nolint:nilerr // the only error is that winfit is stopping
	}
	if !p.leaderElect {
		work(ctx)
		return nil
	}
	return leader.Campaign(ctx, p.clientset.CoordinationV1(), p.namespace, work)
}
