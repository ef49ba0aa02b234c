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
	"syscall"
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

func (s *stage) invite(ctx context.Context) error {
	if _, err := s.deployOldFleet(ctx); err != nil {
		return err
	}
	if err := s.writeFiles(); err != nil {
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

The namespace fleet has old selectors. docs/migration.md moves it to 2025, with the files in this folder:

  cd %s

Every image name goes to the local registry, which holds:
`, s.cluster.Kubeconfig, s.bin, filepath.Dir(s.cluster.Kubectl), s.cluster.Dir)
	for _, image := range images() {
		fmt.Printf("  %s%-28s %s\n", imagePrefix, image.name, image.holds)
	}
	<-ctx.Done()
	return nil
}
