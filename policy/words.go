package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/winfit/winfit/policy/platform"
)

// Bounds on users' text in a message, which goes into an annotation and a header.
const (
	longestValue   = 256
	longestMessage = 2000
	mostContainers = 8
)

// oneLine makes a message safe for a warning header, a denial and a terminal.
func oneLine(message string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, cut(message, longestMessage))
}

func cut(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "..."
}

func shortened(value string) string { return cut(value, longestValue) }

func quoted(value string) string { return strconv.Quote(shortened(value)) }

func texts[T ~string](values []T) []string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return words
}

// listed joins words as "a, b and c".
func listed[T ~string](values []T) string {
	words := texts(values)
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

func osName(os platform.OS) string {
	switch os {
	case platform.Linux:
		return "Linux"
	case platform.Windows:
		return "Windows"
	default:
		return shortened(string(os))
	}
}

// releaseNames returns "2022" or "2025/arm64" for each Windows platform, oldest first.
func releaseNames(platforms []platform.Platform, noBuild string) []string {
	var names []string
	for _, p := range slices.SortedFunc(slices.Values(platforms), func(a, b platform.Platform) int {
		if a.Build != b.Build {
			return int(a.Build) - int(b.Build)
		}
		return strings.Compare(string(a.Arch), string(b.Arch))
	}) {
		name := noBuild
		if p.Build != 0 {
			name = p.Build.String()
		}
		if p.Arch != "" && p.Arch != platform.AMD64 {
			name += "/" + string(p.Arch)
		}
		if p.OS == platform.Windows {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

// describe names platforms, as in "Linux (amd64) and Windows Server 2019 and 2022".
func describe(platforms []platform.Platform, noBuild string) string {
	var linux, parts []string
	for _, p := range platforms {
		if p.OS == platform.Linux {
			linux = append(linux, string(p.Arch))
		} else if p.OS != platform.Windows && !slices.Contains(parts, osName(p.OS)) {
			parts = append(parts, osName(p.OS))
		}
	}
	slices.Sort(linux)
	if slices.Contains(linux, "") {
		parts = append(parts, "Linux")
	} else if len(linux) > 0 {
		parts = append(parts, "Linux ("+strings.Join(slices.Compact(linux), ", ")+")")
	}
	if windows := releaseNames(platforms, noBuild); len(windows) > 0 {
		parts = append(parts, "Windows Server "+listed(windows))
	}
	return listed(parts)
}

func describeHost(host Host) string {
	return describe([]platform.Platform{host.Platform}, "with no build label")
}

func (c *Container) label() string {
	return fmt.Sprintf("container %s (%s)", quoted(c.Name), shortened(c.ImageName))
}

func (c *Container) builtFor() string {
	platforms := make([]platform.Platform, len(c.Image.Entries))
	for i, entry := range c.Image.Entries {
		platforms[i] = entry.Platform
	}
	return c.label() + " is built for " + describe(platforms, "of no stated build")
}

func each(all []Container, say func(*Container) string) []string {
	var words []string
	for i := range all[:min(len(all), mostContainers)] {
		words = append(words, say(&all[i]))
	}
	if more := len(all) - mostContainers; more > 0 {
		words = append(words, fmt.Sprintf("%d more like them", more))
	}
	return words
}

func named(all []Container) string { return listed(each(all, (*Container).label)) }

func builtFor(all []Container) string {
	if len(all) == 0 {
		return "the pod needs Windows"
	}
	return strings.Join(each(all, (*Container).builtFor), ", and ")
}

func itOrThem(all []Container) string {
	if len(all) > 1 {
		return "them"
	}
	return "it"
}
