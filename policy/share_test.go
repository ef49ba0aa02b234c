package policy_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy/workload"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestAWorkloadKeepsItsPosition(t *testing.T) {
	// This is from the first four bytes of the SHA-256 of team/shop. An upgrade must not move a canary.
	const position = 5
	cluster := Cluster("rules: [{name: r, percent: 0}]")
	owned := func(kind, name, labels string) string {
		return fmt.Sprintf("metadata: {generateName: x-, labels: {%s}, ownerReferences: [{kind: %s, name: %s, controller: true}]}", labels, kind, name)
	}
	for _, overlay := range []string{
		owned("ReplicaSet", "shop-5d8f7c9b64", "pod-template-hash: 5d8f7c9b64"), owned("ReplicaSet", "shop-7b6c", "rollouts-pod-template-hash: 7b6c"),
		owned("ReplicaSet", "shop", ""), owned("StatefulSet", "shop", ""), owned("Job", "shop-29971200", ""), owned("Job", "shop", ""),
		owned("ReplicationController", "shop-3", "deploymentconfig: shop"), "metadata: {generateName: shop-}", "metadata: {name: shop}",
		owned("Job", "shop-x7k2p", "scaledjob.keda.sh/name: shop"), owned("EphemeralRunner", "shop-5k-runner-9d", "actions.github.com/scale-set-name: shop"),
	} {
		NewWithT(t).Expect(cluster.Examine(Pod(overlay), nil).Settings().Position).To(BeEquivalentTo(position), overlay)
	}
	for _, kind := range []workload.Kind{workload.Deployment, workload.CronJob} {
		NewWithT(t).Expect(cluster.Examine(workload.New(kind, "team", "shop", Pod("")).Pod, nil).Settings().Position).To(BeEquivalentTo(position))
	}
	NewWithT(t).Expect(cluster.Examine(Pod(owned("Job", "shop-2", "")), nil).Settings().Position).NotTo(BeEquivalentTo(position))
}

func TestSharesAreNested(t *testing.T) {
	cluster, matched := Cluster("rules: [{name: none, percent: 0}, {name: first, percent: 10}, {name: next, percent: 30}, {name: all, percent: 100}]"), map[string]int{}
	for i := range 5000 {
		matched[cluster.Examine(Pod(fmt.Sprintf("metadata: {name: app-%d}", i)), nil).Settings().Rule]++
	}
	NewWithT(t).Expect(matched).To(And(HaveLen(3), HaveKeyWithValue("first", BeNumerically("~", 500, 75)), HaveKeyWithValue("next", BeNumerically("~", 1000, 100))))
}
