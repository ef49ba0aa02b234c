package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/simnode"
)

// prepareGuides adds the workloads and the files that the guides use.
func (s *stage) prepareGuides(ctx context.Context) error {
	if _, err := s.deployOldFleet(ctx); err != nil {
		return err
	}
	policyIn := func(mode v1alpha1.Mode) runtime.Object {
		return &v1alpha1.RuntimeClassPolicy{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.Group + "/" + v1alpha1.Version, Kind: v1alpha1.PolicyKind},
			ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName},
			Spec:       s.policy(func(spec *v1alpha1.PolicySpec) { spec.Mode = mode }),
		}
	}
	fleet := oldFleet()
	payroll := fleet[slices.IndexFunc(fleet, func(w workload) bool { return w.name == "payroll" })]
	fix := "spec: {template: {metadata: {annotations: {" + simnode.CrashesOn + ": null}}}}\n"
	err := errors.Join(
		s.save("policy.yaml", policyIn(v1alpha1.ModeEnforce)),
		s.save("audit-mode.yaml", policyIn(v1alpha1.ModeAudit)),
		s.save("payroll.yaml", payroll.deployment(fleetNamespace)),
		os.WriteFile(s.path("fix-invoices.yaml"), []byte(fix), 0o600),
	)
	if err != nil {
		return err
	}
	// The objects are then as if they had come from their files.
	_, _, err = s.cluster.RunKubectl(ctx, "apply", "-f", s.path("policy.yaml"), "-f", s.path("payroll.yaml"))
	return err
}

func (s *stage) path(name string) string { return filepath.Join(s.cluster.Dir, name) }

func (s *stage) save(name string, object runtime.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	unstructured.RemoveNestedField(fields, "status")
	text, err := yaml.Marshal(fields)
	if err != nil {
		return err
	}
	return os.WriteFile(s.path(name), text, 0o600)
}

// shellSetUp returns the commands that point a shell at the playground.
func (s *stage) shellSetUp() string {
	return fmt.Sprintf("  export KUBECONFIG=%s\n  export PATH=%s:%s:$PATH\n  cd %s\n",
		s.cluster.Kubeconfig, s.bin, filepath.Dir(s.cluster.Kubectl), s.cluster.Dir)
}

func (s *stage) invite(ctx context.Context) error {
	if err := s.prepareGuides(ctx); err != nil {
		return err
	}
	fmt.Println("\nEvery image name goes to the local registry, which holds:")
	for _, image := range images() {
		fmt.Printf("  %s%-28s %s\n", imagePrefix, image.name, image.holds)
	}
	fmt.Println("\nThe cluster is up until you press Ctrl-C here.")
	fmt.Println("In another terminal, run these, and follow docs/getting-started.md or docs/migration.md:")
	fmt.Printf("\n%s", s.shellSetUp())
	<-ctx.Done()
	return nil
}
