// Package version tells which build of winfit is running.
package version

import "runtime/debug"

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
