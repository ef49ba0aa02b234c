package command

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *invocation) connect() (*cluster.API, error) {
	config, err := c.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("%w; to work from saved files instead, use --cluster", err)
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return cluster.Connect(config)
}

func (c *invocation) readState(ctx context.Context) (state *cluster.State, err error) {
	if len(c.clusterFiles) > 0 {
		var files []*manifest.File
		if files, err = (manifest.Sources{Paths: c.clusterFiles, Stdin: c.streams.In}).Read(); err == nil {
			state, err = cluster.FromFiles(ctx, manifest.Objects(files))
		}
	} else {
		var api *cluster.API
		if api, err = c.connect(); err == nil {
			state, err = cluster.FromCluster(ctx, api)
		}
	}
	if err != nil {
		return nil, err
	}
	state.Namespace = cmp.Or(c.winfitNamespace, state.Namespace)
	if state.Policy != nil {
		if _, err := policy.Compile(state.Policy); err != nil {
			state.Notes = append(state.Notes, "the cluster's policy applies without its invalid entries: "+err.Error())
		}
	}
	return state, nil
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
	tried, err := cluster.PolicyIn(ctx, manifest.Objects(files))
	if err != nil {
		return nil, err
	}
	if tried == nil {
		return nil, fmt.Errorf("%s holds no %s of the group %s", c.policyFile, v1alpha1.PolicyKind, v1alpha1.Group)
	}
	return &tried.Spec, nil
}

// snapshot applies --policy, else the cluster's policy, else the defaults.
func (c *invocation) snapshot(ctx context.Context, state *cluster.State) (*cluster.Snapshot, error) {
	tried, err := c.triedPolicy(ctx)
	if err != nil {
		return nil, err
	}
	if tried == nil && state.Policy == nil {
		state.Notes = append(state.Notes, "there is no policy, so this uses the defaults, in Enforce mode; winfit itself changes nothing until there is one")
	}
	spec := cmp.Or(tried, state.Policy, &v1alpha1.PolicySpec{})
	state.Notes = append(state.Notes, state.NotesOn(spec)...)
	c.printNotes(state)
	// Only a live cluster under its own policy shows which of the matrix's classes exist.
	inForce := state.IsLive() && spec == state.Policy
	return state.WithPolicy(spec, !inForce), nil
}

// goesWithoutWinfit reports whether workloads are to be judged as they stand. With --policy, the user asks what winfit would do.
func (c *invocation) goesWithoutWinfit(state *cluster.State) bool {
	return state.IsAbsent && c.policyFile == ""
}

func (c *invocation) printNotes(state *cluster.State) {
	for _, note := range state.Notes {
		c.err.Linef("Note: %s", note)
	}
}

func (c *invocation) lookUp(ctx context.Context, snapshot *cluster.Snapshot, wanted cluster.Wanted) {
	defer c.err.Progress("")
	snapshot.LookUp(ctx, wanted, c.lookupTimeout, func(done, all int) {
		c.err.Progress(fmt.Sprintf("Reading images: %d of %d", done, all))
	})
}
