package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

// decisions times the pure decision, where no network can hide its growth.
func (b *bench) decisions(context.Context) error {
	const rounds, pods = 9, 10_000
	clusters := map[int]*policy.Cluster{}
	for _, size := range []int{50, 5000} {
		nodes := make([]*corev1.Node, size)
		for i := range nodes {
			nodes[i] = realisticNode(i)
			nodes[i].Status.Images = nil
		}
		clusters[size] = fixture.Cluster("", nodes...)
	}
	// Every fourth node, from the third on, is of 2022.
	for _, kind := range []struct {
		name  string
		steer func(spec *corev1.PodSpec, node int)
	}{
		{"no selector", func(*corev1.PodSpec, int) {}},
		{"a pool selector", func(spec *corev1.PodSpec, node int) { spec.NodeSelector = map[string]string{"pool": poolName(node)} }},
		{"a tied node", func(spec *corev1.PodSpec, node int) { spec.NodeName = nodeName(node) }},
	} {
		took := map[int][]float64{}
		for round := range rounds {
			for size, cluster := range clusters {
				unseen := make([]*corev1.Pod, pods)
				for i := range unseen {
					unseen[i] = &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: fmt.Sprint("c-", round, "-", i), Image: "index:2022"}}}}
					kind.steer(&unseen[i].Spec, 2+4*(i%(size/4)))
				}
				microseconds, err := timeDecisions(cluster, unseen)
				if err != nil {
					return err
				}
				took[size] = append(took[size], microseconds)
			}
		}
		b.report.ratio("Decision with "+kind.name+", 5,000 / 50 nodes", took[5000], took[50], "µs", 1.5)
	}
	return nil
}

func timeDecisions(cluster *policy.Cluster, pods []*corev1.Pod) (microseconds float64, err error) {
	answers := fixture.Answers([]string{"index:2022"})
	runtime.GC()
	began := time.Now()
	for _, pod := range pods {
		if d := cluster.Examine(pod, nil).Decide(answers); d.Outcome != v1alpha1.Placed || d.Pod.Spec.RuntimeClassName == nil {
			return 0, fmt.Errorf("a wrong decision: %s", d.Message())
		}
	}
	return float64(time.Since(began).Microseconds()) / float64(len(pods)), nil
}
