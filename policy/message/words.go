package message

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// How a Windows platform with no build is described.
const (
	unlabelledNode = "with no build label"
	buildlessImage = "with no os.version"
)

func shortened(value string) string { return text.Truncate(value, longestValue) }

func quoted(value string) string { return strconv.Quote(shortened(value)) }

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

// releaseName returns "2022", "2025/arm64", or "build 22000" for what is no Server release.
func releaseName(p platform.Platform) string {
	name := p.Build.String()
	switch {
	case p.Build == 0:
		name = "an unlabelled build"
	case !p.Build.Known():
		name = "build " + name
	}
	if p.Arch != "" && p.Arch != platform.AMD64 {
		name += "/" + string(p.Arch)
	}
	return name
}

// releaseNames lists Windows platforms, oldest first.
func releaseNames(platforms []platform.Platform) string {
	var names []string
	for _, p := range slices.SortedFunc(slices.Values(platforms), platform.Compare) {
		names = append(names, releaseName(p))
	}
	return text.List(slices.Compact(names))
}

// describe names platforms, as in "Linux (amd64) and Windows Server 2019 and 2022".
func describe(platforms []platform.Platform, noBuild string) string {
	var parts, linuxArchs []string
	var servers, otherBuilds []platform.Platform
	for _, p := range slices.SortedFunc(slices.Values(platforms), platform.Compare) {
		switch {
		case p.OS == platform.Linux:
			linuxArchs = append(linuxArchs, string(p.Arch))
		case p.OS != platform.Windows:
			parts = append(parts, osName(p.OS))
		case p.Build == 0:
			parts = append(parts, "Windows "+noBuild)
		case p.Build.Known():
			servers = append(servers, p)
		default:
			otherBuilds = append(otherBuilds, p)
		}
	}
	var first []string
	if slices.Contains(linuxArchs, "") {
		first = append(first, "Linux")
	} else if len(linuxArchs) > 0 {
		first = append(first, "Linux ("+strings.Join(slices.Compact(linuxArchs), ", ")+")")
	}
	if len(servers) > 0 {
		first = append(first, "Windows Server "+releaseNames(servers))
	}
	if len(otherBuilds) > 0 {
		first = append(first, "Windows "+releaseNames(otherBuilds))
	}
	return text.List(append(first, slices.Compact(parts)...))
}

func describeHosts(hosts ...platform.Platform) string { return describe(hosts, unlabelledNode) }

// Windows names a build, as in "Windows Server 2022".
func Windows(build platform.Build) string {
	return describeHosts(platform.Platform{OS: platform.Windows, Build: build})
}

func inventory(cluster reason.Inventory) string {
	if len(cluster) == 0 {
		return "the cluster has no nodes"
	}
	return "the cluster has " + describeHosts(cluster...)
}

func containerName(c podimages.Container) string {
	if c.IsVolume {
		return fmt.Sprintf("the image volume %s (%s)", quoted(c.Name), shortened(c.ImageName))
	}
	return fmt.Sprintf("container %s (%s)", quoted(c.Name), shortened(c.ImageName))
}

func each(containers podimages.Containers, say func(podimages.Container) string) (words []string) {
	for _, c := range containers[:min(len(containers), mostContainers)] {
		words = append(words, say(c))
	}
	if more := len(containers) - mostContainers; more > 0 {
		words = append(words, fmt.Sprintf("%d more like them", more))
	}
	return words
}

func containerNames(containers podimages.Containers) string {
	return text.List(each(containers, containerName))
}

// builtFor says what images hold. What a pod merely declares is never put down to its images.
func builtFor(images reason.Images) string {
	switch declared := images.Declared; {
	case declared.BySelector:
		return fmt.Sprintf("the pod's nodeSelector %s=%s asks for %s", corev1.LabelWindowsBuild, declared.Build.Version(), Windows(declared.Build))
	case declared.Build != 0:
		return fmt.Sprintf("the annotation %s says that the pod's images are of %s", v1alpha1.ImageBuildAnnotation, Windows(declared.Build))
	case len(images.Containers) == 0:
		return "the pod needs a node"
	}
	return strings.Join(each(images.Containers, func(c podimages.Container) string {
		platforms := make([]platform.Platform, len(c.Image.Entries))
		for i, entry := range c.Image.Entries {
			platforms[i] = entry.Platform
		}
		return containerName(c) + " is built for " + cmp.Or(describe(platforms, buildlessImage), "no platform that containerd pulls")
	}), ", and ")
}

func itOrThem(images reason.Images) string {
	if len(images.Containers) > 1 {
		return "them"
	}
	return "it"
}

func declaration(declared reason.DeclaredBuild) string {
	if declared.BySelector {
		return "its " + corev1.LabelWindowsBuild + " selector"
	}
	return "its " + v1alpha1.ImageBuildAnnotation + " annotation"
}

// Requirement words one of an affinity, with builds as their releases.
func Requirement(r corev1.NodeSelectorRequirement) string {
	values := slices.Clone(r.Values)
	for i, value := range values {
		if build, ok := platform.ParseVersion(value); ok && r.Key == corev1.LabelWindowsBuild {
			values[i] = build.String()
		}
	}
	words := r.Key + " " + string(r.Operator)
	if len(values) > 0 {
		words += " (" + strings.Join(values, ", ") + ")"
	}
	return shortened(words)
}

func vmSize(size reason.VMSize) string {
	return fmt.Sprintf("%d CPUs and %d MiB", size.CPUs, size.Mebibytes)
}
