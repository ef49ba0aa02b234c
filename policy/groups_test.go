package policy_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	. "github.com/winfit/winfit/test/support/fixture"
)

func TestTimestampsInTaintsSplitNoGroup(t *testing.T) {
	for key, groups := range map[string]int{
		"ToBeDeletedByClusterAutoscaler": 1, "DeletionCandidateOfClusterAutoscaler": 1, "aws-node-termination-handler/spot-itn": 1, "dedicated": 20,
	} {
		var tainted nodes
		for i := range 20 {
			tainted = append(tainted, Node(fmt.Sprint("2022-", i), Taint(key, fmt.Sprint(1_790_000_000+i))))
		}
		NewWithT(t).Expect(Cluster("", tainted...).Groups(Pod(""))).To(HaveLen(groups), key)
	}
}
