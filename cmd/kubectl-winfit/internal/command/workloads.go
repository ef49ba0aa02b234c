package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// manifests are the files of -f or -k, with the cluster that they would be applied to.
type manifests struct {
	*manifest.Found
	// total counts the workloads before -l picks some.
	total int
	files []*manifest.File
	state *cluster.State
}

func (c *invocation) fromFiles(ctx context.Context, in *input) (m manifests, err error) {
	if m.files, err = in.ReadManifests(); err != nil {
		return m, err
	}
	if m.state, err = c.readState(ctx); err != nil {
		return m, err
	}
	namespace, err := c.namespace(false)
	if err != nil {
		return m, err
	}
	objects := manifest.Objects(m.files)
	if m.Found, err = m.state.Finder(ctx, namespace).Find(objects); err != nil {
		return m, err
	}
	m.total = len(m.Workloads)
	m.Found = m.Where(in.selects)
	for _, found := range m.Workloads {
		if *c.kube.Namespace != "" && found.Pod.Namespace != namespace {
			return m, fmt.Errorf("%s: its namespace is %q, but -n says %q; leave out -n", found.Object.Origin, found.Pod.Namespace, namespace)
		}
	}
	if c.policyFile == "" && slices.ContainsFunc(objects, func(o *manifest.Object) bool { return o.Kind == v1alpha1.PolicyKind }) {
		m.state.Notes = append(m.state.Notes, "the policy in the input is not applied here; to try it, give its file with --policy")
	}
	if m.IsEmpty() {
		m.state.Notes = append(m.state.Notes, "the input holds no pod or workload"+in.withSelector())
	}
	m.Locate()
	c.notePassedOver(m.Found)
	if err := readFor(ctx, m.state, m.Workloads); err != nil {
		return m, err
	}
	return m, m.state.Add(objects)
}

func (in *input) withSelector() string {
	if in.selector.Empty() {
		return ""
	}
	return " with the labels " + in.selector.String()
}

func (c *invocation) notePassedOver(found *manifest.Found) {
	for _, p := range found.PassedOver {
		place := ""
		if p.Source.File != "" {
			place = fmt.Sprintf(" (%s)", p.Source)
		}
		c.err.Linef("Warning: %s %s/%s%s: %s", p.Kind, p.Namespace, p.Name, place, p.Why())
	}
}

func readFor(ctx context.Context, state *cluster.State, found []*manifest.Workload) error {
	workloads := make([]workload.Workload, len(found))
	var stored []*corev1.Pod
	for i, w := range found {
		workloads[i] = w.Workload
		if w.Stored != nil {
			stored = append(stored, w.Stored)
		}
	}
	state.ReadControllers(ctx, stored)
	return state.ReadFor(ctx, workloads)
}

// owners reads the cluster with the workloads of -f or -k, else with its own in a namespace, or in all for "".
func (c *invocation) owners(ctx context.Context, in *input, namespace string) (*cluster.State, []*cluster.Owner, error) {
	if !in.IsEmpty() {
		m, err := c.fromFiles(ctx, in)
		if err != nil {
			return nil, nil, err
		}
		if m.total == 0 {
			return nil, nil, errNoWorkloads("the input holds")
		}
		return m.state, cluster.Owners(m.Workloads, labels.Everything()), nil
	}
	state, err := c.readState(ctx)
	if err != nil {
		return nil, nil, err
	}
	if state.IsSavedWithoutWorkloads() {
		return nil, nil, errNoWorkloads("the --cluster files hold")
	}
	found, err := state.AllWorkloads(ctx, namespace)
	if err != nil {
		return nil, nil, err
	}
	c.notePassedOver(found.Where(in.selects))
	owners := cluster.Owners(found.Workloads, in.selector)
	if len(owners) == 0 && namespace != "" {
		state.Notes = append(state.Notes, fmt.Sprintf("the namespace %q has no workload%s, or does not exist", namespace, in.withSelector()))
	}
	workloads := make([]workload.Workload, len(owners))
	var stored []*corev1.Pod
	for i, owner := range owners {
		workloads[i] = owner.Next
		stored = append(stored, owner.Pods...)
	}
	state.ReadControllers(ctx, stored)
	return state, owners, state.ReadFor(ctx, workloads)
}

// errNoWorkloads keeps a dump that lacks them from reading as an all-clear.
func errNoWorkloads(whatHolds string) error {
	var resources []string
	for _, r := range workload.Known() {
		if r.IsBuiltIn() {
			resources = append(resources, r.Plural)
		}
	}
	return fmt.Errorf("%s no workload or pod, so nothing was checked; "+
		"save a cluster's with: kubectl get %s -A -o yaml", whatHolds, strings.Join(resources, ","))
}

// named reads kubectl's forms: TYPE[,TYPE...], all, TYPE NAME..., or TYPE/NAME...
func (c *invocation) named(ctx context.Context, state *cluster.State, args []string, all bool) (*manifest.Found, error) {
	namespace, err := c.namespace(all)
	if err != nil {
		return nil, err
	}
	if len(args) == 1 && strings.EqualFold(args[0], "all") {
		return state.AllWorkloads(ctx, namespace)
	}
	found := &manifest.Found{}
	for _, arg := range withKinds(args) {
		kind, name, _ := strings.Cut(arg, "/")
		r, err := state.ResourceNamed(kind)
		if err != nil {
			return nil, err
		}
		if all && name != "" {
			return nil, errors.New("a workload cannot be found by name across all namespaces; use -n")
		}
		more, err := state.Workloads(ctx, r, namespace, name)
		if err != nil {
			return nil, err
		}
		found.Add(more)
	}
	return found, nil
}

// withKinds returns each argument as TYPE or TYPE/NAME.
func withKinds(args []string) (paired []string) {
	if strings.Contains(args[0], "/") {
		return args
	}
	for _, kind := range resource.SplitResourceArgument(args[0]) {
		if len(args) == 1 {
			paired = append(paired, kind)
		}
		for _, name := range args[1:] {
			paired = append(paired, kind+"/"+name)
		}
	}
	return paired
}
