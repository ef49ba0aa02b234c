// Package choice picks a pod's OS, its isolation and its class.
//
//	choice.go    the input, the result, and the steps in order
//	os.go        the OS, and the signs by which images that hold both systems go to Windows
//	linux.go     a Linux pod
//	windows.go   a Windows pod
//	fit.go       which nodes fit it, and under which isolation
//	process.go   its class under process isolation
//	affinity.go  the affinity that goes with the class for every Windows node
//	hyperv.go    its class and its VM under Hyper-V
//	unplaced.go  a Windows pod that no node fits
//	groups.go    what both systems ask of groups of nodes
//	hold.go      a pod whose affinity another webhook replaces
package choice

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Input is all that a choice depends on.
type Input struct {
	Fleet *fleet.Index
	// Pod has none of winfit's earlier work.
	Pod      *corev1.Pod
	Intent   intent.Intent
	Settings compiled.Settings
	Answers  podimages.Answers

	// Whitelist and HyperVRequired are the namespace's.
	Whitelist      podspec.Whitelist
	HyperVRequired bool
	// ForManifest is set if the placement is to be written into a manifest, which outlives today's classes.
	ForManifest bool
	// LostAffinity is set if another webhook has replaced the affinity of an earlier call.
	LostAffinity bool
}

// Choice is a decision before the mode and the policy's actions are applied.
type Choice struct {
	Outcome v1alpha1.Outcome
	Reason  reason.Reason
	// Notes follow the reason in the message.
	Notes    []reason.Reason
	Warnings []reason.Reason
	// Obstacle is why a Linux or Placed pod has no node, if it has none.
	Obstacle reason.Reason
	OS       platform.OS
	// Placement is nil if nothing about the pod is certain.
	Placement *injection.Placement
}

func conflict(os platform.OS, why reason.Reason) Choice {
	return Choice{Outcome: v1alpha1.Conflict, Reason: why, OS: os}
}

// subject is what the choices for Linux and for Windows both go by.
type subject struct {
	fleet *fleet.Index
	pod   *corev1.Pod
	// candidates are the groups that the pod selects.
	candidates []fleet.Group
	// images are those that are known. If the pod declares its build, they are made up from that.
	images, unresolved podimages.Containers
	declared           reason.DeclaredBuild
	// tiedTo is the one node that the pod can use, and isTied is set if that node exists.
	tiedTo       string
	isTied       bool
	lostAffinity bool
}

func (in *Input) subject() *subject {
	s := &subject{
		fleet: in.Fleet, pod: in.Pod, candidates: in.Fleet.SelectedBy(in.Pod),
		declared: in.Intent.Declared, tiedTo: in.Intent.TiedTo, lostAffinity: in.LostAffinity,
	}
	_, s.isTied = in.Fleet.Host(s.tiedTo)
	if s.declared.Build == 0 {
		s.images, s.unresolved = in.Fleet.Config().ImagesToPlaceBy(in.Pod, in.Answers)
	} else {
		s.images = declaredImages(in.Pod, s.declared.Build)
	}
	return s
}

// declaredImages returns a pod's containers as if each image were of one build.
func declaredImages(pod *corev1.Pod, build platform.Build) (all podimages.Containers) {
	image := platform.Image{Entries: []platform.Entry{{Platform: platform.Platform{OS: platform.Windows, Build: build}}}}
	for container := range podspec.Containers(pod) {
		all = append(all, podimages.Container{Name: container.Name, ImageName: container.Image, Image: image, Whole: image})
	}
	if podspec.IsHostProcess(pod) {
		return all.ForHostProcess()
	}
	return all
}

// atFault returns some containers as a reason holds them.
func (s *subject) atFault(containers podimages.Containers) reason.Images {
	return reason.Images{Containers: containers, Declared: s.declared}
}

// Choose takes the steps of a decision in order.
func Choose(in Input) Choice {
	if in.Intent.Conflict != nil {
		return conflict(in.Intent.Required.OS, in.Intent.Conflict)
	}
	s := in.subject()
	os := chooseOS(&in, s)
	chosen := placeOn(os, &in, s)
	chosen.explain(os)
	chosen.warnOfHiddenEntries(s)
	if len(s.unresolved) > 0 && chosen.Outcome != v1alpha1.Conflict {
		chosen.markUnresolved(s)
	}
	return chosen
}

func placeOn(os OS, in *Input, s *subject) Choice {
	switch {
	case os.Clash != nil:
		return conflict(in.Intent.Required.OS, os.Clash)
	case s.isTied && len(s.candidates) == 0:
		return conflict(os.Name, reason.TiedNodeNotSelected{Node: s.tiedTo})
	case os.Name == platform.Linux:
		return newLinuxPod(in, s).place()
	case os.Name == platform.Windows:
		return newWindowsPod(in, s).place()
	default:
		return Choice{Outcome: v1alpha1.Waiting, Reason: reason.TiedNodeMissing{Node: s.tiedTo}}
	}
}

// explain notes what winfit chose where it had a choice.
func (c *Choice) explain(os OS) {
	// A pod that is left as it is may yet go to either system.
	onLinux, _ := c.Reason.(reason.OnLinux)
	if os.IsChosen && onLinux.Unchanged == 0 {
		c.Notes = append(c.Notes, reason.ChoseOS{Sign: os.sign})
	}
	if os.ignoredSign != nil {
		c.Warnings = append(c.Warnings, os.ignoredSign)
	}
	if c.Placement != nil && c.Placement.Held != nil {
		c.Notes = append(c.Notes, reason.Held{NodeSelector: c.Placement.Held})
	}
}

// warnOfHiddenEntries is about indexes that hide from containerd an entry that could matter to the pod.
func (c *Choice) warnOfHiddenEntries(s *subject) {
	if podspec.IsHostProcess(s.pod) {
		return
	}
	if c.Placement != nil && len(c.Placement.Digests) > 0 {
		return
	}
	hiding := s.images.Hiding(func(e platform.Entry) bool {
		if e.Unlisted {
			return true
		}
		return e.OS == platform.Windows && c.OS != platform.Linux
	})
	if len(hiding) > 0 {
		c.Warnings = append(c.Warnings, reason.IndexHidesEntries{Containers: hiding})
	}
}

// markUnresolved keeps what the other images made certain.
func (c *Choice) markUnresolved(s *subject) {
	why := reason.Unresolved{Unreadable: reason.Unreadable{Containers: s.unresolved}, OS: c.OS, Cluster: s.fleet.Platforms()}
	if c.Outcome == v1alpha1.Waiting {
		why.Waiting = c.Reason
	}
	c.Outcome = v1alpha1.Unresolved
	c.Reason = why
}

// unfitOnTiedNode takes the isolation that the pod would have there.
func (s *subject) unfitOnTiedNode(isolation v1alpha1.Isolation) Choice {
	host := s.candidates[0].Host
	why := reason.TiedNodeUnfit{Node: s.tiedTo, Host: host.Platform, NeedsHyperV: isolation == v1alpha1.IsolationHyperV, Images: s.atFault(s.images)}
	if unfit := s.fleet.Config().NeedingRebuild(s.images, []compiled.Host{host}, isolation); len(unfit) > 0 {
		why.Images = s.atFault(unfit)
	}
	return conflict(host.OS, why)
}
