// Package version tells which build of winfit is running.
package version

import (
	"regexp"
	"runtime/debug"
)

// stamped is set by the linker in release builds.
var stamped string //nolint:gochecknoglobals // the linker can set nothing else

// String returns the stamped version, else the one that Go recorded from the
// module or the checkout.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// AreOne reports whether two versions are the same, or name one commit. make stamps it as
// v0.1.0+g1234abc or v0.1.0-3-g1234abc, and go install as v0.0.0-20260101000000-1234abc567de.
func AreOne(a, b string) bool {
	if a == b {
		return true
	}
	commit := regexp.MustCompile(`[-+]g?([0-9a-f]{7})[0-9a-f]*$`)
	first := commit.FindStringSubmatch(a)
	second := commit.FindStringSubmatch(b)
	if first == nil || second == nil {
		return false
	}
	return first[1] == second[1]
}
