package command_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/registrytest"
)

// BenchmarkAudit runs the whole command, offline, on 500 nodes.
func BenchmarkAudit(b *testing.B) {
	registry := startRegistry(b, registrytest.Setup{})
	for _, workloads := range []int{1_000, 10_000} {
		var cluster strings.Builder
		cluster.WriteString(policyFor(registry))
		for i := range 500 {
			node := fixture.Node(fmt.Sprint([]string{"linux", "2022", "2025"}[i%3], "-", i), fixture.Label("pool", fmt.Sprint("p", i%20)))
			fmt.Fprintf(&cluster, "---\napiVersion: v1\nkind: Node\n%s", fixture.Must(yaml.Marshal(node)))
		}
		for i := range workloads {
			fmt.Fprintf(&cluster, "---\napiVersion: apps/v1\nkind: %s\nmetadata: {name: w%d, namespace: n%d}\nspec: {template: {spec: {nodeSelector: {pool: p%d}, containers: [{name: a, image: %q}]}}}\n",
				[]string{"Deployment", "StatefulSet", "Deployment", "DaemonSet"}[i%4], i, i/50, i%20, []string{"legacy/crm:4", "apps/shop:7", "apps/api:3"}[i%3])
		}
		b.Run(fmt.Sprint("workloads=", workloads), func(b *testing.B) {
			for b.Loop() {
				var out strings.Builder
				run([]string{"audit", "-A", "--cluster=-"}, genericiooptions.IOStreams{In: strings.NewReader(cluster.String()), Out: &out, ErrOut: io.Discard})
				if !strings.Contains(out.String(), fmt.Sprintf(" of %d workloads", workloads)) {
					b.Fatal("the audit did not cover every workload")
				}
			}
		})
	}
}
