package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/policy/v1alpha1"
)

const fleetNamespace = "fleet"

// oldFleet is written as manifests were before winfit.
func oldFleet() []workload {
	on2019 := map[string]string{corev1.LabelWindowsBuild: "10.0.17763"}
	return []workload{
		{name: "cart", team: "shop", image: "shop:7", replicas: 1},
		{name: "search", team: "shop", image: "shop:7", replicas: 1, selector: map[string]string{corev1.LabelOSStable: "windows"}},
		{name: "checkout", team: "shop", image: "shop:7", replicas: 1, selector: map[string]string{"agentpool": "win22"}},
		{name: "ledger", team: "finance", image: "ledger:9", replicas: 1, selector: on2019},
		{name: "payroll", team: "finance", image: "ledger:9", replicas: 1, selector: map[string]string{"agentpool": "win19"}},
		{name: "crm", team: "sales", image: "crm:4", replicas: 1},
	}
}

// steering keeps the fleet off 2025, but for a share of its workloads, which it keeps on it.
func steering(percent int32) func(*v1alpha1.PolicySpec) {
	allow := func(builds ...string) *v1alpha1.Builds {
		allowed := &v1alpha1.Builds{}
		for _, build := range builds {
			allowed.Allow = append(allowed.Allow, v1alpha1.Build{IntOrString: intstr.FromString(build)})
		}
		return allowed
	}
	inFleet := &v1alpha1.Selector{MatchLabels: v1alpha1.Labels{corev1.LabelMetadataName: fleetNamespace}}
	return func(spec *v1alpha1.PolicySpec) {
		spec.Rules = []v1alpha1.Rule{
			{
				Name: "canary", NamespaceSelector: inFleet, Percent: &percent, Builds: allow("2025"),
				TakeOver: &v1alpha1.TakeOver{Selectors: []v1alpha1.TakenLabel{corev1.LabelWindowsBuild, "agentpool"}},
			},
			{Name: "held-back", NamespaceSelector: inFleet, Builds: allow("2019", "2022")},
		}
	}
}

// holdBack deploys the old fleet beside a 2025 node that it may not use yet.
func (s *stage) holdBack(ctx context.Context) ([]result, error) {
	if err := s.setPolicy(ctx, steering(0)); err != nil {
		return nil, err
	}
	return s.deploy(ctx, fleetNamespace, oldFleet())
}

// steer sets the canary's share, and replaces every pod.
func (s *stage) steer(ctx context.Context, percent int32) error {
	fmt.Printf("\nThe policy's canary rule now has %d%% of workloads: it allows only 2025, and takes over old selectors.\n", percent)
	if err := s.setPolicy(ctx, steering(percent)); err != nil {
		return err
	}
	_, _, err := s.cluster.RunKubectl(ctx, "delete", "pods", "--all", "-n", fleetNamespace)
	return err
}

func (s *stage) thirdAct(ctx context.Context) error {
	fmt.Println("\n== Act 3: a fleet with old selectors moves to 2025, by edits of the policy alone")
	oldNodes := firstNodes()[1:3]
	if err := errors.Join(s.deleteWorkloads(ctx), s.join(ctx, oldNodes...)); err != nil {
		return err
	}
	held, err := s.holdBack(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(s.showReport(ctx), s.steer(ctx, 25)); err != nil {
		return err
	}
	canary, err := s.deploy(ctx, fleetNamespace, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(s.steer(ctx, 100), s.show(ctx, "drain", oldNodes[0].Name, oldNodes[1].Name)); err != nil {
		return err
	}
	drained, err := s.deploy(ctx, fleetNamespace, nil)
	if err != nil {
		return err
	}
	printTable("STEP", section{"held back", held}, section{"25%", canary}, section{"100%, drained", drained})
	canaryWorked := on2025(canary) > 0 && on2025(canary) < on2025(drained) && started(canary) == len(canary)
	if on2025(held) > 0 || !canaryWorked || on2025(drained) != len(drained)-1 {
		return errors.New("the fleet did not move as it was steered")
	}
	return s.showReport(ctx)
}

func on2025(results []result) int {
	return started(slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.node != newNode().Name }))
}

func (s *stage) showReport(ctx context.Context) error {
	return s.showPlugin(ctx, "report", "--to", "2025", "--group-by", "team")
}

// writeSteps saves the policies of the migration's later steps, for the playground.
func (s *stage) writeSteps() (folder string, err error) {
	for name, percent := range map[string]int32{"held-back.yaml": 0, "canary.yaml": 25, "all.yaml": 100} {
		text, err := yaml.Marshal(v1alpha1.RuntimeClassPolicy{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.Group + "/" + v1alpha1.Version, Kind: "RuntimeClassPolicy"},
			ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}, Spec: s.policy(steering(percent)),
		})
		if err := errors.Join(err, os.WriteFile(filepath.Join(s.cluster.Dir, name), text, 0o600)); err != nil {
			return "", err
		}
	}
	return s.cluster.Dir, nil
}
