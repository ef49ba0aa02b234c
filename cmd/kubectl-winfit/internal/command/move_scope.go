package command

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/move"
	"github.com/winfit/winfit/policy/workload"
)

// moveScope reads the workloads that a move is about.
func (c *invocation) moveScope(ctx context.Context, state *cluster.State, f *moveFlags) (move.Scope, error) {
	scope := move.Scope{From: *f.from, Back: f.back, AllowDowntime: f.allowDowntime}
	namespace, err := c.namespace(*f.all)
	if err != nil {
		return scope, err
	}
	found, err := state.AllWorkloads(ctx, namespace)
	if err != nil {
		return scope, err
	}
	scope.Neighbours = cluster.Owners(found.Workloads, labels.Everything())
	scope.Chosen = cluster.Owners(found.Workloads, f.selector)
	if len(f.names) > 0 {
		if err := c.narrowToNames(ctx, state, &scope, f); err != nil {
			return scope, err
		}
	}
	if scope.DaemonSets, err = daemonSetsAround(ctx, state, namespace, scope.Neighbours); err != nil {
		return scope, err
	}
	var workloads []workload.Workload
	for _, owner := range slices.Concat(scope.Chosen, scope.DaemonSets) {
		workloads = append(workloads, owner.Next)
	}
	return scope, state.ReadFor(ctx, workloads)
}

func (c *invocation) narrowToNames(ctx context.Context, state *cluster.State, scope *move.Scope, f *moveFlags) error {
	named, err := c.named(ctx, state, f.names, *f.all)
	if err != nil {
		return err
	}
	refs := sets.New[cluster.Ref]()
	for _, w := range named.Workloads {
		refs.Insert(cluster.RefOf(w))
	}
	scope.Chosen = slices.DeleteFunc(scope.Chosen, func(owner *cluster.Owner) bool { return !refs.Has(owner.Ref) })
	// A kind alone, such as deployments, names none of them.
	scope.IsNamed = len(f.names) > 1 || strings.Contains(f.names[0], "/")
	return nil
}

// daemonSetsAround returns the cluster's DaemonSets, or those among the workloads that were read if the user may see no others.
func daemonSetsAround(ctx context.Context, state *cluster.State, namespace string, read []*cluster.Owner) ([]*cluster.Owner, error) {
	own := slices.DeleteFunc(slices.Clone(read), func(owner *cluster.Owner) bool { return !owner.Next.Kind.OnEachNode() })
	if namespace == metav1.NamespaceAll {
		return own, nil
	}
	kind, _ := workload.ResourceOf(schema.GroupKind{Kind: string(workload.DaemonSet)})
	found, err := state.Workloads(ctx, kind, metav1.NamespaceAll, "")
	if apierrors.IsForbidden(err) {
		state.Notes = append(state.Notes, "the DaemonSets of other namespaces were not checked, since listing them is not among your rights")
		return own, nil
	} else if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(cluster.Owners(found.Workloads, labels.Everything()), func(owner *cluster.Owner) bool { return owner.Namespace == namespace })
	return append(own, others...), nil
}
