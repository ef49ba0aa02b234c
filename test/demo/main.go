// Command demo shows winfit on a real control plane with simulated nodes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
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
