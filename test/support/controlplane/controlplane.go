// Package controlplane runs a real etcd, API server, scheduler and controller manager on loopback.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/process"
)

// Options configure a Cluster.
type Options struct {
	// Version is that of Kubernetes, such as 1.30, if it is not to be the usual one.
	Version string
	// Controllers adds the scheduler and the controller manager.
	Controllers bool
	// AuditUser is a user whose writes are logged, for Writes.
	AuditUser string
	// APIServerArgs are added to the API server's.
	APIServerArgs []string
}

// Cluster is a running control plane.
type Cluster struct {
	// Dir holds its data and logs.
	Dir        string
	Kubeconfig string
	// Kubectl is the program of the same version.
	Kubectl   string
	Config    *rest.Config
	Client    client.Client
	Clientset kubernetes.Interface

	bin           string
	apiServerArgs []string
	apiServer     *process.Process
	others        []*process.Process
}

// Start brings a control plane up in a folder. The cluster must be stopped, even after an error.
func Start(ctx context.Context, dir string, options Options) (*Cluster, error) {
	c := &Cluster{Dir: dir}
	var err error
	if c.bin, err = process.ToolAt(ctx, "controlplane", options.Version); err != nil {
		return c, err
	}
	c.Kubectl = filepath.Join(c.bin, "kubectl")
	address, etcd, peer := process.FreeAddress(), "http://"+process.FreeAddress(), "http://"+process.FreeAddress()
	if err := c.prepare(address, etcd, options); err != nil {
		return c, err
	}
	err = c.run("etcd", "--data-dir="+c.path("etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer, "--unsafe-no-fsync")
	if err = errors.Join(err, c.startAPIServer(ctx)); err != nil || !options.Controllers {
		return c, err
	}
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400"}
	return c, errors.Join(
		c.run("kube-scheduler", common...),
		c.run("kube-controller-manager", append(common, "--node-monitor-period=1s",
			"--controllers=deployment,replicaset,daemonset,statefulset,job,cronjob,replicationcontroller,serviceaccount,clusterrole-aggregation,"+
				"nodelifecycle,taint-eviction-controller,podgc,garbagecollector,namespace,disruption,resourcequota")...),
	)
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) prepare(address, etcd string, options Options) error {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		"apiserver.crt": certificate, "apiserver.key": key, "tokens.csv": []byte(token + ",admin,admin,system:masters\n"),
		"audit.yaml": []byte("apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [" +
			"{level: None, resources: [{group: authorization.k8s.io}]}, " +
			"{level: Metadata, users: ['" + options.AuditUser + "'], verbs: [create, update, patch, delete]}]"),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	_, port, _ := net.SplitHostPort(address)
	c.apiServerArgs = append([]string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--tls-cert-file=" + c.path("apiserver.crt"), "--tls-private-key-file=" + c.path("apiserver.key"),
		"--token-auth-file=" + c.path("tokens.csv"), "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-key-file=" + c.path("apiserver.key"), "--service-account-signing-key-file=" + c.path("apiserver.key"),
		"--service-account-issuer=https://" + address,
		// Services get loopback addresses, so a test can listen on one and the API server reach it.
		"--service-cluster-ip-range=127.96.0.0/16",
	}, options.APIServerArgs...)
	if options.AuditUser != "" {
		c.apiServerArgs = append(c.apiServerArgs, "--audit-policy-file="+c.path("audit.yaml"), "--audit-log-path="+c.path("audit.log"))
	}
	if !options.Controllers {
		// With no controller to lift it, every node would keep its not-ready taint.
		c.apiServerArgs = append(c.apiServerArgs, "--disable-admission-plugins=TaintNodesByCondition")
	}
	c.Config = &rest.Config{Host: "https://" + address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}, QPS: -1}
	return c.connect()
}

func (c *Cluster) run(program string, args ...string) error {
	p, err := process.Start(c.path(program+".log"), nil, filepath.Join(c.bin, program), args...)
	if err == nil {
		c.others = append(c.others, p)
	}
	return err
}

func (c *Cluster) startAPIServer(ctx context.Context) (err error) {
	if c.apiServer, err = process.Start(c.path("kube-apiserver.log"), nil, filepath.Join(c.bin, "kube-apiserver"), c.apiServerArgs...); err != nil {
		return err
	}
	return c.apiServer.Await(ctx, func(ctx context.Context) error {
		return c.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// RestartAPIServer kills the API server, calls a function, and starts it again.
func (c *Cluster) RestartAPIServer(ctx context.Context, meanwhile func()) error {
	c.apiServer.Kill()
	meanwhile()
	return c.startAPIServer(ctx)
}

// Stop ends the processes.
func (c *Cluster) Stop() {
	if c.apiServer != nil {
		c.apiServer.Kill()
	}
	for _, p := range slices.Backward(c.others) {
		p.Kill()
	}
}
