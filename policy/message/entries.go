package message

import (
	"fmt"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
)

// These end the sentences about an image that inspect and explain share.
const (
	Schema1          = "a Docker schema 1 manifest, which containerd 2 refuses; build it and push it again"
	entryMissing     = "the registry lacks that entry; copy the image again with all its platforms"
	entryUnconfirmed = "the registry did not confirm that it holds each entry; try again"
	foreignLayers    = "foreign layers, which a node fetches from their own URLs and not from this registry; if your nodes cannot reach those, " +
		"copy the layers too"
)

func ofEntries(r reason.Reason) string {
	switch r := r.(type) {
	case reason.EntryMissing:
		return fmt.Sprintf("the index of %s lists the node's platform, but %s", containerNames(r.Containers), entryMissing)
	case reason.EntriesUnconfirmed:
		return fmt.Sprintf("the index of %s was read, but %s", containerNames(r.Containers), entryUnconfirmed)
	case reason.OldManifests:
		return fmt.Sprintf("%s has %s", containerNames(r.Containers), Schema1)
	case reason.ForeignLayers:
		return fmt.Sprintf("%s has %s", containerNames(r.Containers), foreignLayers)
	default:
		return ""
	}
}

// OfEntry says what is wrong with one entry of an image, or returns "".
func OfEntry(entry platform.Entry, isPulled, inIndex bool) string {
	if !isPulled {
		return notPulled(entry)
	}
	isWindows := entry.OS == platform.Windows
	switch {
	case entry.IsMissing:
		return fmt.Sprintf("the index lists %s, but %s", entry, entryMissing)
	case entry.IsUnconfirmed:
		return "the index was read, but " + entryUnconfirmed
	case entry.HasForeignLayers:
		return fmt.Sprintf("%s has %s", entry, foreignLayers)
	case isWindows && entry.Build == 0:
		return fmt.Sprintf("%s names no Windows build, so every node pulls it, and only those of its base image's build can start it; "+
			"unless it is for HostProcess, set its os.version", entry)
	case entry.Unlisted:
		return fmt.Sprintf("the index gives no platform for %s, so a node that cannot run it pulls it all the same; "+
			"push the index again with each entry's platform", entry)
	case !inIndex, !isWindows, entry.BuildInIndex:
		return ""
	default:
		return fmt.Sprintf("the index gives no os.version for %s, so nodes of other builds pull it and fail to start it; push the index again with it", entry)
	}
}

func notPulled(entry platform.Entry) string {
	if entry.Variant != "" && entry.Arch == platform.AMD64 {
		return fmt.Sprintf("containerd does not pull the variant %s of %s; add an entry with no variant", quoted(entry.Variant), entry)
	}
	return fmt.Sprintf("no node pulls %s, since another entry with no os.version or no platform is taken first; "+
		"push the index again with both on each entry", entry)
}
