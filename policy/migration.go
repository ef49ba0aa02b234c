package policy

import (
	"slices"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/internal/choice"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// underMigration returns the examination with the builds and the takeOver that the policy's migration gives the pod.
func (x *Examination) underMigration(answers Answers) *Examination {
	if !x.isMigrated(answers) {
		return x
	}
	to := x.settings.Migration.To
	mark := intent.MarkOf(x.pod.Annotations)
	unmoved := *x
	// An earlier move took the pod's old selectors off, and their nodes may have gone since.
	if mark != 0 && mark != to {
		unmoved.settings = x.settings.WithMigrationTakeOver()
	}
	if !x.settings.Builds.Allows(to) {
		return unmoved.inCase(reason.HeldBack)
	}
	if mark == to {
		if marked := x.inCase(reason.MarkedToMove).withMigrationTakeOver(); marked.hasUsableNodes(answers) {
			return marked
		}
	}
	unmoved.markIgnored = x.whyMarkIsIgnored(answers)

	// A pod that lost its selectors in order to move must not fit the old nodes for that, when the webhook is called again.
	hasMoved := x.movedTo == to.Version()
	stays := unmoved.inCase(reason.StaysBehind)
	if !hasMoved && stays.hasLastingNodes(answers) {
		return stays
	}
	moves := unmoved.inCase(reason.NoOldNode)
	for _, way := range []*Examination{moves, moves.withMigrationTakeOver()} {
		if way.hasUsableNodes(answers) {
			return way
		}
	}
	return unmoved.inCase(reason.NoNodeAtAll)
}

// isMigrated spares Linux pods, which are most, the cost of the cases.
func (x *Examination) isMigrated(answers Answers) bool {
	if x.settings.Migration.To == 0 || x.Skipped() {
		return false
	}
	return x.mayTakeOver || choice.OSOf(x.input(answers)).Name == platform.Windows
}

// inCase returns the examination with the builds that one case of the migration allows.
func (x *Examination) inCase(c reason.MigrationCase) *Examination {
	next := *x
	next.migration = reason.Migration{To: x.settings.Migration.To, Case: c}
	if next.migration.Moves() {
		next.settings.Builds = compiled.Builds{Allow: []platform.Build{next.migration.To}}
	} else if c == reason.StaysBehind {
		next.settings.Builds.Except = next.migration.To
	}
	return &next
}

func (x *Examination) withMigrationTakeOver() *Examination {
	next := *x
	next.settings = x.settings.WithMigrationTakeOver()
	return &next
}

// usableNodes returns those that could start the pod, once it has lost what its takeOver allows.
func (x *Examination) usableNodes(answers Answers) []fleet.Group {
	in := x.freed(answers).input(answers)
	// A selector for the old build may have outlived the image that it was written for.
	if x.mayTakeOver && in.Intent.Declared.BySelector {
		in.Intent.Declared = reason.DeclaredBuild{}
	}
	return choice.UsableGroups(in)
}

func (x *Examination) hasUsableNodes(answers Answers) bool { return len(x.usableNodes(answers)) > 0 }

// hasLastingNodes counts a node that is not Ready, so that a reboot moves nothing.
func (x *Examination) hasLastingNodes(answers Answers) bool {
	devices := podspec.RequestedDevices(x.pod)
	offers := func(g fleet.Group) bool { return g.Offers(devices...) }
	// Devices tell nothing if no node reports them, as a declared pool does not.
	needsDevices := len(devices) > 0 && slices.ContainsFunc(x.cluster.Groups(x.pod), offers)
	return slices.ContainsFunc(x.usableNodes(answers), func(g fleet.Group) bool {
		if g.Declared {
			return true
		}
		if needsDevices && !offers(g) {
			return false
		}
		return !nodespec.IsLeaving(g.Sample)
	})
}

// whyMarkIsIgnored is for a pod that its mark has not moved. It returns nil if it has none, or that of an earlier move.
func (x *Examination) whyMarkIsIgnored(answers Answers) reason.Reason {
	value, isMarked := x.pod.Annotations[v1alpha1.MoveToAnnotation]
	mark := intent.MarkOf(x.pod.Annotations)
	if isMarked && mark == 0 {
		return reason.BadMark{Value: value}
	}
	if mark != x.settings.Migration.To {
		return nil
	}
	why := reason.MarkIgnored{To: mark}
	hosts := x.cluster.HostsOfBuild(mark)
	wasLookedUp := x.mayTakeOver || x.intent().Declared.Build == 0
	if len(hosts) > 0 && wasLookedUp {
		images, _ := x.cluster.Config().Images(x.pod, answers)
		why.Unfit.Containers = x.cluster.Config().NeedingRebuild(images, hosts, x.Isolation())
	}
	return why
}
