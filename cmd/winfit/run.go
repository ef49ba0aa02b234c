package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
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

	"github.com/winfit/winfit/internal/manager/health"
	"github.com/winfit/winfit/internal/manager/leader"
	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/manager/reconciler"
	"github.com/winfit/winfit/internal/manager/repair"
	"github.com/winfit/winfit/internal/manager/webhooks"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/registry/credentials"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// server is what the webhooks and the controllers share.
type server struct {
	*flags
	log           logr.Logger
	manager       manager.Manager
	api           client.Client
	clientset     kubernetes.Interface
	metrics       *metrics.Metrics
	store         *live.Store
	resolver      *registry.Resolver
	failingImages *health.FailingImages
}

// everyReplica is work that controller-runtime starts without waiting for a lease.
type everyReplica func(context.Context) error

func (f everyReplica) Start(ctx context.Context) error { return f(ctx) }
func (everyReplica) NeedLeaderElection() bool          { return false }

// run serves until a while after terminating ends.
func run(terminating context.Context, f *flags, log logr.Logger) error {
	s := &server{flags: f, log: log, metrics: metrics.New(ctrlmetrics.Registry), failingImages: health.NewFailingImages(clock.RealClock{})}
	if err := s.connect(); err != nil {
		return err
	}
	defer s.resolver.Close()

	hooks := webhooks.New(s.store, s.resolver, s.metrics)
	hooks.Timeout = f.lookupTimeout
	hooks.Log = log.WithName("admission")
	err := errors.Join(
		s.serveWebhooks(terminating, hooks),
		s.manager.Add(everyReplica(s.store.Start)),
		// The lease is given up at once, so that another replica leads while this one drains.
		s.manager.Add(everyReplica(func(ctx context.Context) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(terminating, cancel)()
			return s.lead(ctx)
		})),
	)
	if err != nil {
		return err
	}
	// The API server goes on calling a replica until it hears that it is unready.
	serving, stop := context.WithCancel(context.WithoutCancel(terminating))
	defer stop()
	context.AfterFunc(terminating, func() { time.AfterFunc(f.shutdownDelay, stop) })
	return s.manager.Start(serving)
}

func restConfig(kubeconfig string) (*rest.Config, error) {
	loader := clientcmd.NewDefaultClientConfigLoadingRules()
	loader.ExplicitPath = kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loader, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster (outside one, give --kubeconfig): %w", err)
	}
	// The API server's priority and fairness does the limiting.
	config.QPS = -1
	config.UserAgent = userAgent()
	return config, pingSooner()
}

// pingSooner has a connection that dies without a word noticed in 10 seconds, and not in 45. client-go has only these settings for it.
func pingSooner() error {
	for _, name := range []string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS", "HTTP2_PING_TIMEOUT_SECONDS"} {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), "5")); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) connect() error {
	config, err := restConfig(s.kubeconfig)
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	s.manager, err = manager.New(config, manager.Options{
		Scheme:                 scheme,
		Metrics:                metricsserver.Options{BindAddress: s.metricsAddress},
		HealthProbeBindAddress: s.healthAddress,
		PprofBindAddress:       s.profilerAddress,
	})
	if err != nil {
		return err
	}
	if s.api, err = client.New(config, client.Options{Scheme: scheme, HTTPClient: s.manager.GetHTTPClient(), Mapper: s.manager.GetRESTMapper()}); err != nil {
		return err
	}
	if s.clientset, err = kubernetes.NewForConfigAndClient(rest.CopyConfig(config), s.manager.GetHTTPClient()); err != nil {
		return err
	}
	sources, err := live.SourcesOf(s.api, config, s.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	s.store = live.NewStore(sources, s.api, s.namespace, s.metrics)
	return s.makeResolver()
}

func userAgent() string { return "winfit/" + version.String() }

func (s *server) makeResolver() (err error) {
	now := clock.RealClock{}
	finder := credentials.Finder{
		Namespace: s.namespace,
		Secrets:   credentials.NewSecrets(s.clientset.CoreV1(), now, "the chart's pullSecrets.namespaces or pullSecrets.clusterWide allows it"),
	}
	if s.providerConfig != "" {
		if finder.Providers, err = credentials.LoadProviders(s.providerConfig, s.providerDir, now); err != nil {
			return fmt.Errorf("reading the credential providers: %w", err)
		}
	}
	s.resolver = registry.New(registry.Options{
		Network:      registry.Network{Guarded: true, Proxy: http.ProxyFromEnvironment, Resolve: net.DefaultResolver.LookupNetIP},
		Credentials:  finder,
		RefreshAfter: s.refreshAfter,
		Clock:        now,
		UserAgent:    userAgent(),
		Observer: registry.Observer{CacheHit: s.metrics.CacheHits.Inc, Asked: s.metrics.Asked, Unreadable: s.failingImages.Add, Fault: func(err error) {
			s.metrics.Fault(metrics.Lookup)
			s.log.Error(err, "looking up an image")
		}},
	})
	return nil
}

func (s *server) lead(ctx context.Context) error {
	classes := &reconciler.Reconciler{
		Store: s.store, API: s.api, Recorder: s.manager.GetEventRecorder("winfit"), Metrics: s.metrics, Log: s.log.WithName("matrix"),
		WebhookSkips: s.webhookSkips(),
	}
	stranded := &repair.Controller{
		Store: s.store, Resolver: s.resolver, API: s.api, Clientset: s.clientset, Recorder: classes.Recorder, Unresolved: s.failingImages.Add,
		LookupTimeout: s.lookupTimeout, Clock: clock.RealClock{}, Metrics: s.metrics, Log: s.log.WithName("repair"),
	}
	monitor := &health.Monitor{
		Store: s.store, Resolver: s.resolver, FailingImages: s.failingImages, API: s.api, Clientset: s.clientset,
		Recorder: classes.Recorder, Interval: s.checkInterval, Metrics: s.metrics, Log: s.log.WithName("health"),
	}
	work := func(ctx context.Context) {
		s.metrics.Leader.Set(1)
		defer s.metrics.Leader.Set(0)
		var running sync.WaitGroup
		running.Go(func() { classes.Run(ctx) })
		running.Go(func() { stranded.Run(ctx) })
		running.Go(func() { monitor.Run(ctx) })
		running.Wait()
	}
	synced := func(context.Context) (bool, error) { return s.store.Snapshot() != nil, nil }
	if err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, synced); err != nil {
		return nil //nolint:nilerr // the only error is that winfit is stopping
	}
	if !s.leaderElect {
		work(ctx)
		return nil
	}
	return leader.Campaign(ctx, s.clientset.CoordinationV1(), s.namespace, work)
}
