package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/process"
)

func (c *Cluster) connect() (err error) {
	ctrllog.SetLogger(logr.Discard())
	c.Config.WarningHandler = rest.NoWarnings{}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if c.Client, err = client.New(c.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if c.Clientset, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Kubeconfig, err = c.writeKubeconfig("kubeconfig", c.Config.BearerToken)
	return err
}

func (c *Cluster) writeKubeconfig(name, token string) (string, error) {
	const only = "winfit-playground"
	return c.path(name), clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{only: {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{only: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{only: {Cluster: only, AuthInfo: only}},
		CurrentContext: only,
	}, c.path(name))
}

// KubeconfigOf returns a kubeconfig with a ServiceAccount's own token.
func (c *Cluster) KubeconfigOf(ctx context.Context, namespace, account string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 3600))}}
	issued, err := c.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return c.writeKubeconfig(namespace+"."+account+".kubeconfig", issued.Status.Token)
}

// CreateNamespace makes one that takes pods at once, with or without controllers.
func (c *Cluster) CreateNamespace(ctx context.Context, name string, labels map[string]string) error {
	return errors.Join(
		client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})),
		client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}})),
	)
}

// RunKubectl runs kubectl as the admin.
func (c *Cluster) RunKubectl(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	return process.Output(ctx, c.Kubectl, append([]string{"--kubeconfig=" + c.Kubeconfig, "--cache-dir=" + c.path("kubectl-cache")}, args...)...)
}

// Writes returns each write that Options.AuditUser has tried, but for dry runs and access reviews, such as "patch nodes win-a 200".
func (c *Cluster) Writes() ([]string, error) {
	log, err := os.ReadFile(c.path("audit.log"))
	var writes []string
	for line := range strings.Lines(string(log)) {
		var event auditv1.Event
		if json.Unmarshal([]byte(line), &event) == nil && event.ObjectRef != nil && event.ResponseStatus != nil && !strings.Contains(event.RequestURI, "dryRun=") {
			resource := strings.TrimSuffix(event.ObjectRef.Resource+"/"+event.ObjectRef.Subresource, "/")
			writes = append(writes, fmt.Sprint(event.Verb, " ", resource, " ", event.ObjectRef.Name, " ", event.ResponseStatus.Code))
		}
	}
	return writes, err
}
