// Package podimages holds what is known of the images of a pod's containers, and says where they run.
package podimages

import (
	"errors"
	"slices"

	"github.com/winfit/winfit/policy/platform"
)

// Answer is what a look-up found for an image, or why it found nothing.
type Answer struct {
	Image platform.Image
	// Err reads as the end of a sentence, with the cause and the fix.
	Err error
}

// ErrNoPlatform is in the Err of an artifact, which a pod can mount and not run.
var ErrNoPlatform = errors.New("it names no usable platform, so it may not be a container image; check its name")

// Answers holds an Answer for each image, named as the pod writes it.
type Answers map[string]Answer

// Container is a container, with what its image holds or why that is not known.
type Container struct {
	Name, ImageName string
	// IsVolume is set for an image volume, which is pulled as a container's image is, and never run.
	IsVolume bool
	// Image has only the entries that containerd can pull, and Whole has all.
	Image, Whole platform.Image
	Err          error
}

// Runs reports whether the image has an entry for an OS and an architecture that is of one of some builds, or of none.
func (c Container) Runs(os platform.OS, arch platform.Arch, builds []platform.Build) bool {
	_, found := c.Image.Find(os, arch, builds)
	return found
}

// Containers are some of a pod's.
type Containers []Container

// Where returns those that pass a test.
func (all Containers) Where(test func(Container) bool) (found Containers) {
	for _, c := range all {
		if test(c) {
			found = append(found, c)
		}
	}
	return found
}

// ForHostProcess returns them as a HostProcess pod needs them.
func (all Containers) ForHostProcess() Containers {
	relaxed := slices.Clone(all)
	for i := range relaxed {
		relaxed[i].Image = relaxed[i].Image.ForHostProcess()
	}
	return relaxed
}

// Whole returns them with every entry of their images, any of which a digest can name.
func (all Containers) Whole() Containers {
	whole := slices.Clone(all)
	for i := range whole {
		whole[i].Image = whole[i].Whole
	}
	return whole
}

// AllRun reports whether each of them Runs.
func (all Containers) AllRun(os platform.OS, arch platform.Arch, builds []platform.Build) bool {
	return !slices.ContainsFunc(all, func(c Container) bool { return !c.Runs(os, arch, builds) })
}

// Lacking returns those whose images have no entry for an OS.
func (all Containers) Lacking(os platform.OS) Containers {
	return all.Where(func(c Container) bool { return !c.Image.Has(os) })
}

// AllHold reports whether every image has an entry for an OS.
func (all Containers) AllHold(os platform.OS) bool { return len(all.Lacking(os)) == 0 }

// NamingNoBuild returns those whose images have a Windows entry with no build.
func (all Containers) NamingNoBuild() Containers {
	namesNone := func(e platform.Entry) bool { return e.OS == platform.Windows && e.Build == 0 }
	return all.Where(func(c Container) bool { return !c.IsVolume && slices.ContainsFunc(c.Image.Entries, namesNone) })
}

// Hiding returns those whose index keeps containerd from a platform that passes a test.
func (all Containers) Hiding(matters func(platform.Entry) bool) Containers {
	return all.Where(func(c Container) bool {
		return !c.IsVolume && slices.ContainsFunc(c.Whole.Entries, func(entry platform.Entry) bool {
			isPulled := slices.ContainsFunc(c.Image.Entries, func(e platform.Entry) bool { return e.Platform == entry.Platform })
			return !isPulled && matters(entry)
		})
	})
}

// NeedARM reports whether an arm64 node would have to run some image as 32-bit arm, which not every one can.
func (all Containers) NeedARM() bool {
	isNative := func(e platform.Entry) bool { return e.Arch != platform.ARM && e.RunsOn(platform.Linux, platform.ARM64) }
	return slices.ContainsFunc(all, func(c Container) bool { return !slices.ContainsFunc(c.Image.Entries, isNative) })
}

// Builds returns those that the images name, oldest first.
func (all Containers) Builds() (builds []platform.Build) {
	for _, c := range all {
		builds = append(builds, c.Image.Builds()...)
	}
	slices.Sort(builds)
	return slices.Compact(builds)
}

// Platforms returns those of every entry.
func (all Containers) Platforms() (platforms []platform.Platform) {
	for _, c := range all {
		for _, entry := range c.Image.Entries {
			platforms = append(platforms, entry.Platform)
		}
	}
	return platforms
}

// ImageNames returns each image once, in the containers' order.
func (all Containers) ImageNames() []string {
	names := []string{}
	for _, c := range all {
		if !slices.Contains(names, c.ImageName) {
			names = append(names, c.ImageName)
		}
	}
	return names
}
