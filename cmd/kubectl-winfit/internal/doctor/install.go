package doctor

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/internal/manager/leader"
	"github.com/winfit/winfit/internal/version"
)

// staleLease is four of the Lease's terms, which allows for this machine's clock.
const staleLease = time.Minute

func (p *Patient) checkInstall(ctx context.Context, f *findings) string {
	if p.Stored != nil && p.Stored.Status.Version != version.String() {
		f.warnf("this plugin is %s, but the policy's status is from %s, so they may decide differently; install the same version of both", version.String(), managerOf(p.Stored.Status.Version))
	}
	deployment, err := p.API.AppsV1().Deployments(p.Namespace).Get(ctx, "winfit", metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		f.warnf("the namespace %s has no Deployment winfit; install the chart, or give --winfit-namespace", p.Namespace)
	case err != nil:
		f.unchecked("read winfit's Deployment", err)
	case deployment.Status.ReadyReplicas == 0:
		f.failf("no replica is ready; see kubectl describe deployment,replicaset,pod -n %s", p.Namespace)
	case deployment.Status.ReadyReplicas < *deployment.Spec.Replicas:
		f.warnf("only %d of %d replicas are ready; see kubectl describe pod -n %s", deployment.Status.ReadyReplicas, *deployment.Spec.Replicas, p.Namespace)
	}
	switch lease, err := p.API.CoordinationV1().Leases(p.Namespace).Get(ctx, leader.LeaseName, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		f.warnf("no replica has taken the Lease, which is right only under --leader-elect=false")
	case err != nil:
		f.unchecked("read winfit's Lease", err)
	case lease.Spec.RenewTime == nil || p.Now.Sub(lease.Spec.RenewTime.Time) > staleLease:
		f.failf("the Lease is stale, so classes and conditions are not kept current; see kubectl logs -n %s deployment/winfit", p.Namespace)
	}
	return fmt.Sprintf("winfit is ready in %s, and has a leader", p.Namespace)
}

func managerOf(version string) string {
	if version == "" {
		return "an older winfit, or none"
	}
	return "winfit " + version
}
