// Package platform knows Windows builds, the platforms of images, and which
// of them a host can run.
package platform

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Build is a Windows build number, such as 20348. Zero means that none is known.
type Build uint32

// The releases that Kubernetes nodes run.
const (
	Server2016 Build = 14393
	Server2019 Build = 17763
	Server2022 Build = 20348
	Server23H2 Build = 25398
	Server2025 Build = 26100
)

const versionPrefix = "10.0."

type release struct {
	build Build
	name  string
	// tag is the base images' tag. 23H2 is a host only, and has none.
	tag string
	// supportEnds is the last day of security updates, where Microsoft has named one.
	supportEnds string
}

// releases is in build order. The dates are from Microsoft's base image life cycle,
// but for that of 23H2, which has no base images and is from endoflife.date.
func releases() [11]release {
	return [...]release{
		{Server2016, "2016", "ltsc2016", "2027-01-11"},
		{16299, "1709", "1709", "2019-04-09"},
		{17134, "1803", "1803", "2019-11-12"},
		{Server2019, "2019", "ltsc2019", "2029-01-09"},
		{18362, "1903", "1903", "2020-12-08"},
		{18363, "1909", "1909", "2021-05-11"},
		{19041, "2004", "2004", "2021-12-14"},
		{19042, "20H2", "20H2", "2022-08-09"},
		{Server2022, "2022", "ltsc2022", "2031-10-14"},
		{Server23H2, "23H2", "", "2026-05-12"},
		{Server2025, "2025", "ltsc2025", "2034-10-10"},
	}
}

// KnownBuilds returns the builds of all Windows Server releases, oldest first.
func KnownBuilds() []Build {
	var builds []Build
	for _, r := range releases() {
		builds = append(builds, r.build)
	}
	return builds
}

// ParseBuild reads a build as people type it: 10.0.20348, 10.0.20348.2340,
// 20348, 2022 or ltsc2022, in any letter case.
func ParseBuild(text string) (Build, error) {
	word := strings.TrimSpace(text)
	for _, r := range releases() {
		if strings.EqualFold(word, r.name) || strings.EqualFold(word, cmp.Or(r.tag, r.name)) {
			return r.build, nil
		}
	}
	if word == "1809" {
		return Server2019, nil
	}
	if !strings.Contains(word, ".") {
		word = versionPrefix + word
	}
	if build, ok := ParseVersion(word); ok {
		return build, nil
	}
	return 0, fmt.Errorf("%q is not a Windows build; write it like ltsc2022, 2022, 20348 or 10.0.20348", text)
}

// ParseVersion reads a build as machines report it: 10.0.20348, with or
// without a revision.
func ParseVersion(version string) (Build, bool) {
	rest, ok := strings.CutPrefix(version, versionPrefix)
	if !ok {
		return 0, false
	}
	number, revision, hasRevision := strings.Cut(rest, ".")
	if len(number) != 5 || number[0] == '0' {
		return 0, false
	}
	if _, err := strconv.ParseUint(revision, 10, 64); hasRevision && err != nil {
		return 0, false
	}
	build, err := strconv.ParseUint(number, 10, 32)
	return Build(build), err == nil
}

func (b Build) release() release {
	for _, r := range releases() {
		if r.build == b {
			return r
		}
	}
	return release{}
}

// Known reports whether the build is that of a Windows Server release.
func (b Build) Known() bool { return b.release().build != 0 }

// String returns the release, such as 2022, else the build number.
func (b Build) String() string {
	if name := b.release().name; name != "" {
		return name
	}
	return strconv.Itoa(int(b))
}

// Version returns the build as kubelet writes it in a node's label: 10.0.20348.
func (b Build) Version() string { return versionPrefix + strconv.Itoa(int(b)) }

// Tag returns the tag of the build's base images, or "" if none is known.
func (b Build) Tag() string { return b.release().tag }
