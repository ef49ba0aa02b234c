package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/controlplane"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/registrytest"
)

// bench is what the measures share. Its folder holds the programs, and the one certificate that all contenders serve.
type bench struct {
	dir, profiler string
	caBundle      []byte
	registry      *registrytest.Registry
	// small has 50 nodes and a running winfit, and baselines are the others' addresses and processes.
	small     *site
	driver    *driver
	baselines map[string]contender

	report   report
	cleanups []func()
}

type contender struct {
	*process.Process
	address string
}

// site is a control plane with winfit installed.
type site struct {
	*controlplane.Cluster
	installation *install.Installation
	manager      *install.Manager
}

func (b *bench) cleanUp() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}

func (b *bench) write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(b.dir, name), content, 0o600)
}

func (b *bench) prepare(ctx context.Context) error {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err := errors.Join(err, b.write(corev1.TLSCertKey, certificate), b.write(corev1.TLSPrivateKeyKey, key), process.Build(ctx, b.dir)); err != nil {
		return err
	}
	b.caBundle = certificate
	if b.registry, err = registrytest.Start(b.dir, registrytest.Setup{}); err != nil {
		return err
	}
	b.cleanups = append(b.cleanups, b.registry.Close)
	if err := b.registry.Push(imagePath, registrytest.Index(registrytest.WS2022)); err != nil {
		return err
	}
	if b.small, err = b.newSite(ctx, 50); err != nil {
		return err
	}
	if err := errors.Join(b.start(ctx, b.small, "--pprof-bind-address="+b.profiler), install.AwaitPolicy(ctx, b.small.Cluster)); err != nil {
		return err
	}
	idle, _, err := residentMiB(b.small.manager.PID())
	if err != nil {
		return err
	}
	b.report.amount("Resident MiB, idle at 50 nodes", idle, 50, "")
	if b.driver, err = newDriver(ctx, b.small, b.caBundle); err != nil {
		return err
	}
	return errors.Join(b.write(patchFile, b.driver.patch), b.startBaselines(ctx))
}

func (b *bench) startBaselines(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	b.baselines = map[string]contender{}
	for _, name := range []string{null, constant, stock} {
		c := contender{address: process.FreeAddress()}
		if c.Process, err = process.Start(filepath.Join(b.dir, name+".log"), nil, self, "-serve", name, c.address, b.dir); err != nil {
			return err
		}
		b.baselines[name], b.cleanups = c, append(b.cleanups, c.Kill)
		if err := c.Await(ctx, func(ctx context.Context) error { return b.driver.ask(ctx, name, c.address) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) newSite(ctx context.Context, nodes int) (*site, error) {
	dir, err := os.MkdirTemp(b.dir, "cluster-")
	if err != nil {
		return nil, err
	}
	s := &site{}
	s.Cluster, err = controlplane.Start(ctx, dir, controlplane.Options{AuditUser: install.User, APIServerArgs: []string{
		"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
	}})
	if b.cleanups = append(b.cleanups, s.Stop); err != nil {
		return nil, err
	}
	if s.installation, err = install.Apply(ctx, s.Cluster); err != nil {
		return nil, err
	}
	return s, errors.Join(
		s.CreateNamespace(ctx, winfit, nil),
		s.editWebhook(ctx, func(hook *registrationv1.MutatingWebhook) {
			hook.ClientConfig.CABundle, hook.FailurePolicy = b.caBundle, new(registrationv1.Fail)
		}),
		install.SetPolicy(ctx, s.Cluster, b.policy()),
		inParallel(ctx, 16, nodes, func(ctx context.Context, i int) error { return s.Client.Create(ctx, realisticNode(i)) }),
	)
}

func (b *bench) policy() v1alpha1.PolicySpec {
	return v1alpha1.PolicySpec{Registries: []v1alpha1.Registry{b.registry.Mirror()}}
}

func (s *site) editWebhook(ctx context.Context, edit func(*registrationv1.MutatingWebhook)) error {
	var configuration registrationv1.MutatingWebhookConfiguration
	if err := s.Client.Get(ctx, client.ObjectKey{Name: "00-winfit"}, &configuration); err != nil {
		return err
	}
	edit(&configuration.Webhooks[0])
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].ClientConfig = configuration.Webhooks[0].ClientConfig
	}
	return s.Client.Update(ctx, &configuration)
}

// start runs winfit with the chart's GOMEMLIMIT, and waits until it is ready.
func (b *bench) start(ctx context.Context, s *site, args ...string) (err error) {
	s.manager, err = install.Launch(filepath.Join(b.dir, "winfit"), s.Dir, s.installation.Kubeconfig, s.installation.WebhookAddress,
		[]string{"GOMEMLIMIT=160MiB"}, append(args, "--cert-dir="+b.dir, "--shutdown-delay=0")...)
	if err != nil {
		return err
	}
	b.cleanups = append(b.cleanups, s.manager.Kill)
	return s.manager.Await(ctx, s.manager.Ready)
}

func inParallel(ctx context.Context, workers, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			for i := worker; i < count; i += workers {
				if err := do(ctx, i); err != nil {
					return fmt.Errorf("request %d: %w", i, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}
