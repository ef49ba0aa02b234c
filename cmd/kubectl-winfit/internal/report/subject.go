package report

import (
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
)

// subject is a workload as it is today.
type subject struct {
	today *cluster.Snapshot
	owner *cluster.Owner
	// images and unresolved are its containers, by whether their image is known.
	images, unresolved podimages.Containers
	// hosts has one for each of its pods. That of an unscheduled pod is zero.
	hosts []compiled.Host
}

func newSubject(today *cluster.Snapshot, owner *cluster.Owner) *subject {
	s := &subject{today: today, owner: owner}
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
	next := s.evaluate(s.today)
	usable := next.Where(verdict.Group.MayUse)
	return len(usable) == 0 || slices.ContainsFunc(usable, func(g verdict.Group) bool { return g.OS == platform.Windows })
}

// isDone leaves out a DaemonSet's pods on Linux, which will never move.
func (s *subject) isDone(to platform.Build) bool {
	isElsewhere := func(host compiled.Host) bool {
		staysOnLinux := host.OS == platform.Linux && s.owner.Next.Kind.OnEachNode()
		return host.Build != to && !staysOnLinux
	}
	return s.runsOn(platform.Windows) && !slices.ContainsFunc(s.hosts, isElsewhere)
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
