package policy

import (
	"slices"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
)

// containers are some of a pod's, with their images.
type containers []Container

// partition divides them by whether their image is known.
func (all containers) partition(hostProcess bool) (resolved, unresolved containers) {
	for _, container := range all {
		if container.Err != nil {
			unresolved = append(unresolved, container)
			continue
		}
		if hostProcess {
			container.Image = container.Image.ForHostProcess()
		}
		resolved = append(resolved, container)
	}
	return resolved, unresolved
}

func (c *Container) runs(os platform.OS, arch platform.Arch, builds []platform.Build) bool {
	_, ok := c.Image.Find(os, arch, builds)
	return ok
}

func (all containers) allRun(os platform.OS, arch platform.Arch, builds []platform.Build) bool {
	for i := range all {
		if !all[i].runs(os, arch, builds) {
			return false
		}
	}
	return true
}

func (all containers) where(test func(*Container) bool) (found containers) {
	for i := range all {
		if test(&all[i]) {
			found = append(found, all[i])
		}
	}
	return found
}

func (all containers) notRunning(host platform.Platform, builds []platform.Build) containers {
	return all.where(func(c *Container) bool { return !c.runs(host.OS, host.Arch, builds) })
}

func (all containers) lacking(os platform.OS) containers {
	return all.where(func(c *Container) bool { return !c.Image.Has(os) })
}

func (all containers) lackingAnOS() containers {
	return all.where(func(c *Container) bool { return !c.Image.Has(platform.Linux) || !c.Image.Has(platform.Windows) })
}

func (all containers) namingNoBuild() containers {
	return all.where(func(c *Container) bool {
		return slices.ContainsFunc(c.Image.Entries, func(e platform.Entry) bool { return e.OS == platform.Windows && e.Build == 0 })
	})
}

// builds returns those that the images name, oldest first.
func (all containers) builds() (builds []platform.Build) {
	for _, container := range all {
		builds = append(builds, container.Image.Builds()...)
	}
	slices.Sort(builds)
	return slices.Compact(builds)
}

// whole returns the containers with every entry of their images, any of which a digest can name.
func (all containers) whole() containers {
	whole := slices.Clone(all)
	for i := range whole {
		whole[i].Image = whole[i].whole
	}
	return whole
}

// hiding returns the containers whose index keeps containerd from a platform that passes a test.
func (all containers) hiding(matters func(platform.Entry) bool) containers {
	return all.where(func(c *Container) bool {
		return slices.ContainsFunc(c.whole.Entries, func(entry platform.Entry) bool {
			return matters(entry) && !slices.ContainsFunc(c.Image.Entries, func(e platform.Entry) bool { return e.Platform == entry.Platform })
		})
	})
}

// needARM reports whether an arm64 node would have to run some image as 32-bit arm, which not every one can.
func (all containers) needARM() bool {
	return slices.ContainsFunc(all, func(c Container) bool {
		return !slices.ContainsFunc(c.Image.Entries, func(e platform.Entry) bool { return e.Arch != platform.ARM && e.RunsOn(platform.Linux, platform.ARM64) })
	})
}

// archsToTry returns amd64, and the architectures of the images and of some groups.
func (all containers) archsToTry(os platform.OS, groups []Group) []platform.Arch {
	archs := []platform.Arch{platform.AMD64}
	add := func(p platform.Platform) {
		if isNew := p.Arch != "" && !slices.Contains(archs, p.Arch); isNew && p.OS == os {
			archs = append(archs, p.Arch)
		}
	}
	for _, container := range all {
		for _, entry := range container.Image.Entries {
			add(entry.Platform)
		}
	}
	for i := range groups {
		add(groups[i].Platform)
	}
	slices.Sort(archs[1:])
	return archs
}

func (all containers) forReason() []reason.Container {
	described := make([]reason.Container, len(all))
	for i, c := range all {
		described[i] = reason.Container{Name: c.Name, ImageName: c.ImageName, Image: c.Image, Err: c.Err}
	}
	return described
}
