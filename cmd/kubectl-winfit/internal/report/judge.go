package report

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
)

// judge gives a workload its state, in the cluster as it would be after the move.
func (s *subject) judge(moved *cluster.Snapshot) Item {
	item := Item{
		Ref: s.owner.Ref, Owner: s.owner, ImageBuilds: namesOf(s.images.Builds()), RunsOn: s.hostBuilds(), CanRunOn: s.ableBuilds(),
		HelmRelease: s.owner.Top().Metadata.Annotations["meta.helm.sh/release-name"], HeldBy: s.heldBy(),
	}
	if len(s.unresolved) > 0 {
		item.State = Unknown
		item.Message = message.Of(reason.Unreadable{Containers: s.unresolved[:1]})
	} else {
		s.judgeByImages(&item, moved)
	}
	s.noteTakeOver(&item, moved, s.target.Build)
	return item
}

func (s *subject) judgeByImages(item *Item, moved *cluster.Snapshot) {
	evaluator := moved.Evaluator(s.owner.Namespace)
	next := s.evaluate(moved)
	target := s.decisiveTarget(evaluator, next.Where(func(g verdict.Group) bool { return g.Build == s.target.Build }))
	if !target.Fits() {
		item.Rebuild = evaluator.NeedingRebuild(s.owner.Next.Pod, moved.Cluster.HostsOfBuild(s.target.Build)).ImageNames()
	}
	// Pods that run there outrank a doubt.
	isProven := s.isAllOnTarget()
	buildless := evaluator.NamingNoBuild(s.owner.Next.Pod)
	switch {
	case len(buildless) > 0 && !isProven:
		item.State = Unknown
		item.Message = message.NoBuildToGoBy(buildless)
		return
	case len(item.Rebuild) > 0:
		item.State = NeedsRebuild
		item.listBlockers(&next, target.Blockers(), basesFor(moved, &next, s.target.Build))
	case len(target.Blockers()) > 0:
		item.State = NeedsEdit
		item.listBlockers(&next, target.Blockers(), "")
	case target.Doubt != nil && !isProven:
		item.State = Unknown
		item.Message = message.Of(target.Doubt)
	default:
		s.judgeByPods(item)
		item.Message = message.Join(item.Message, otherNodesWarning(&next))
	}
	item.Message = message.Join(item.Message, message.Join(moved.Assumptions(s.owner, &next)...))
}

// decisiveTarget returns the nodes of the new build that a workload is closest to running on.
// A DaemonSet goes to all that it selects, so for it one that fails comes first.
func (s *subject) decisiveTarget(evaluator verdict.Evaluator, targets []verdict.Group) verdict.Group {
	if !s.owner.Next.Kind.OnEachNode() {
		return verdict.Closest(targets, verdict.Group.Blockers)[0]
	}
	if i := slices.IndexFunc(targets, verdict.Group.Fails); i >= 0 {
		return targets[i]
	}
	// Its verdict does not try the images on a pool that has no node.
	able := slices.DeleteFunc(slices.Clone(targets), func(g verdict.Group) bool {
		return g.Declared && len(evaluator.NeedingRebuild(s.owner.Next.Pod, []compiled.Host{g.Host})) > 0
	})
	if len(able) == 0 {
		return targets[0]
	}
	return verdict.Closest(able, verdict.Group.Blockers)[0]
}

func otherNodesWarning(next *verdict.Result) string {
	if next.Verdict != verdict.MayNotStart {
		return ""
	}
	return "while other nodes remain, it may land on one that cannot start it; see kubectl winfit audit"
}

// noteTakeOver is for a workload that would not start without a takeOver, today or on the new build.
func (s *subject) noteTakeOver(item *Item, moved *cluster.Snapshot, to platform.Build) {
	neededIn := func(snapshot *cluster.Snapshot, on platform.Build) reason.TakenOver {
		evaluator := snapshot.Evaluator(s.owner.Namespace)
		evaluator.AssumeEnforce = true
		return evaluator.NeedsTakeOver(s.owner.Next, s.owner.Pods, on)
	}
	taken := neededIn(s.today, 0)
	if taken.IsZero() {
		taken = neededIn(moved, to)
	}
	if taken.IsZero() {
		return
	}
	item.TakenOver = taken
	item.Unpin = unpinCommand(taken)
	item.Message = message.Join(item.Message, fmt.Sprintf("it depends on winfit to take over %s; "+
		"%s ends that", text.List(message.TakenOver(taken)), item.Unpin))
}

func unpinCommand(taken reason.TakenOver) string {
	command := "kubectl winfit unpin -f FILE"
	keys := sets.KeySet(taken.NodeSelector).Insert(taken.Affinity...).Delete(corev1.LabelWindowsBuild)
	for _, key := range sets.List(keys) {
		// A pod's record can be forged, and this is meant to be pasted.
		if len(validation.IsQualifiedName(key)) == 0 {
			command += " --selector-key " + key
		}
	}
	return command
}
