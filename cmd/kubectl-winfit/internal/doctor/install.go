package doctor

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/internal/kube/installed"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy/text"
)

// staleLease is four of the Lease's terms, which allows for this machine's clock.
const staleLease = time.Minute

func (c *Checker) checkInstall(ctx context.Context, f *findings) string {
	if c.Stored != nil && !version.AreOne(c.Stored.Status.Version, version.String()) {
		f.warnf("this plugin is %s, but the policy's status is from %s, so they may decide differently; "+
			"install the same version of both", version.String(), managerOf(c.Stored.Status.Version))
	}
	c.checkAdmissionObjects(ctx, f)
	deployment, err := c.API.AppsV1().Deployments(c.Namespace).Get(ctx, installed.Deployment, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		f.warnf("the namespace %s has no Deployment winfit; install the chart, or give --winfit-namespace", c.Namespace)
	case err != nil:
		f.unchecked("read winfit's Deployment", err)
	case deployment.Status.ReadyReplicas == 0:
		f.failf("no replica is ready; see kubectl describe deployment,replicaset,pod -n %s", c.Namespace)
		c.hasNoReplica = true
		return ""
	case deployment.Status.ReadyReplicas < *deployment.Spec.Replicas:
		f.warnf("only %d of %d replicas are ready; see kubectl describe pod -n %s", deployment.Status.ReadyReplicas, *deployment.Spec.Replicas, c.Namespace)
	}
	switch lease, err := c.API.CoordinationV1().Leases(c.Namespace).Get(ctx, installed.Lease, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		f.warnf("no replica has taken the Lease, which is right only under --leader-elect=false")
	case err != nil:
		f.unchecked("read winfit's Lease", err)
	case lease.Spec.RenewTime == nil || c.Now.Sub(lease.Spec.RenewTime.Time) > staleLease:
		f.failf("the Lease is stale, so classes and conditions are not kept current; see kubectl logs -n %s deployment/winfit", c.Namespace)
	}
	return fmt.Sprintf("winfit is ready in %s, and has a leader", c.Namespace)
}

func managerOf(version string) string {
	if version == "" {
		return "an older winfit, or none"
	}
	return "winfit " + version
}

// checkAdmissionObjects is about those whose loss no pod would show. Without them nothing is denied, and kubectl apply warns of nothing.
func (c *Checker) checkAdmissionObjects(ctx context.Context, f *findings) {
	api := c.API.AdmissionregistrationV1()
	var missing []string
	var unread error
	note := func(what string, err error) {
		if apierrors.IsNotFound(err) {
			missing = append(missing, what)
		} else if err != nil {
			unread = err
		}
	}
	for _, name := range []string{installed.RefusePolicy, installed.RequireIsolationPolicy} {
		_, err := api.ValidatingAdmissionPolicies().Get(ctx, name, metav1.GetOptions{})
		note("the admission policy "+name, err)
		_, err = api.ValidatingAdmissionPolicyBindings().Get(ctx, name, metav1.GetOptions{})
		note("the binding "+name, err)
	}
	mutating, err := api.MutatingWebhookConfigurations().Get(ctx, installed.MutatingWebhooks, metav1.GetOptions{})
	if err != nil || mutating.Annotations[installed.NoWorkloadCheck] == "" {
		_, err := api.ValidatingWebhookConfigurations().Get(ctx, installed.ValidatingWebhooks, metav1.GetOptions{})
		note("the validating webhook "+installed.ValidatingWebhooks, err)
	}
	if len(missing) > 0 {
		f.failf("missing: %s; restore them with helm upgrade, or apply install.yaml again", text.List(missing))
	}
	if unread != nil {
		f.unchecked("read winfit's admission policies and its validating webhook", unread)
	}
}
