package report

import (
	"path"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/plan"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// HasHosts reports whether a cluster has a node or a declared pool of a build.
func HasHosts(snapshot *cluster.Snapshot, build platform.Build) bool {
	return slices.ContainsFunc(snapshot.Cluster.Platforms(), func(p platform.Platform) bool { return p.Build == build })
}

// afterMove returns the cluster with nodes of a build, and a policy that allows no other.
// So what holds a workload back there is its own doing, and not the admin's.
func afterMove(today *cluster.Snapshot, to platform.Build) (*cluster.Snapshot, error) {
	change := plan.Change{Policy: today.Cluster.Config().Spec().DeepCopy()}
	change.Policy.Builds = &v1alpha1.Builds{Allow: []v1alpha1.Build{{IntOrString: intstr.FromString(to.Version())}}}
	for i := range change.Policy.Rules {
		change.Policy.Rules[i].Builds = nil
	}
	if !HasHosts(today, to) {
		// Nobody has described the new nodes, so a label that seems to name an old pool or release is not counted on.
		namesPool := regexp.MustCompile(`(?i)pool|group`)
		namesRelease := regexp.MustCompile(`(?i)(^|\D)(20(16|19|22|25)|win?(16|19|22|25)|17763|20348|26100)(\D|$)`)
		change.AddBuilds = []platform.Build{to}
		change.Drops = func(key, value string) bool {
			return namesPool.MatchString(path.Base(key)) || namesRelease.MatchString(value)
		}
	}
	moved, err := change.Apply(today)
	if err != nil {
		return nil, err
	}
	moved.Answers = today.Answers
	return moved, nil
}
