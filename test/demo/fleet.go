package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/simnode"
)

const fleetNamespace = "fleet"

// oldFleet is written as manifests were before winfit.
func oldFleet() []workload {
	on2019 := map[string]string{corev1.LabelWindowsBuild: "10.0.17763"}
	return []workload{
		{name: "cart", team: "shop", image: "shop:7", replicas: 2},
		{name: "search", team: "shop", image: "shop:7", replicas: 1, selector: map[string]string{corev1.LabelOSStable: "windows"}},
		{name: "invoices", team: "finance", image: "shop:7", replicas: 2, annotations: map[string]string{simnode.CrashesOn: simnode.WS2025}},
		{name: "ledger", team: "finance", image: "ledger:9", replicas: 1, selector: on2019},
		{name: "payroll", team: "finance", image: "ledger:9", replicas: 1, selector: map[string]string{corev1.LabelOSStable: "windows", "agentpool": "win19"}},
		{name: "crm", team: "sales", image: "crm:4", replicas: 1},
	}
}

func migrate(spec *v1alpha1.PolicySpec) {
	spec.Migration = &v1alpha1.Migration{
		To:       v1alpha1.Build{IntOrString: intstr.FromInt32(2025)},
		TakeOver: &v1alpha1.TakeOver{Selectors: []v1alpha1.TakenLabel{corev1.LabelWindowsBuild, "agentpool=win19"}},
	}
}

// deployOldFleet starts it on the old nodes, as if the new one had joined afterwards.
func (s *stage) deployOldFleet(ctx context.Context) ([]result, error) {
	if _, _, err := s.cluster.RunKubectl(ctx, "cordon", newNode); err != nil {
		return nil, err
	}
	results, err := s.deploy(ctx, fleetNamespace, oldFleet())
	if err != nil {
		return nil, err
	}
	if _, _, err := s.cluster.RunKubectl(ctx, "uncordon", newNode); err != nil {
		return nil, err
	}
	return results, simnode.AwaitUntainted(ctx, s.cluster.Client)
}

func (s *stage) secondAct(ctx context.Context) error {
	fmt.Println("\n== Act 2: one setting and one command move a fleet with old selectors to Windows Server 2025")
	if err := s.deleteWorkloads(ctx); err != nil {
		return err
	}
	before, err := s.deployOldFleet(ctx)
	if err != nil {
		return err
	}
	if err := s.showPlugin(ctx, "report", "--to", "2025", "--group-by", "team"); err != nil {
		return err
	}
	fmt.Println("\nThe policy gets:  migration: {to: 2025, takeOver: {selectors: [node.kubernetes.io/windows-build, agentpool=win19]}}")
	if err := s.setPolicy(ctx, migrate); err != nil {
		return err
	}
	dipped, err := s.readyPodsDuring(ctx, func() error {
		// The status is 1, since not every workload moves. Where the pods end up is checked below.
		if err := s.showPlugin(ctx, "move", "-A", "--yes", "--keep-going", "--soak", "2s"); !errors.As(err, new(*exec.ExitError)) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	after, err := s.deploy(ctx, fleetNamespace, nil)
	if err != nil {
		return err
	}
	printTable("STEP", section{"before", before}, section{"after", after})
	if err := checkMove(after, dipped); err != nil {
		return err
	}
	fmt.Println("\nNo workload ever had fewer Ready pods than its replicas.")
	return s.showPlugin(ctx, "report", "--group-by", "team")
}

func checkMove(after []result, dipped sets.Set[string]) error {
	if len(dipped) > 0 {
		return fmt.Errorf("%s lost a Ready pod", strings.Join(sets.List(dipped), ", "))
	}
	for _, r := range after {
		shouldMove := !slices.Contains([]string{"crm", "invoices"}, r.workload)
		if hasMoved := r.node == newNode; !r.started || hasMoved != shouldMove {
			return fmt.Errorf("a pod of %s should not be as it is, on %s", r.workload, r.node)
		}
	}
	return nil
}

// readyPodsDuring watches the fleet's pods while something runs, and returns the workloads that ever had too few Ready.
func (s *stage) readyPodsDuring(ctx context.Context, run func() error) (sets.Set[string], error) {
	pods := s.cluster.Clientset.CoreV1().Pods(fleetNamespace)
	first, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	events, err := pods.Watch(ctx, metav1.ListOptions{ResourceVersion: first.ResourceVersion})
	if err != nil {
		return nil, err
	}
	ready := map[string]sets.Set[string]{}
	for _, w := range oldFleet() {
		ready[w.name] = sets.New[string]()
	}
	count := func(pod *corev1.Pod) {
		if podspec.ShouldRun(pod) && podspec.IsReady(pod) {
			ready[pod.Labels["app"]].Insert(pod.Name)
		} else {
			ready[pod.Labels["app"]].Delete(pod.Name)
		}
	}
	for i := range first.Items {
		count(&first.Items[i])
	}
	ran := make(chan error, 1)
	go func() {
		defer events.Stop()
		ran <- run()
	}()
	dipped := sets.New[string]()
	for event := range events.ResultChan() {
		if pod, isPod := event.Object.(*corev1.Pod); isPod {
			count(pod)
		}
		for _, w := range oldFleet() {
			if len(ready[w.name]) < int(w.replicas) {
				dipped.Insert(w.name)
			}
		}
	}
	return dipped, <-ran
}
