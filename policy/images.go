package policy

import (
	_ "crypto/sha256" // lets the reference package accept digests
	"errors"
	"regexp"
	"slices"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
)

// Answer is what a look-up found for an image, or why it found nothing.
type Answer struct {
	Image platform.Image
	// Err reads as the end of a sentence, with the cause and the fix.
	Err error
}

// Answers holds an Answer for each image, named as the pod writes it.
type Answers map[string]Answer

// declaredImage is an entry of the policy's images.
type declaredImage struct {
	pattern *regexp.Regexp
	image   platform.Image
}

func (c *Config) declaredImage(name string) (platform.Image, bool) {
	const longestName = 1024
	if len(c.declaredImages) == 0 || len(name) > longestName {
		return platform.Image{}, false
	}
	full := name
	if named, err := reference.ParseNormalizedNamed(name); err == nil {
		full = reference.TagNameOnly(named).String()
	}
	for _, declared := range c.declaredImages {
		if declared.pattern.MatchString(name) || full != name && declared.pattern.MatchString(full) {
			return declared.image, true
		}
	}
	return platform.Image{}, false
}

// Lookups returns the images of a pod that only a registry can tell about, each
// once, even if the decision would skip the pod or take it at its word.
func (c *Config) Lookups(pod *corev1.Pod) []string {
	var names []string
	for container := range containers(pod) {
		if _, declared := c.declaredImage(container.Image); !declared && container.ImagePullPolicy != corev1.PullNever {
			names = append(names, container.Image)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Container is a container with what is known of its image.
type Container struct {
	Name      string
	ImageName string
	Answer
}

// Containers returns what the policy and the answers say of each of a pod's images.
func (c *Config) Containers(pod *corev1.Pod, answers Answers) []Container {
	var all []Container
	for container := range containers(pod) {
		all = append(all, Container{Name: container.Name, ImageName: container.Image, Answer: c.answerFor(container, answers)})
	}
	return all
}

func (c *Config) answerFor(container *corev1.Container, answers Answers) Answer {
	if image, declared := c.declaredImage(container.Image); declared {
		return Answer{Image: image}
	}
	if container.ImagePullPolicy == corev1.PullNever {
		return Answer{Err: errors.New("it is never pulled, so no registry can say what it holds; " +
			"list it in the policy's images, or annotate the pod with winfit.io/image-build")}
	}
	if answer, ok := answers[container.Image]; ok {
		return answer
	}
	return Answer{Err: errors.New("it was not looked up")}
}

// readable parts containers by whether their image is known.
func readable(all []Container, hostProcess bool) (read, unread []Container) {
	for _, container := range all {
		switch {
		case container.Err != nil:
			unread = append(unread, container)
		case hostProcess:
			container.Image = container.Image.ForHostProcess()
			fallthrough
		default:
			read = append(read, container)
		}
	}
	return read, unread
}

func (c *Container) runs(os platform.OS, arch platform.Arch, builds []platform.Build) bool {
	_, ok := c.Image.Find(os, arch, builds)
	return ok
}

func allRun(all []Container, os platform.OS, arch platform.Arch, builds []platform.Build) bool {
	for i := range all {
		if !all[i].runs(os, arch, builds) {
			return false
		}
	}
	return true
}

func where(all []Container, test func(*Container) bool) []Container {
	var found []Container
	for i := range all {
		if test(&all[i]) {
			found = append(found, all[i])
		}
	}
	return found
}

func lacking(all []Container, os platform.OS) []Container {
	return where(all, func(c *Container) bool { return !c.Image.Has(os) })
}

// archsOf returns the architectures worth trying for a pod: amd64, and those of
// its images and candidates.
func archsOf(all []Container, os platform.OS, candidates []Group) []platform.Arch {
	archs := []platform.Arch{platform.AMD64}
	add := func(p platform.Platform) {
		if p.OS == os && p.Arch != "" && !slices.Contains(archs, p.Arch) {
			archs = append(archs, p.Arch)
		}
	}
	for _, container := range all {
		for _, entry := range container.Image.Entries {
			add(entry.Platform)
		}
	}
	for i := range candidates {
		add(candidates[i].Platform)
	}
	slices.Sort(archs[1:])
	return archs
}
