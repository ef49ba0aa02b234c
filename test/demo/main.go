// Command demo shows winfit on a real control plane with simulated nodes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/simnode"
)

func main() {
	playground := flag.Bool("playground", false, "leave the cluster up until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *playground)
	if ctx.Err() != nil && err != nil {
		err = errors.New("interrupted, and cleaned up")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, playground bool) error {
	s := &stage{}
	defer s.strike()
	fmt.Println("Starting etcd, kube-apiserver, kube-scheduler, kube-controller-manager and a registry on loopback.")
	fmt.Println("The nodes are simulated: a pod starts only if containerd's platform matcher accepts its images.")
	if err := s.build(ctx); err != nil {
		return err
	}
	without, with, err := s.firstAct(ctx)
	if err != nil {
		return err
	}
	if playground {
		return s.invite(ctx)
	}
	if err := s.secondAct(ctx); err != nil {
		return err
	}
	if err := s.thirdAct(ctx); err != nil {
		return err
	}
	fmt.Printf("\nstarted: %d/%d without winfit, %d/%d with winfit\n", started(without), len(without), started(with), len(with))
	if started(with) != len(with) {
		return errors.New("some pods did not start with winfit")
	}
	return nil
}

func (s *stage) firstAct(ctx context.Context) (without, with []result, err error) {
	fmt.Println("\n== Act 1: the same Deployments, which name only an image, without and with winfit")
	if without, err = s.deploy(ctx, "without-winfit", workloads()); err != nil {
		return nil, nil, err
	}
	if err := s.installWinfit(ctx); err != nil {
		return nil, nil, err
	}
	if with, err = s.deploy(ctx, "with-winfit", workloads()); err != nil {
		return nil, nil, err
	}
	printTable("WINFIT", section{"without", without}, section{"with", with})
	return without, with, errors.Join(
		s.show(ctx, "get", "runtimeclasses"),
		s.show(ctx, "run", "ancient", "--image=registry.example.com/ancient:1", "--dry-run=server"),
	)
}

func (s *stage) secondAct(ctx context.Context) error {
	fmt.Println("\n== Act 2: a pool moves from Windows Server 2022 to 2025, and no manifest changes")
	const namespace = "migration"
	oldNode := simnode.Node{Name: "old-2022", Build: simnode.WS2022}
	if err := s.replaceNodes(ctx, oldNode); err != nil {
		return err
	}
	// Two of these fill a node.
	large := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("7")}
	before, err := s.deploy(ctx, namespace, []workload{{name: "shop", image: "shop:7", replicas: 2, requests: large}})
	if err != nil {
		return err
	}
	// The third replica is admitted while every node is 2022, and waits for room.
	if err := s.scale(ctx, namespace, "shop", 3); err != nil {
		return err
	}
	if err := s.join(ctx, newNode()); err != nil {
		return err
	}
	joined, err := s.deploy(ctx, namespace, nil)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(joined, func(r result) bool { return r.node == newNode().Name }) {
		return errors.New("no pod overflowed to the new node")
	}
	if err := s.scale(ctx, namespace, "shop", 2); err != nil {
		return err
	}
	if err := s.show(ctx, "drain", oldNode.Name); err != nil {
		return err
	}
	isolated := workload{name: "wants-hyperv", image: "portal:2", replicas: 1, annotations: map[string]string{v1alpha1.IsolationAnnotation: "hyperv"}}
	drained, err := s.deploy(ctx, namespace, []workload{isolated})
	if err != nil {
		return err
	}
	printTable("STEP", section{"2022 only", before}, section{"full, 2025 joins", joined}, section{"2022 drained", drained})
	if all := slices.Concat(before, joined, drained); started(all) != len(all) {
		return errors.New("some pods did not start in the migration")
	}
	return s.retire(ctx, oldNode.Name, "windows-2022")
}

func (s *stage) invite(ctx context.Context) error {
	if _, err := s.holdBack(ctx); err != nil {
		return err
	}
	steps, err := s.writeSteps()
	if err != nil {
		return err
	}
	fmt.Printf(`
The cluster is up until you press Ctrl-C here. In another terminal:

  export KUBECONFIG=%s
  export PATH=%s:%s:$PATH
  kubectl get pods -A -o wide
  kubectl winfit doctor
  kubectl winfit verify
  kubectl winfit audit -A
  kubectl winfit explain deploy/crm -n with-winfit
  kubectl winfit plan --remove-build 2019

The namespace fleet has old selectors, and is held back from 2025. To move it:

  cd %s
  kubectl winfit report --to 2025 --group-by team -n fleet
  kubectl winfit plan --policy canary.yaml -n fleet
  kubectl apply -f canary.yaml        # then all.yaml, or back to held-back.yaml
  kubectl rollout restart deployment -n fleet

Every image name goes to the local registry, which holds:
`, s.cluster.Kubeconfig, s.bin, filepath.Dir(s.cluster.Kubectl), steps)
	for _, image := range images() {
		fmt.Printf("  %s%-28s %s\n", imagePrefix, image.name, image.holds)
	}
	<-ctx.Done()
	return nil
}
