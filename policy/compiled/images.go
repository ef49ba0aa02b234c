package compiled

import (
	_ "crypto/sha256" // lets the reference package accept digests
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
)

// declaredImage is an entry of the policy's images.
type declaredImage struct {
	pattern *regexp.Regexp
	image   platform.Image
}

func (c *Config) declaredImage(name string) (platform.Image, bool) {
	const longestName = 1024
	if len(c.declaredImages) == 0 {
		return platform.Image{}, false
	}
	if name == "" || len(name) > longestName {
		return platform.Image{}, false
	}
	if remembered, ok := c.matches.Get(name); ok {
		image := remembered.(platform.Image)
		return image, image.Entries != nil
	}
	image := c.firstMatch(name)
	c.matches.Add(name, image)
	return image, image.Entries != nil
}

// firstMatch returns an image with no entries if none matches.
func (c *Config) firstMatch(name string) platform.Image {
	full := name
	if named, err := reference.ParseNormalizedNamed(name); err == nil {
		full = reference.TagNameOnly(named).String()
	}
	for _, declared := range c.declaredImages {
		if declared.pattern.MatchString(name) || declared.pattern.MatchString(full) {
			return declared.image
		}
	}
	return platform.Image{}
}

// placeholderImage is what a service mesh's injector replaces.
const placeholderImage = "auto"

// withImages yields the containers of a pod whose images are real.
func withImages(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for container := range podspec.Containers(pod) {
			if container.Image != placeholderImage && !yield(container) {
				return
			}
		}
	}
}

// imageVolumes returns each of a pod's as a container of its name.
func imageVolumes(pod *corev1.Pod) (volumes []*corev1.Container) {
	for _, volume := range pod.Spec.Volumes {
		if source := volume.Image; source != nil && source.Reference != "" {
			volumes = append(volumes, &corev1.Container{Name: volume.Name, Image: source.Reference, ImagePullPolicy: source.PullPolicy})
		}
	}
	return volumes
}

// Lookups returns the images of a pod that only a registry can tell about, each
// once, even if the decision would skip the pod or go by the build that it declares.
func (c *Config) Lookups(pod *corev1.Pod) []string {
	var names []string
	for _, container := range slices.AppendSeq(imageVolumes(pod), withImages(pod)) {
		if _, declared := c.declaredImage(container.Image); !declared && container.ImagePullPolicy != corev1.PullNever {
			names = append(names, container.Image)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Containers returns what the policy and the answers say of each of a pod's images.
func (c *Config) Containers(pod *corev1.Pod, answers podimages.Answers) (all podimages.Containers) {
	for container := range withImages(pod) {
		answer := c.answerFor(container, answers)
		all = append(all, podimages.Container{
			Name: container.Name, ImageName: container.Image, Image: answer.Image.AsPulled(), Whole: answer.Image, Err: answer.Err,
		})
	}
	for _, volume := range imageVolumes(pod) {
		if answer := c.answerFor(volume, answers); volume.ImagePullPolicy != corev1.PullNever && limitsThePull(answer) {
			// As for HostProcess, a build counts only where it can stop the pull.
			pulled := answer.Image.AsPulled().ForHostProcess()
			all = append(all, podimages.Container{Name: volume.Name, ImageName: volume.Image, IsVolume: true, Image: pulled, Whole: pulled, Err: answer.Err})
		}
	}
	return all
}

// limitsThePull is false for an artifact, a single manifest, and an index with an entry for any platform, all of which every node can pull.
func limitsThePull(answer podimages.Answer) bool {
	if answer.Err != nil {
		return !errors.Is(answer.Err, podimages.ErrNoPlatform)
	}
	return answer.Image.Index && !slices.ContainsFunc(answer.Image.Entries, func(e platform.Entry) bool { return e.Unlisted })
}

// ImagesToPlaceBy is Images, less the image volumes that are not known. Most of those suit any node, so they must not cost a pod its placement.
func (c *Config) ImagesToPlaceBy(pod *corev1.Pod, answers podimages.Answers) (resolved, unresolved podimages.Containers) {
	resolved, unresolved = c.Images(pod, answers)
	return resolved, unresolved.Where(func(c podimages.Container) bool { return !c.IsVolume })
}

// Images divides a pod's containers by whether their images are known, and returns those as the pod needs them.
func (c *Config) Images(pod *corev1.Pod, answers podimages.Answers) (resolved, unresolved podimages.Containers) {
	for _, container := range c.Containers(pod, answers) {
		if container.Err == nil {
			resolved = append(resolved, container)
		} else {
			unresolved = append(unresolved, container)
		}
	}
	if podspec.IsHostProcess(pod) {
		resolved = resolved.ForHostProcess()
	}
	return resolved, unresolved
}

func (c *Config) answerFor(container *corev1.Container, answers podimages.Answers) podimages.Answer {
	if image, declared := c.declaredImage(container.Image); declared {
		return podimages.Answer{Image: image}
	}
	if container.ImagePullPolicy == corev1.PullNever {
		return podimages.Answer{Err: errors.New("it is never pulled, so no registry can say what it holds; " +
			"list it in the policy's images, or annotate the pod with winfit.io/image-build")}
	}
	if answer, ok := answers[container.Image]; ok {
		return answer
	}
	if entry, ok := pinnedEntry(container.Image, answers); ok {
		return podimages.Answer{Image: platform.Image{Entries: []platform.Entry{entry}}}
	}
	return podimages.Answer{Err: errors.New("it was not looked up")}
}

// pinnedEntry finds an image to which winfit has appended a digest, in the index that it took that from.
func pinnedEntry(image string, answers podimages.Answers) (platform.Entry, bool) {
	name, digest, pinned := strings.Cut(image, "@")
	if !pinned {
		return platform.Entry{}, false
	}
	for index, answer := range answers {
		if indexName, _, _ := strings.Cut(index, "@"); indexName != name {
			continue
		}
		if i := slices.IndexFunc(answer.Image.Entries, func(e platform.Entry) bool { return e.Digest == digest }); i >= 0 {
			return answer.Image.Entries[i], true
		}
	}
	return platform.Entry{}, false
}
