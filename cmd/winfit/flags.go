package main

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/policy/v1alpha1"
)

type flags struct {
	kubeconfig, namespace         string
	webhookHost                   string
	webhookPort                   int
	metricsAddress, healthAddress string
	ownClasses, systemNamespaces  bool
	certDir                       string
	leaderElect                   bool
	lookupTimeout, refreshAfter   time.Duration
	shutdownDelay, checkInterval  time.Duration
	providerConfig, providerDir   string
	profilerAddress               string
	verbosity                     int
	version, checkWebhook         bool
}

func parseFlags(args []string) (*flags, error) {
	var f flags
	set := pflag.NewFlagSet("winfit", pflag.ContinueOnError)
	set.SortFlags = false
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "a kubeconfig file; by default $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount")
	set.StringVar(&f.namespace, "namespace", "winfit-system", "winfit's own namespace")
	webhookAddress := set.String("webhook-bind-address", ":9443", "where to serve the webhooks")
	set.BoolVar(&f.ownClasses, "webhook-own-classes", false, "the webhook's configuration lets through pods that name a RuntimeClass")
	set.BoolVar(&f.systemNamespaces, "webhook-system-namespaces", false, "the webhook's configuration lets through pods of system namespaces")
	set.StringVar(&f.certDir, "cert-dir", "", "serve tls.crt and tls.key from this folder, instead of managing certificates")
	set.StringVar(&f.metricsAddress, "metrics-bind-address", ":8080", `where to serve /metrics; "0" for nowhere`)
	set.StringVar(&f.healthAddress, "health-probe-bind-address", ":8081", `where to serve /healthz and /readyz; "0" for nowhere`)
	set.BoolVar(&f.leaderElect, "leader-elect", true, "reconcile and repair only while holding the Lease")
	set.DurationVar(&f.lookupTimeout, "lookup-timeout", 3*time.Second, "how long a pod waits for registries; keep it below the webhook's timeout")
	set.DurationVar(&f.refreshAfter, "tag-refresh-after", registry.DefaultRefreshAfter, "the age at which a tag's cached answer is checked before it is used")
	set.StringVar(&f.providerConfig, "image-credential-provider-config", "", "kubelet's CredentialProviderConfig: a file, or a folder of them")
	set.StringVar(&f.providerDir, "image-credential-provider-bin-dir", "", "the folder of the credential provider plugins, or several with colons between")
	set.DurationVar(&f.shutdownDelay, "shutdown-delay", 5*time.Second, "how long to go on serving, unready, after SIGTERM")
	set.DurationVar(&f.checkInterval, "self-check-interval", 15*time.Second, "how often the leader checks that its webhook is called, "+
		"and that registries can be read")
	set.StringVar(&f.profilerAddress, "pprof-bind-address", "", "where to serve Go's profiler; by default nowhere")
	set.IntVarP(&f.verbosity, "v", "v", 0, "log verbosity; 1 logs every decision")
	set.BoolVar(&f.checkWebhook, "check-webhook", false, "exit with 0 if the API server calls the webhook of the running winfit, else with 1")
	set.BoolVar(&f.version, "version", false, "print the version and exit")
	if err := set.Parse(args); err != nil {
		return nil, err
	}

	host, port, err := net.SplitHostPort(*webhookAddress)
	number, portErr := strconv.ParseUint(port, 10, 16)
	isAddress := errors.Join(err, portErr) == nil && number != 0
	f.webhookHost = host
	f.webhookPort = int(number)
	switch {
	case set.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; write a flag and its value as --flag=value", set.Arg(0))
	case !isAddress:
		return nil, fmt.Errorf("--webhook-bind-address is %q; write it like :9443 or 127.0.0.1:9443", *webhookAddress)
	case min(f.lookupTimeout, f.refreshAfter, f.checkInterval) <= 0:
		return nil, errors.New("--lookup-timeout, --tag-refresh-after and --self-check-interval must be above zero")
	case (f.providerConfig == "") != (f.providerDir == ""):
		return nil, errors.New("--image-credential-provider-config and --image-credential-provider-bin-dir go together")
	}
	return &f, nil
}

func (f *flags) webhookSkips() (skips []v1alpha1.WebhookSkip) {
	if !f.ownClasses {
		skips = append(skips, v1alpha1.SkipsOwnClasses)
	}
	if !f.systemNamespaces {
		skips = append(skips, v1alpha1.SkipsSystemNamespaces)
	}
	return skips
}
