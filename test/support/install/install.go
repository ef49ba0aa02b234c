// Package install puts winfit on a test cluster: deploy/install.yaml for its
// objects, and a local process in place of its Deployment.
package install

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/controlplane"
	"github.com/winfit/winfit/test/support/process"
)

const (
	// Namespace is the one in install.yaml.
	Namespace = "winfit-system"
	// User is the manager's, as the audit log names it.
	User = "system:serviceaccount:" + Namespace + ":winfit"
)

// Installation is winfit's objects in a cluster.
type Installation struct {
	Cluster *controlplane.Cluster
	// WebhookAddress is where the API server calls the manager.
	WebhookAddress string
	// Kubeconfig is that of winfit's ServiceAccount.
	Kubeconfig string
}

// Apply creates the objects of install.yaml, but for the Deployment, and points the webhooks at loopback.
func Apply(ctx context.Context, cluster *controlplane.Cluster) (*Installation, error) {
	root, err := process.Root(ctx)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(root, "deploy", "install.yaml"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := &Installation{Cluster: cluster, WebhookAddress: process.FreeAddress()}
	for documents := yaml.NewYAMLToJSONDecoder(file); ; {
		var object unstructured.Unstructured
		if err := documents.Decode(&object.Object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if err := in.create(ctx, &object); err != nil {
			return nil, err
		}
	}
	if in.Kubeconfig, err = cluster.KubeconfigOf(ctx, Namespace, "winfit"); err != nil {
		return nil, err
	}
	return in, AwaitCRD(ctx, cluster)
}

func (in *Installation) create(ctx context.Context, object *unstructured.Unstructured) error {
	if object.Object == nil || object.GetKind() == "Deployment" {
		return nil
	}
	hooks, _ := object.Object["webhooks"].([]any)
	for _, hook := range hooks {
		fields := hook.(map[string]any)
		path, _, err := unstructured.NestedString(fields, "clientConfig", "service", "path")
		if err != nil {
			return err
		}
		fields["clientConfig"] = map[string]any{"url": "https://" + in.WebhookAddress + path}
	}
	return in.Cluster.Client.Create(ctx, object)
}

// AwaitCRD waits until policies are served.
func AwaitCRD(ctx context.Context, cluster *controlplane.Cluster) error {
	return process.Await(ctx, "the CRD", func(ctx context.Context) error {
		return cluster.Client.List(ctx, &v1alpha1.RuntimeClassPolicyList{})
	})
}

// SetPolicy creates or replaces the policy.
func SetPolicy(ctx context.Context, cluster *controlplane.Cluster, spec v1alpha1.PolicySpec) error {
	return process.Await(ctx, "the policy to be stored", func(ctx context.Context) error {
		policy := &v1alpha1.RuntimeClassPolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}
		_, err := controllerutil.CreateOrUpdate(ctx, cluster.Client, policy, func() error { policy.Spec = spec; return nil })
		return err
	})
}

// AwaitPolicy waits until the manager has acted on the policy, and the API server calls the webhook.
func AwaitPolicy(ctx context.Context, cluster *controlplane.Cluster) error {
	const probes = "winfit-probes"
	if err := cluster.CreateNamespace(ctx, probes, nil); err != nil {
		return err
	}
	return process.Await(ctx, "the policy to take effect", func(ctx context.Context) error {
		var policy v1alpha1.RuntimeClassPolicy
		if err := cluster.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &policy); err != nil {
			return err
		}
		if ready := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.ObservedGeneration != policy.Generation {
			return errors.New("its status is behind")
		}
		probe := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: probes, Name: "probe", Annotations: map[string]string{v1alpha1.ImageBuildAnnotation: "unreadable"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
		}
		// Only winfit's mark can get this pod denied.
		if err := cluster.Client.Create(ctx, probe, client.DryRunAll); !apierrors.IsForbidden(err) && probe.Annotations[v1alpha1.OutcomeAnnotation] == "" &&
			policy.Spec.Mode != v1alpha1.ModeDisabled {
			return errors.Join(errors.New("the webhook was not called"), err)
		}
		return nil
	})
}
