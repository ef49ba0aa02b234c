package policy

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
	"github.com/winfit/winfit/policy/podspec"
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
	if len(c.declaredImages) == 0 || name == "" || len(name) > longestName {
		return platform.Image{}, false
	}
	full := name
	if named, err := reference.ParseNormalizedNamed(name); err == nil {
		full = reference.TagNameOnly(named).String()
	}
	for _, declared := range c.declaredImages {
		if declared.pattern.MatchString(name) || declared.pattern.MatchString(full) {
			return declared.image, true
		}
	}
	return platform.Image{}, false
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

// Lookups returns the images of a pod that only a registry can tell about, each
// once, even if the decision would skip the pod or go by the build that it declares.
func (c *Config) Lookups(pod *corev1.Pod) []string {
	var names []string
	for container := range withImages(pod) {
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
	// Answer has only the entries that containerd can pull, and whole has all.
	Answer
	whole platform.Image
}

// Whole returns the image with the entries that containerd never pulls, too.
func (c *Container) Whole() platform.Image { return c.whole }

// Containers returns what the policy and the answers say of each of a pod's images.
func (c *Config) Containers(pod *corev1.Pod, answers Answers) []Container {
	var all []Container
	for container := range withImages(pod) {
		answer := c.answerFor(container, answers)
		all = append(all, Container{Name: container.Name, ImageName: container.Image, Answer: Answer{Image: answer.Image.AsPulled(), Err: answer.Err}, whole: answer.Image})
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
	if entry, ok := pinnedEntry(container.Image, answers); ok {
		return Answer{Image: platform.Image{Entries: []platform.Entry{entry}}}
	}
	return Answer{Err: errors.New("it was not looked up")}
}

// pinnedEntry finds an image to which winfit has appended a digest, in the index that it took that from.
func pinnedEntry(image string, answers Answers) (platform.Entry, bool) {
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
