package verdict

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/podspec"
)

// heldImages returns the images that a stored pod's node already holds and will
// not pull again, by their names in the pod. A tag may have moved on since. The
// value is the name with the node's digest, or "" if no registry knows the image.
func heldImages(pod *corev1.Pod) map[string]string {
	held := map[string]string{}
	for container := range podspec.Containers(pod) {
		isByDigest := strings.Contains(container.Image, "@")
		if isByDigest || container.ImagePullPolicy == corev1.PullAlways {
			continue
		}
		status := podspec.StatusOf(pod, container.Name)
		if status.ImageID == "" || podspec.HasStarted(status.State) {
			continue
		}
		held[container.Image] = ""
		if _, digest, pulled := strings.Cut(status.ImageID, "@"); pulled {
			held[container.Image] = container.Image + "@" + digest
		}
	}
	return held
}

// answersOnNode returns the answers with each held image in place of its tag's.
func (e Evaluator) answersOnNode(pod *corev1.Pod) policy.Answers {
	held := heldImages(pod)
	if len(held) == 0 {
		return e.Answers
	}
	answers := policy.Answers{}
	for container := range podspec.Containers(pod) {
		if answer, ok := e.Answers[container.Image]; ok {
			answers[container.Image] = answer
		}
	}
	for tag, byDigest := range held {
		answer, ok := e.Answers[byDigest]
		if !ok {
			answer.Err = errors.New("the node holds an image of that name that came from no registry; list it in the policy's images")
		}
		answers[tag] = answer
	}
	return answers
}
