package platform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// OS is an operating system, as images and nodes spell it.
type OS string

// The operating systems of Kubernetes nodes.
const (
	Linux   OS = "linux"
	Windows OS = "windows"
)

// Arch is a processor architecture, as Go spells it.
type Arch string

// The architectures that rules depend on. Class names leave out AMD64.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
	ARM   Arch = "arm"
)

// ParseArch accepts the other spellings that containerd accepts.
func ParseArch(text string) Arch {
	text = strings.ToLower(text)
	switch text {
	case "x86_64", "x86-64":
		return AMD64
	case "aarch64":
		return ARM64
	case "armhf", "armel":
		return ARM
	case "i386":
		return "386"
	default:
		return Arch(text)
	}
}

// Platform is what an image is built for, or what a node is. An image's empty
// Arch or Build stands for any.
type Platform struct {
	OS    OS
	Arch  Arch
	Build Build
}

// Parse reads os[/arch[/variant]][:build], such as windows/amd64:ltsc2022.
// Variants are dropped, since nodes have no label for them.
func Parse(text string) (Platform, error) {
	name, build, hasBuild := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	os, rest, _ := strings.Cut(name, "/")
	arch, _, _ := strings.Cut(rest, "/")
	// Windows admins say x64. No image does.
	p := Platform{OS: OS(os), Arch: ParseArch(strings.Replace(arch, "x64", string(AMD64), 1))}
	isPlainLinux := p.OS == Linux && !hasBuild
	if p.OS != Windows && !isPlainLinux {
		return Platform{}, fmt.Errorf("%q is not a platform; write it like linux/amd64 or windows/amd64:ltsc2022", text)
	}
	if hasBuild {
		var err error
		if p.Build, err = ParseBuild(build); err != nil {
			return Platform{}, err
		}
	}
	return p, nil
}

// String returns the form that Parse reads.
func (p Platform) String() string {
	text := string(p.OS)
	if p.Arch != "" {
		text += "/" + string(p.Arch)
	}
	if p.Build != 0 {
		text += ":" + p.Build.Version()
	}
	return text
}

// Compare orders platforms by OS, then from the oldest build, then by architecture.
func Compare(a, b Platform) int {
	return cmp.Or(cmp.Compare(a.OS, b.OS), cmp.Compare(a.Build, b.Build), cmp.Compare(a.Arch, b.Arch))
}

// RunsOn reports whether an image of this platform suits the OS and the
// processor of a host, whatever their builds.
func (p Platform) RunsOn(os OS, arch Arch) bool {
	switch {
	case p.OS != os:
		return false
	case p.Arch == "" || p.Arch == arch:
		return true
	default:
		return os == Linux && p.Arch == thirtyTwoBit(arch)
	}
}

// thirtyTwoBit returns the older architecture that containerd also accepts on a Linux host.
func thirtyTwoBit(arch Arch) Arch {
	switch arch {
	case AMD64:
		return "386"
	case ARM64:
		return ARM
	default:
		return ""
	}
}

// Entry is one platform of an image.
type Entry struct {
	Platform
	// Digest is that of the entry's manifest, if the image is an index.
	Digest string
	// BuildInIndex is set when the index states the build, and not only the
	// config. containerd then refuses the pull on other hosts.
	BuildInIndex bool
	// Unlisted is set when the index gives the entry no platform, so that all of it is from the config.
	Unlisted bool
	// Variant is the one in the index, such as v3.
	Variant string
	// IsMissing is set if the index lists the entry, and the registry lacks it. Only a thorough look-up finds that out.
	IsMissing bool
	// IsUnconfirmed is set if such a look-up got no answer about it.
	IsUnconfirmed bool
	// HasForeignLayers is set for a copy of an image whose base layers a node would fetch from elsewhere.
	HasForeignLayers bool
}

// Image is what an image name holds.
type Image struct {
	Entries []Entry
	// Index is false for a single manifest.
	Index bool
	// IsSchema1 is set for a manifest in Docker's first format.
	IsSchema1 bool
}

// Has reports whether the image has an entry for the OS.
func (i Image) Has(os OS) bool {
	return slices.ContainsFunc(i.Entries, func(e Entry) bool { return e.OS == os })
}

// Builds returns the Windows builds that the image names, oldest first.
func (i Image) Builds() []Build {
	var builds []Build
	for _, e := range i.Entries {
		if e.OS == Windows && e.Build != 0 {
			builds = append(builds, e.Build)
		}
	}
	slices.Sort(builds)
	return slices.Compact(builds)
}

// Find returns the first entry for the OS and architecture that has one of the
// builds, else the first that names no build.
func (i Image) Find(os OS, arch Arch, builds []Build) (found Entry, ok bool) {
	for _, e := range i.Entries {
		switch {
		case !e.RunsOn(os, arch):
		case slices.Contains(builds, e.Build):
			return e, true
		case e.Build == 0 && !ok:
			found = e
			ok = true
		}
	}
	return found, ok
}

// Pulled returns the entry that containerd would pick, which is that of the newest of some builds. It is zero if there is none.
func (i Image) Pulled(os OS, arch Arch, builds []Build) Entry {
	for n := range slices.Backward(builds) {
		if entry, _ := i.Find(os, arch, builds[n:n+1]); entry.Build != 0 {
			return entry
		}
	}
	entry, _ := i.Find(os, arch, builds)
	return entry
}

// ForHostProcess returns the image as a HostProcess container needs it. Such a
// container runs on any build, so a build counts only where it can stop the pull.
func (i Image) ForHostProcess() Image {
	relaxed := Image{Entries: slices.Clone(i.Entries), Index: i.Index}
	for n, e := range relaxed.Entries {
		if !e.BuildInIndex && !e.Unlisted {
			relaxed.Entries[n].Build = 0
		}
	}
	return relaxed
}
