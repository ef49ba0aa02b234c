package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/controlplane"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/registrytest"
	"github.com/winfit/winfit/test/support/simnode"
)

// stage is the cluster that the demo plays on.
type stage struct {
	bin      string
	cluster  *controlplane.Cluster
	registry *registrytest.Registry
	fleet    *simnode.Fleet
	cleanups []func()
}

func firstNodes() []simnode.Node {
	return []simnode.Node{
		{Name: "linux"},
		{Name: "win-2019", Build: simnode.WS2019, Labels: map[string]string{"agentpool": "win19"}},
		{Name: "win-2022", Build: simnode.WS2022, Labels: map[string]string{"agentpool": "win22"}},
		{Name: newNode, Build: simnode.WS2025, Labels: map[string]string{"agentpool": "win25"}},
	}
}

// newNode is the one that the second act moves to.
const newNode = "win-2025"

func (s *stage) build(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "winfit-demo-")
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(dir) })
	s.bin = filepath.Join(dir, "bin")
	if err := process.Build(ctx, s.bin); err != nil {
		return err
	}
	if s.registry, err = registrytest.Start(dir, registrytest.Setup{}); err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, s.registry.Close)
	for _, image := range images() {
		if err := s.registry.Push(image.name, image.content); err != nil {
			return err
		}
	}
	s.cluster, err = controlplane.Start(ctx, dir, controlplane.Options{Controllers: true})
	if s.cleanups = append(s.cleanups, s.cluster.Stop); err != nil {
		return err
	}
	s.fleet = simnode.Start(ctx, s.cluster.Client, s.cluster.Clientset, s.registry.OpenHost)
	s.cleanups = append(s.cleanups, s.fleet.Stop)
	return s.join(ctx, firstNodes()...)
}

func (s *stage) strike() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// join waits until the nodes take pods.
func (s *stage) join(ctx context.Context, nodes ...simnode.Node) error {
	return errors.Join(s.fleet.Join(ctx, nodes...), simnode.AwaitUntainted(ctx, s.cluster.Client))
}

func (s *stage) installWinfit(ctx context.Context) error {
	installation, err := install.Apply(ctx, s.cluster)
	if err != nil {
		return err
	}
	manager, err := installation.StartManager(ctx, s.bin)
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, manager.Kill)
	return s.setPolicy(ctx, func(*v1alpha1.PolicySpec) {})
}

func (s *stage) policy(edit func(*v1alpha1.PolicySpec)) v1alpha1.PolicySpec {
	spec := v1alpha1.PolicySpec{Registries: []v1alpha1.Registry{s.registry.Mirror()}}
	edit(&spec)
	return spec
}

func (s *stage) setPolicy(ctx context.Context, edit func(*v1alpha1.PolicySpec)) error {
	return errors.Join(install.SetPolicy(ctx, s.cluster, s.policy(edit)), install.AwaitPolicy(ctx, s.cluster))
}

func (s *stage) deleteWorkloads(ctx context.Context) error {
	_, _, err := s.cluster.RunKubectl(ctx, "delete", "deployments", "--all", "--all-namespaces", "--cascade=foreground")
	return err
}

// show runs kubectl, and prints the command and its output.
func (s *stage) show(ctx context.Context, args ...string) error {
	if err := s.cluster.CreateNamespace(ctx, corev1.NamespaceDefault, nil); err != nil {
		return err
	}
	stdout, stderr, err := s.cluster.RunKubectl(ctx, args...)
	fmt.Printf("\n$ kubectl %s\n%s%s", strings.Join(args, " "), stderr, stdout)
	return err
}

// showPlugin is show for kubectl winfit.
func (s *stage) showPlugin(ctx context.Context, args ...string) error {
	stdout, stderr, err := process.Output(ctx, filepath.Join(s.bin, "kubectl-winfit"), append(args, "--kubeconfig="+s.cluster.Kubeconfig)...)
	fmt.Printf("\n$ kubectl winfit %s\n%s%s", strings.Join(args, " "), stderr, stdout)
	return err
}
