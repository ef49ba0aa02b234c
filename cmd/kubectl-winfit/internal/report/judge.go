package report

import (
	"cmp"
	"slices"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (s *subject) judge(moved *cluster.Snapshot, to platform.Build) Item {
	item := Item{Ref: s.owner.Ref, ImageBuilds: s.imageBuilds(), RunsOn: s.hostBuilds()}
	if len(s.unread) > 0 {
		first := s.unread[0]
		item.State = Unknown
		item.Message = message.Of(reason.Unreadable{Containers: []reason.Container{{Name: first.Name, ImageName: first.ImageName, Err: first.Err}}})
		return item
	}
	next := s.evaluate(moved)
	targets := next.Where(func(g verdict.Group) bool { return g.Build == to })
	closest := slices.MinFunc(targets, func(a, b verdict.Group) int { return cmp.Compare(len(hindrances(a)), len(hindrances(b))) })
	if !closest.Fits() {
		item.Rebuild = s.toRebuild(&next, targets)
	}
	switch {
	case len(item.Rebuild) > 0:
		item.State = NeedsRebuild
	case len(hindrances(closest)) > 0:
		item.State = NeedsEdit
		item.Edit = edits(&next, hindrances(closest))
	case s.isDone(to):
		item.State = Done
	case closest.Doubt != nil:
		item.State = Unknown
		item.Message = message.Of(closest.Doubt)
	case s.namesNoBuild():
		item.State = Unknown
		item.Message = "an image names no Windows build; set its os.version, or list it in the policy's images"
	default:
		item.State = Ready
		item.Message = takenOver(&next.Decision)
	}
	if next.Verdict == verdict.MayNotStart && (item.State == Ready || item.State == Done) && item.Message == "" {
		item.Message = "while other nodes remain, it may land on one that cannot start it; see kubectl winfit audit"
	}
	return item
}

func (s *subject) namesNoBuild() bool {
	return !podspec.IsHostProcess(s.owner.Next.Pod) && slices.ContainsFunc(s.read, func(c policy.Container) bool {
		return slices.ContainsFunc(c.Image.Entries, func(e platform.Entry) bool { return e.OS == platform.Windows && e.Build == 0 })
	})
}

// toRebuild returns the images that no node of the new build runs, under the isolation that the pod must have.
func (s *subject) toRebuild(next *verdict.Result, targets []verdict.Group) (images []string) {
	config := s.today.Cluster.Config()
	host := targets[0].Platform
	builds := config.Compatibility().Runs(host.Build)
	if class := s.today.Cluster.Undo(s.owner.Next.Pod).Spec.RuntimeClassName; next.Decision.NeedsVM || class != nil && policy.IsolationOf(*class) == v1alpha1.IsolationHyperV {
		builds = []platform.Build{host.Build}
		for _, inVM := range config.ClassesOf(policy.Host{Platform: host, HyperV: true})[1:] {
			builds = append(builds, inVM.ImageBuilds...)
		}
	}
	for _, container := range s.read {
		image := container.Image
		if podspec.IsHostProcess(s.owner.Next.Pod) {
			image = image.ForHostProcess()
		}
		runs := slices.ContainsFunc(targets, func(g verdict.Group) bool { _, found := image.Find(platform.Windows, g.Arch, builds); return found })
		if !runs && !slices.Contains(images, container.ImageName) {
			images = append(images, container.ImageName)
		}
	}
	return images
}
