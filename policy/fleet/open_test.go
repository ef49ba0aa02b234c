package fleet_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestWhichNodesAreOpen(t *testing.T) {
	plain := Pod("")
	daemon := Pod("metadata: {ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]}")
	tolerant := Pod("spec: {tolerations: [{operator: Exists}]}")
	for name, c := range map[string]struct {
		node *corev1.Node
		pod  *corev1.Pod
		open bool
	}{
		"a Ready node":                   {Node("2022"), plain, true},
		"a lasting taint closes nothing": {Node("2022", Taint("db", "yes")), plain, true},
		"not Ready":                      {Node("2022", NotReady), tolerant, false},
		"cordoned":                       {Node("2022", Cordoned), plain, false},
		"cordoned, with no taint yet":    {Overlay(Node("2022"), "spec: {unschedulable: true}"), plain, false},
		"cordoned, and tolerated":        {Node("2022", Cordoned), tolerant, true},
		"cordoned, for a DaemonSet":      {Node("2022", Cordoned), daemon, true},
		"being removed, for a DaemonSet": {Node("2022", Taint("karpenter.sh/disrupted", "")), daemon, false},
		"starting":                       {Node("2022", Taint("startup-taint.cluster-autoscaler.kubernetes.io/cni", "")), plain, false},
		"about to be reclaimed":          {Node("2022", Taint("aws-node-termination-handler/spot-itn", "")), plain, false},
	} {
		NewWithT(t).Expect(fleet.IsOpen(c.node, c.pod)).To(Equal(c.open), name)
	}
}
