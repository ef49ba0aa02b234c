package platform

// Compatibility maps a host build to the image builds that it runs under
// process isolation. Hosts that it lacks follow Microsoft's rule, so the nil
// map is the built-in table.
type Compatibility map[Build][]Build

// Runs returns the image builds that a host runs: its own, and the newest
// long-term release from 2022 on that is older than the host.
func (c Compatibility) Runs(host Build) []Build {
	if row, ok := c[host]; ok {
		return row
	}
	switch {
	case host > Server2025:
		return []Build{Server2025, host}
	case host > Server2022:
		return []Build{Server2022, host}
	case host != 0:
		return []Build{host}
	default:
		return nil
	}
}
