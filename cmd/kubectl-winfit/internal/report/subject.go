package report

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

// subject is a workload as it is today.
type subject struct {
	today *cluster.Snapshot
	owner *cluster.Owner
	// read and unread are its containers, by whether their image is known.
	read, unread []policy.Container
	// hosts has one for each of its pods. That of an unscheduled pod is zero.
	hosts []policy.Host
}

func newSubject(today *cluster.Snapshot, owner *cluster.Owner) *subject {
	s := &subject{today: today, owner: owner}
	for _, container := range today.Cluster.Config().Containers(today.Cluster.Undo(owner.Next.Pod), today.Answers) {
		if container.Err != nil {
			s.unread = append(s.unread, container)
		} else {
			s.read = append(s.read, container)
		}
	}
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
	return slices.ContainsFunc(s.hosts, func(host policy.Host) bool { return host.OS == os })
}

// isForWindows goes by the images, then by where the pods run, then by where new ones could. In doubt it is true.
func (s *subject) isForWindows() bool {
	holdsOnly := func(os, other platform.OS) bool {
		return slices.ContainsFunc(s.read, func(c policy.Container) bool { return c.Image.Has(os) && !c.Image.Has(other) })
	}
	switch {
	case holdsOnly(platform.Windows, platform.Linux):
		return true
	case slices.ContainsFunc(s.read, func(c policy.Container) bool { return !c.Image.Has(platform.Windows) }):
		return false
	case s.runsOn(platform.Windows):
		return true
	}
	next := s.evaluate(s.today)
	linux, windows := podspec.SelectableOS(next.Pod)
	if os := next.Pod.Spec.OS; os != nil {
		return os.Name == corev1.Windows
	}
	switch {
	case linux != windows:
		return windows
	case next.Decision.OS != "" && !s.owner.Next.Kind.OnEachNode():
		return next.Decision.OS == platform.Windows
	case s.runsOn(platform.Linux):
		return false
	default:
		reached := next.Where(verdict.Group.MayUse)
		return len(reached) == 0 || slices.ContainsFunc(reached, func(g verdict.Group) bool { return g.OS == platform.Windows })
	}
}

// isDone leaves out a DaemonSet's pods on Linux, which will never move.
func (s *subject) isDone(to platform.Build) bool {
	isElsewhere := func(host policy.Host) bool {
		staysOnLinux := host.OS == platform.Linux && s.owner.Next.Kind.OnEachNode()
		return host.Build != to && !staysOnLinux
	}
	return s.runsOn(platform.Windows) && !slices.ContainsFunc(s.hosts, isElsewhere)
}

func (s *subject) imageBuilds() []string {
	var builds []platform.Build
	for _, container := range s.read {
		builds = append(builds, container.Image.Builds()...)
	}
	return namesOf(builds)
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
