package report

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Target is the nodes that workloads are to move to.
type Target struct {
	Build platform.Build
	// From keeps only the workloads that depend on that build. Zero keeps all.
	From platform.Build
	// Added describes nodes of that build that do not exist yet. It is nil if the cluster's own are all that count.
	Added *nodespec.Description
}

// afterMove returns the cluster with the target's nodes, and a policy that allows no other build.
// So what holds a workload back there is its own doing, and not the admin's.
func afterMove(today *cluster.Snapshot, target Target) (*cluster.Snapshot, error) {
	change := cluster.Change{Policy: today.Cluster.Config().Spec().DeepCopy()}
	change.Policy.Builds = &v1alpha1.Builds{Allow: []v1alpha1.Build{{IntOrString: intstr.FromString(target.Build.Version())}}}
	for i := range change.Policy.Rules {
		change.Policy.Rules[i].Builds = nil
	}
	if target.Added != nil {
		change.AddBuilds = []platform.Build{target.Build}
		change.Added = *target.Added
	}
	moved, err := change.Apply(today)
	if err != nil {
		return nil, err
	}
	moved.Answers = today.Answers
	return moved, nil
}
