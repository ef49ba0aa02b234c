package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/registrytest"
	"github.com/winfit/winfit/test/support/simnode"
)

const imagePrefix = "registry.example.com/"

type image struct {
	name, holds string
	content     remote.Taggable
}

func images() []image {
	return []image{
		{"api:3", "linux", registrytest.Index(registrytest.Linux, "linux/arm64")},
		{"crm:4", "2019", registrytest.Index(registrytest.WS2019)},
		{"crm:5", "2019, 2022", registrytest.Index(registrytest.WS2019, registrytest.WS2022)},
		{"billing:1", "2019 (no index)", registrytest.Single(registrytest.WS2019)},
		{"ledger:9", "2019, 2022", registrytest.Index(registrytest.WS2019, registrytest.WS2022)},
		{"shop:7", "2022", registrytest.Index(registrytest.WS2022)},
		{"portal:2", "2025", registrytest.Index(registrytest.WS2025)},
		{"agent:5", "linux, 2019, 2022", registrytest.Index(registrytest.Linux, registrytest.WS2019, registrytest.WS2022)},
		{"ancient:1", "2016", registrytest.Index(registrytest.WS2016)},
		{"windows/nanoserver:ltsc2019", "2019", registrytest.Index(registrytest.WS2019)},
		{"windows/nanoserver:ltsc2022", "2022", registrytest.Index(registrytest.WS2022)},
		{"windows/nanoserver:ltsc2025", "2025", registrytest.Index(registrytest.WS2025)},
	}
}

type workload struct {
	name, team, image     string
	replicas              int32
	annotations, selector map[string]string
}

func workloads() []workload {
	return []workload{
		{name: "api", image: "api:3", replicas: 2},
		{name: "billing", image: "billing:1", replicas: 2},
		{name: "crm", image: "crm:4", replicas: 2},
		{name: "portal", image: "portal:2", replicas: 2},
		{name: "shop", image: "shop:7", replicas: 2},
	}
}

func (w workload) deployment(namespace string) *appsv1.Deployment {
	labels := map[string]string{"app": w.name}
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: w.name, Labels: map[string]string{"team": w.team}},
		Spec: appsv1.DeploymentSpec{Replicas: &w.replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: w.annotations},
			Spec: corev1.PodSpec{
				NodeSelector: w.selector,
				Containers:   []corev1.Container{{Name: w.name, Image: imagePrefix + w.image, ReadinessProbe: probe}},
			},
		}},
	}
}

// result is what became of one pod.
type result struct {
	workload, holds, node, class, whyNot string
	started                              bool
}

// deploy creates Deployments, and waits until every pod of the namespace has started or failed to.
func (s *stage) deploy(ctx context.Context, namespace string, workloads []workload) (results []result, err error) {
	if err := s.cluster.CreateNamespace(ctx, namespace, nil); err != nil {
		return nil, err
	}
	for _, w := range workloads {
		if err := s.cluster.Client.Create(ctx, w.deployment(namespace)); err != nil {
			return nil, err
		}
	}
	err = process.Await(ctx, "the pods in "+namespace, func(ctx context.Context) (err error) {
		results, err = s.results(ctx, namespace)
		return err
	})
	return results, err
}

func (s *stage) results(ctx context.Context, namespace string) ([]result, error) {
	var deployments appsv1.DeploymentList
	var pods corev1.PodList
	for _, list := range []client.ObjectList{&deployments, &pods} {
		if err := s.cluster.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
	}
	wanted := 0
	for _, deployment := range deployments.Items {
		wanted += int(*deployment.Spec.Replicas)
	}
	var results []result
	for _, pod := range pods.Items {
		r := result{workload: pod.Labels["app"], node: pod.Spec.NodeName, class: *cmp.Or(pod.Spec.RuntimeClassName, new("-"))}
		for _, image := range images() {
			if imagePrefix+image.name == pod.Spec.Containers[0].Image {
				r.holds = image.holds
			}
		}
		r.started, r.whyNot = simnode.Started(&pod)
		if pod.DeletionTimestamp == nil && (r.started || r.whyNot != "") {
			results = append(results, r)
		}
	}
	if len(results) != wanted {
		return nil, fmt.Errorf("%d of %d have started or failed", len(results), wanted)
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Or(cmp.Compare(a.workload, b.workload), cmp.Compare(a.node, b.node)) })
	return results, nil
}

func started(results []result) int {
	return len(slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !r.started }))
}

type section struct {
	title   string
	results []result
}

func printTable(heading string, sections ...section) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "\n%s\tWORKLOAD\tIMAGE HOLDS\tNODE\tCLASS\tSTARTED\n", heading)
	for _, section := range sections {
		for _, r := range section.results {
			outcome := "yes"
			if !r.started {
				outcome = "no, " + r.whyNot
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", section.title, r.workload, r.holds, r.node, r.class, outcome)
		}
	}
}
