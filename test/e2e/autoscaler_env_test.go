//go:build autoscaler

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/simnode"
)

// karpenter is the real one, over the simulated machines of test/tools/karpenter.
type karpenter struct {
	*env
	mu sync.Mutex
	// machines holds the instance type of each node that it has ever started, such as windows10.0.20348-amd64-2cpu.
	machines map[string]string
}

func (e *env) startKarpenter() *karpenter {
	k := &karpenter{env: e, machines: map[string]string{}}
	program := filepath.Join(fixture.Must(process.Tool(e.t.Context(), "karpenter")), "karpenter")
	running := fixture.Must(process.Start(filepath.Join(e.Dir, "karpenter.log"), []string{"KUBECONFIG=" + e.Kubeconfig}, program))
	var kubelets sync.WaitGroup
	e.t.Cleanup(func() {
		running.Kill()
		kubelets.Wait()
		if log := running.Log(); e.t.Failed() {
			e.t.Log("Karpenter's log ends:\n", log[max(0, len(log)-6000):])
		}
	})
	e.must(running.Await(e.t.Context(), func(ctx context.Context) error {
		_, _, err := e.RunKubectl(ctx, "get", "nodepools,kwoknodeclasses")
		return err
	}))
	kubelets.Go(func() { wait.UntilWithContext(e.t.Context(), k.adoptNodes, 200*time.Millisecond) })
	return k
}

// adoptNodes leaves what fails to its next round.
func (k *karpenter) adoptNodes(ctx context.Context) {
	var nodes corev1.NodeList
	_ = k.Client.List(ctx, &nodes, client.HasLabels{"karpenter.sh/nodepool"})
	for _, node := range nodes.Items {
		k.mu.Lock()
		k.machines[node.Name] = node.Labels[corev1.LabelInstanceTypeStable]
		k.mu.Unlock()
		_ = k.fleet.Adopt(ctx, &node)
	}
}

func (k *karpenter) started() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Values(k.machines))
}

// nodeClass sets the build of a pool's machines, as an AMI family does on EKS.
func (k *karpenter) nodeClass(pool, build string) {
	k.kubectl("apply", "-f", k.file(fmt.Sprintf(
		`{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: %s, labels: {%s: %q}}}`, pool, corev1.LabelWindowsBuild, build)))
}

// pool makes a NodePool, with one more line of spec. Nothing is consolidated, so that only drift replaces a node.
func (k *karpenter) pool(name, build, spec string) {
	k.nodeClass(name, build)
	k.kubectl("apply", "-f", k.file(fmt.Sprintf(`
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  disruption: {consolidateAfter: Never, budgets: [{nodes: 100%%}]}
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: %[1]s}
      requirements: []
  %[2]s`, name, spec)))
	k.kubectl("wait", "nodepool/"+name, "--for=condition=Ready", "--timeout=3m")
}

// hostsOf describes an app's pods, such as "Running 10.0.20348", "Running arm64" or "Pending".
func (k *karpenter) hostsOf(app string) func() []string {
	return func() (states []string) {
		for _, pod := range k.pods(app) {
			if started, _ := simnode.Started(&pod); !started {
				states = append(states, "Pending")
				continue
			}
			labels := get[corev1.Node](k.env, "", pod.Spec.NodeName).Labels
			states = append(states, "Running "+cmp.Or(labels[corev1.LabelWindowsBuild], labels[corev1.LabelArchStable]))
		}
		return states
	}
}

func ofBuild(build string) OmegaMatcher { return HavePrefix("windows" + build) }

func requests(cpu string) string {
	return "spec: {containers: [{resources: {requests: {cpu: " + cpu + "}}}]}"
}
