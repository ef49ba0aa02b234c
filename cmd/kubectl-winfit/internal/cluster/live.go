package cluster

import (
	"context"
	"fmt"
	"slices"

	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/kube/installed"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

const (
	offlineHint = "to work from saved files instead, use --cluster"
	readerHint  = "; the ClusterRole " + installed.ReaderRole + " allows that"
)

// FromCluster reads a cluster, in which winfit need not be installed. Only the nodes are essential.
func FromCluster(ctx context.Context, api *API) (*State, error) {
	s := newState(api)
	nodes, err := api.list(ctx, core("nodes"), "")
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("you may not list nodes; ask an admin for the ClusterRole %s, which the chart's rbac.readers grants, or for the output of "+
			"'kubectl get nodes,namespaces,runtimeclasses,runtimeclasspolicies -o yaml' to give with --cluster: %w", installed.ReaderRole, err)
	} else if err != nil {
		return nil, fmt.Errorf("listing nodes (%s): %w", offlineHint, err)
	}
	if s.Nodes, err = nodesIn(nodes); err != nil {
		return nil, err
	}

	classes, err := api.list(ctx, nodev1.SchemeGroupVersion.WithResource("runtimeclasses"), "")
	s.classesUnknown = err != nil
	if err := s.tolerate(err, "list RuntimeClasses, so pods get none here"+readerHint); err != nil {
		return nil, err
	}
	resource := schema.GroupVersionResource{Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: "runtimeclasspolicies"}
	policies, err := api.get(ctx, resource, "", v1alpha1.PolicyName)
	if apierrors.IsForbidden(err) {
		s.PolicyErr = err
	}
	if err := s.tolerate(err, "read the policy"+readerHint); err != nil {
		return nil, err
	}
	for _, object := range policies {
		stored, err := manifest.Decode[v1alpha1.RuntimeClassPolicy](object)
		if err != nil {
			return nil, err
		}
		s.Stored = stored
		s.Policy = &stored.Spec
		s.skips = stored.Status.WebhookSkips
	}
	s.findOwnNamespace(ctx)
	return s, s.Add(classes)
}

// findOwnNamespace goes by the webhook's Service, if winfit is installed and the user may see that.
func (s *State) findOwnNamespace(ctx context.Context) {
	hooks, err := s.api.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, installed.MutatingWebhooks, metav1.GetOptions{})
	if err != nil || len(hooks.Webhooks) == 0 {
		return
	}
	if service := hooks.Webhooks[0].ClientConfig.Service; service != nil {
		s.Namespace = service.Namespace
	}
}

// tolerate lets a missing object pass, and a missing permission with a note.
func (s *State) tolerate(err error, what string) error {
	if apierrors.IsForbidden(err) {
		s.Notes = append(s.Notes, "you may not "+what)
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// ReadFor fetches the namespaces and the volumes that bear on some workloads.
func (s *State) ReadFor(ctx context.Context, workloads []workload.Workload) error {
	if err := s.readNamespaces(ctx, namespacesOf(workloads)); err != nil {
		return err
	}
	return s.readVolumes(ctx, workloads)
}

func namespacesOf(workloads []workload.Workload) []string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.Pod.Namespace
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *State) readNamespaces(ctx context.Context, names []string) error {
	const worthListing = 5
	if !s.IsLive() {
		return nil
	}
	if len(names) >= worthListing {
		if all, err := s.api.list(ctx, core("namespaces"), ""); err == nil {
			return s.Add(all)
		}
	}
	for _, name := range names {
		namespace, err := s.api.get(ctx, core("namespaces"), "", name)
		if err := s.tolerate(err, fmt.Sprintf("read the namespace %q, so its labels count for nothing here", name)); err != nil {
			return err
		}
		if err := s.Add(namespace); err != nil {
			return err
		}
	}
	return nil
}
