package report

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
)

// subject is a workload as it is today.
type subject struct {
	today  *cluster.Snapshot
	owner  *cluster.Owner
	target rollout.Target
	// next is what its next pods meet today.
	next func() verdict.Result
	// images and unresolved are its containers, by whether their image is known.
	images, unresolved podimages.Containers
	// hosts has one for each of its pods. That of an unscheduled pod is zero.
	hosts []compiled.Host
}

func newSubject(today *cluster.Snapshot, owner *cluster.Owner, to platform.Build) *subject {
	s := &subject{today: today, owner: owner, target: today.Target(to)}
	s.next = sync.OnceValue(func() verdict.Result { return s.evaluate(today) })
	s.images, s.unresolved = today.Evaluator(owner.Namespace).Images(owner.Next.Pod)
	for _, pod := range owner.Pods {
		host, _ := today.Cluster.Host(pod.Spec.NodeName)
		s.hosts = append(s.hosts, host)
	}
	return s
}

func (s *subject) evaluate(in *cluster.Snapshot) verdict.Result {
	evaluator := in.Evaluator(s.owner.Namespace)
	evaluator.AssumeEnforce = true
	return evaluator.Evaluate(s.owner.Next)
}

func (s *subject) runsOn(os platform.OS) bool {
	return slices.ContainsFunc(s.hosts, func(host compiled.Host) bool { return host.OS == os })
}

// isForWindows goes by what the workload and its images say, then by where its pods run, then by where new ones would. In doubt it is true.
func (s *subject) isForWindows() bool {
	os := s.today.Evaluator(s.owner.Namespace).OSOf(s.owner.Next.Pod)
	switch {
	case os.Name != "" && !os.IsChosen:
		return os.Name == platform.Windows
	case os.Clash != nil:
		return len(s.images.Lacking(platform.Windows)) < len(s.images)
	case s.runsOn(platform.Windows):
		return true
	case os.IsChosen:
		return os.Name == platform.Windows
	case s.runsOn(platform.Linux):
		return false
	}
	next := s.next()
	usable := next.Where(verdict.Group.MayUse)
	return len(usable) == 0 || slices.ContainsFunc(usable, func(g verdict.Group) bool { return g.OS == platform.Windows })
}

// dependsOn reports whether the workload has a pod on a build, or could start on no other. Every workload depends on zero.
func (s *subject) dependsOn(build platform.Build) bool {
	if build == 0 || slices.ContainsFunc(s.hosts, func(host compiled.Host) bool { return host.Build == build }) {
		return true
	}
	next := s.next()
	fitting := next.Where(verdict.Group.Fits)
	if len(fitting) == 0 {
		return slices.Contains(s.images.Builds(), build)
	}
	return !slices.ContainsFunc(fitting, func(g verdict.Group) bool { return g.Build != build })
}

// pods leaves out those of a DaemonSet on other nodes than the new ones: they never move, and go with their nodes.
func (s *subject) pods() []*corev1.Pod {
	if !s.owner.Next.Kind.OnEachNode() {
		return s.owner.AllPods()
	}
	return slices.DeleteFunc(s.owner.AllPods(), func(pod *corev1.Pod) bool {
		return s.target.BuildOf(cmp.Or(pod.Spec.NodeName, podspec.TiedNode(pod))) != s.target.Build
	})
}

// ableBuilds returns those that run all its images, of the cluster's builds, the new one and the images' own.
func (s *subject) ableBuilds() []string {
	if len(s.unresolved) > 0 {
		return namesOf(nil)
	}
	builds := slices.Concat(s.today.BuildsBeside(s.target.Build), s.images.Builds(), []platform.Build{s.target.Build})
	return namesOf(slices.DeleteFunc(builds, func(build platform.Build) bool {
		runs := s.today.Cluster.Config().Compatibility().Runs(build)
		return !s.images.AllRun(platform.Windows, platform.AMD64, runs) && !s.images.AllRun(platform.Windows, platform.ARM64, runs)
	}))
}

// isAllOnTarget reports whether it has pods, and all are on the new build, Ready or not.
func (s *subject) isAllOnTarget() bool {
	return s.target.HoldsAll(rollout.Current(s.owner.Next.Kind, s.pods()))
}

func (s *subject) hostBuilds() []string {
	var builds []platform.Build
	for _, host := range s.hosts {
		builds = append(builds, host.Build)
	}
	return namesOf(builds)
}

func namesOf(builds []platform.Build) []string {
	slices.Sort(builds)
	names := []string{}
	for _, build := range slices.Compact(builds) {
		if build != 0 {
			names = append(names, build.String())
		}
	}
	return names
}
