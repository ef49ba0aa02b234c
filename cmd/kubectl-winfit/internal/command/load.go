package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/world"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *invocation) connect() (kubernetes.Interface, error) {
	config, err := c.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("%w; to work from saved files instead, use --cluster", err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return kubernetes.NewForConfig(config)
}

func (c *invocation) readWorld(ctx context.Context) (w *world.World, err error) {
	if len(c.clusterFiles) > 0 {
		var files []*manifest.File
		if files, err = (manifest.Sources{Paths: c.clusterFiles, Stdin: c.streams.In}).Read(); err == nil {
			w, err = world.FromFiles(ctx, manifest.Objects(files))
		}
	} else {
		var api kubernetes.Interface
		if api, err = c.connect(); err == nil {
			w, err = world.FromCluster(ctx, api)
		}
	}
	if err != nil {
		return nil, err
	}
	w.Namespace = cmp.Or(c.winfitNamespace, w.Namespace)
	if w.Policy != nil {
		if _, err := policy.Compile(w.Policy); err != nil {
			w.Notes = append(w.Notes, "the cluster's policy applies without its invalid entries: "+err.Error())
		}
	}
	return w, nil
}

// namespace returns that of -n, else the context's, or "" for all. Offline, no kubeconfig is read.
func (c *invocation) namespace(all bool) (string, error) {
	switch {
	case all:
		return metav1.NamespaceAll, nil
	case len(c.clusterFiles) > 0:
		return cmp.Or(*c.kube.Namespace, metav1.NamespaceDefault), nil
	default:
		namespace, _, err := c.kube.ToRawKubeConfigLoader().Namespace()
		return namespace, err
	}
}

// triedPolicy returns that of --policy, or nil without the flag.
func (c *invocation) triedPolicy(ctx context.Context) (*v1alpha1.PolicySpec, error) {
	if c.policyFile == "" {
		return nil, nil
	}
	files, err := manifest.Sources{Paths: []string{c.policyFile}, Stdin: c.streams.In}.Read()
	if err != nil {
		return nil, err
	}
	spec, err := world.PolicyIn(ctx, manifest.Objects(files))
	if err == nil && spec == nil {
		err = fmt.Errorf("%s holds no %s of the group %s", c.policyFile, v1alpha1.PolicyKind, v1alpha1.Group)
	}
	return spec, err
}

// scene applies --policy, else the cluster's policy, else the defaults.
func (c *invocation) scene(ctx context.Context, w *world.World) (*world.Scene, error) {
	tried, err := c.triedPolicy(ctx)
	if err != nil {
		return nil, err
	}
	if tried == nil && w.Policy == nil {
		w.Notes = append(w.Notes, "there is no policy, so this uses the defaults; winfit itself changes nothing until there is one")
	}
	c.printNotes(w)
	return w.Under(cmp.Or(tried, w.Policy, &v1alpha1.PolicySpec{}), !w.IsLive() || tried != nil || w.Policy == nil), nil
}

func (c *invocation) printNotes(w *world.World) {
	for _, note := range w.Notes {
		c.err.Linef("Note: %s", note)
	}
}

// fromFiles reads the workloads of -f or -k, and the world that they would be applied to.
func (c *invocation) fromFiles(ctx context.Context, sources *manifest.Sources) ([]*manifest.File, []*manifest.Workload, *world.World, error) {
	files, err := sources.Read()
	if err != nil {
		return nil, nil, nil, err
	}
	w, err := c.readWorld(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	namespace, err := c.namespace(false)
	if err != nil {
		return nil, nil, nil, err
	}
	workloads, err := manifest.Workloads(manifest.Objects(files), namespace)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, found := range workloads {
		if *c.kube.Namespace != "" && found.Pod.Namespace != namespace {
			return nil, nil, nil, fmt.Errorf("%s: its namespace is %q, but -n says %q; leave out -n", found.Object.Origin, found.Pod.Namespace, namespace)
		}
	}
	if c.policyFile == "" && slices.ContainsFunc(manifest.Objects(files), func(o *manifest.Object) bool { return o.Kind == v1alpha1.PolicyKind }) {
		w.Notes = append(w.Notes, "the policy in the input is not applied here; to try it, give its file with --policy")
	}
	if len(workloads) == 0 {
		w.Notes = append(w.Notes, "the input holds no pod or workload")
	}
	if err := readNamespaces(ctx, w, workloads, func(w *manifest.Workload) string { return w.Pod.Namespace }); err != nil {
		return nil, nil, nil, err
	}
	return files, workloads, w, w.Add(manifest.Objects(files))
}

func readNamespaces[T any](ctx context.Context, w *world.World, items []T, namespaceOf func(T) string) error {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = namespaceOf(item)
	}
	slices.Sort(names)
	return w.ReadNamespaces(ctx, slices.Compact(names))
}

// owners reads the world with its workloads in a namespace, or in all for "".
func (c *invocation) owners(ctx context.Context, namespace string) (*world.World, []*world.Owner, error) {
	w, err := c.readWorld(ctx)
	if err != nil {
		return nil, nil, err
	}
	owners, err := w.Owners(ctx, namespace)
	if err != nil {
		return nil, nil, err
	}
	return w, owners, readNamespaces(ctx, w, owners, func(o *world.Owner) string { return o.Namespace })
}

func (c *invocation) lookUp(ctx context.Context, scene *world.Scene, wanted world.Wanted) {
	defer c.err.Progress("")
	scene.LookUp(ctx, wanted, c.lookupTimeout, func(done, all int) {
		c.err.Progress(fmt.Sprintf("Reading images: %d of %d", done, all))
	})
}
