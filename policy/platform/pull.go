package platform

import (
	"cmp"
	"slices"
)

// AsPulled returns the image without the entries that containerd would pull on no host.
//
// containerd keeps one entry of an index before it reads any config. So of the
// entries that give no os.version, the first of each architecture wins on every
// build, and of those that give no platform, only the first is ever tried.
func (i Image) AsPulled() Image {
	if !i.Index {
		return i
	}
	// Most images lose nothing, and then nothing is copied.
	pulled := i
	for n := range slices.Backward(i.Entries) {
		if i.isHidden(n) {
			pulled.Entries = slices.Concat(pulled.Entries[:n], pulled.Entries[n+1:])
		}
	}
	return pulled
}

func (i Image) isHidden(n int) bool {
	entry := i.Entries[n]
	earlier := i.Entries[:n]
	takesEveryBuild := func(other Entry) bool {
		return other.OS == entry.OS && other.Arch == entry.Arch && other.isListedWithoutBuild()
	}
	switch {
	case entry.needsNewerAMD64():
		return true
	case entry.Unlisted:
		return slices.ContainsFunc(earlier, func(other Entry) bool { return other.Unlisted }) || slices.ContainsFunc(i.Entries, takesEveryBuild)
	case entry.BuildInIndex:
		return false
	default:
		return entry.OS == Windows && slices.ContainsFunc(earlier, takesEveryBuild)
	}
}

func (e Entry) isListedWithoutBuild() bool {
	return !e.Unlisted && !e.BuildInIndex && !e.needsNewerAMD64()
}

// needsNewerAMD64 is for the variants v2 and above, which containerd does not take its host to have.
func (e Entry) needsNewerAMD64() bool { return e.Arch == AMD64 && cmp.Or(e.Variant, "v1") != "v1" }
