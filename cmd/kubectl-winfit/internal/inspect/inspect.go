// Package inspect says what an image runs on, with no cluster.
package inspect

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
)

// Report is the output of inspect -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	Items []Item `json:"items"`
}

// Item is one image.
type Item struct {
	Image     string   `json:"image"`
	Platforms []string `json:"platforms"`
	// RunsOn holds hosts, as linux/amd64 or 2022. Those of Windows are for process isolation.
	RunsOn   []string `json:"runsOn"`
	Warnings []string `json:"warnings"`
	// Error says why it could not be read.
	Error string `json:"error,omitempty"`
}

// PodOf returns one with a container for each image, for looking them up.
func PodOf(images []string) *corev1.Pod {
	pod := &corev1.Pod{}
	for _, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Image: image})
	}
	return pod
}

// Inspect describes the images of such a pod.
func Inspect(config *policy.Config, pod *corev1.Pod, answers policy.Answers) *Report {
	report := &Report{Items: []Item{}}
	for _, container := range config.Containers(pod, answers) {
		item := Item{Image: container.ImageName, Platforms: []string{}, RunsOn: hostsOf(container.Image, config.Compatibility()), Warnings: []string{}}
		if container.Err != nil {
			item.Error = container.Err.Error()
		}
		if container.Whole.IsSchema1 {
			item.Warnings = append(item.Warnings, "it has "+message.Schema1)
		}
		for _, entry := range container.Whole.Entries {
			item.Platforms = appendNew(item.Platforms, entry.String())
			item.Warnings = appendNew(item.Warnings, message.OfEntry(entry, slices.Contains(container.Image.Entries, entry), container.Image.Index))
		}
		report.Items = append(report.Items, item)
	}
	return report
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func hostsOf(image platform.Image, compatibility platform.Compatibility) []string {
	archs := []platform.Arch{platform.AMD64, platform.ARM64}
	for _, entry := range image.Entries {
		if entry.Arch != "" && !slices.Contains(archs, entry.Arch) {
			archs = append(archs, entry.Arch)
		}
	}
	hosts := []string{}
	for _, arch := range archs {
		if isThere(image.Pulled(platform.Linux, arch, nil)) {
			hosts = append(hosts, platform.Platform{OS: platform.Linux, Arch: arch}.String())
		}
	}
	current := []platform.Build{platform.Server2019, platform.Server2022, platform.Server23H2, platform.Server2025}
	builds := slices.Concat(current, image.Builds(), slices.Collect(maps.Keys(compatibility)))
	for _, build := range slices.Compact(slices.Sorted(slices.Values(builds))) {
		for _, arch := range archs {
			if isThere(image.Pulled(platform.Windows, arch, compatibility.Runs(build))) {
				hosts = append(hosts, strings.TrimSuffix(build.String()+"/"+string(arch), "/"+string(platform.AMD64)))
			}
		}
	}
	return hosts
}

func isThere(entry platform.Entry) bool { return entry.OS != "" && !entry.IsMissing }

// Passes reports whether every image was read.
func (r *Report) Passes() bool {
	return !slices.ContainsFunc(r.Items, func(item Item) bool { return item.Error != "" })
}

// Print writes a few lines for each image.
func (r *Report) Print(out *terminal.Writer) {
	for i, item := range r.Items {
		if i > 0 {
			out.Linef("")
		}
		out.Linef("%s", item.Image)
		if item.Error != "" {
			out.Toned(terminal.Bad, "  It cannot be read: "+item.Error)
			continue
		}
		out.Linef("  Platforms: %s", strings.Join(item.Platforms, ", "))
		out.Linef("  Runs on:   %s", strings.ReplaceAll(terminal.Some(item.RunsOn, true), ",", ", "))
		for _, warning := range item.Warnings {
			out.Toned(terminal.Warning, "  Warning: "+warning)
		}
	}
}
